// Package kernels holds ready-made kernels: linear algebra, prefix sums,
// histograms, sorting and searching. Each gives the same bits on every device and
// under any split.
//
// [MatMul], [Dot], [Axpy] and [Histogram] return a [hybrid.Call], to run alone or
// in a chain with other calls. A mistake in their arguments is reported when the
// chain is run, and nothing is changed. The rest need scratch memory, and run at once.
package kernels

//go:generate go tool troikagen
