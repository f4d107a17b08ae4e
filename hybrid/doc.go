// Package hybrid runs kernels on the CPU's vector units, CUDA and OpenCL
// together, and gives the same bits however it splits and tunes them.
//
// Mark a Go function with //troika:kernel and run troikagen. For a kernel f it
// writes fOver, which binds a box and [Array] arguments into a [Call]. A [For]
// runs chains of calls on the devices of a [Runtime], and learns how as it goes.
// A [Task] queue runs many chains side by side, each whole on one device.
//
// Everything here is safe for concurrent use. Runs share the arrays that they
// only read, and take turns at those that they write.
package hybrid
