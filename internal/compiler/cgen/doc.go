// Package cgen writes kernels as C.
//
// [Point] gives the scalar function that CUDA and OpenCL programs wrap.
// [Package] gives a cgo package of CPU loops, and [Explain] describes them.
//
// The vector loops run one point in each lane, along the last axis. A kernel
// is first rebuilt as a graph of nodes, in which each value is uniform (the
// same in all lanes), linear in the lane, or varying, and each branch is a mask
// or a scalar test. Uniform and linear values are both affine. Passes work on
// the nodes and their opcodes. Last, the graph is printed in terms of the macros
// in c/, so one text serves every instruction set.
package cgen
