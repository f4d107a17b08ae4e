// Package footprint works out which elements a call may touch. It evaluates a
// kernel's subscript expressions for a real box, real lengths and real
// scalars, proves the unchecked ones in range, judges whether two points may
// meet at one element, and tells tiling and fusion how far a point reaches and
// what it overwrites. Every answer errs towards touching more.
package footprint
