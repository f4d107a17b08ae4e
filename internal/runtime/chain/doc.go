// Package chain validates chains of calls, in two steps.
//
// A [Plan] is all that follows from a chain's kernels and from which of its arguments
// are the same array. It is made once, never changes, and refers to no array.
//
// A [Binding] joins a plan to actual calls, with their arrays, boxes and scalars, and
// proves that they are in range and do not overlap. Binding it to other calls of the
// same plan allocates nothing, and judges only the calls that differ.
package chain
