// Package footprint works out which elements a call may touch. It evaluates a
// kernel's subscript expressions for a real box, real lengths and real
// scalars, proves the unchecked ones in range, and judges whether two points
// may meet at one element. Every answer errs towards touching more.
package footprint
