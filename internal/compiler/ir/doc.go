// Package ir is the typed form of a kernel that the front end produces and
// every emitter consumes.
//
// A [Kernel] is the body of one point, with every helper inlined. Little of Go
// is left in it:
//
//   - Every value is a scalar of a [Type]. Structs and arrays are split into
//     variables; only what is indexed at run time remains, as a [Local] or [Table].
//   - An [Expr] has no effect and never faults. Whatever can fault is preceded
//     by a [Bounds] or [Assert] statement, unless the test is proved elsewhere.
//     So an [Elem] is in range, and an integer divisor is not zero, for each
//     point that reaches the statement, but not for points that are masked off.
//   - Control flow is [If], [Loop], [Block] and [Break]. A continue breaks out
//     of a Block that is the loop's body, and a return out of a Block that is
//     the function's body. Short loops with constant bounds are unrolled.
//   - Statements run in order, which is Go's order of evaluation.
//
// Expressions are immutable and may be shared between statements.
package ir
