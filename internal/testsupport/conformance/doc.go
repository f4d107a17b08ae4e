// Package conformance proves that kernels give Go's answer or an error, with the
// same bits on every back end and under any split.
//
// Package twin copies a package of kernels into an oracle: the same Go, with each
// float operation rounded and each conversion saturating, which only the Go
// compiler translates. [Suite.Run] compares the two on awkward values. Package
// random writes kernels to compare, corpus holds some that need no Go toolchain to
// run, and hunt tries fresh ones.
//
// # Arguments
//
// A trial picks a grid with one length for each loop index, and a box that keeps
// two points from its edges. Some boxes keep less, so that halos fault. Some trials
// run several steps and swap two arrays after each. Arguments follow from how their
// names start:
//
//	nz, ny, nx  the lengths of the grid; nx is always the last, and nt is the first of four
//	step        a number from -2 to 2
//	slack       8, or in some trials 0, which kernels use to fault on purpose
//	wide        an array of twice the grid and two more, on each axis
//	flat        an array of one axis, as long as the grid has points
//	planes      three grids
//	lut, bins   an array with 16 on each axis; only bins may accumulate
//	sweep       a grid that is updated in place, so the box is always a Checker
//	shared      a grid in which points may meet, so the call may be refused
//
// Any other array is the grid, with 5 on each further axis. A kernel may have only
// one line that faults within the usual box, and may call math.FMA only if its
// name starts with "fused".
package conformance
