// Package kernels holds ready-made kernels: linear algebra, prefix sums,
// histograms, filters, grouping, sorting and searching. Each gives the same bits on
// every device and under any split.
//
// A function that returns a [hybrid.Call] runs alone or in a chain with other calls.
// A mistake in its arguments is reported when the chain is run, and nothing is
// changed. Scans, sorts and searches also have forms that run at once.
package kernels

//go:generate go tool troikagen
