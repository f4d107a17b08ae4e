// Package workload holds the work by which a device is judged: the examples' solvers and the
// library's kernels, driven through the public API. The command "troika check" and the GPU
// benchmarks run the same work.
package workload

import (
	"context"
	"unsafe"

	"github.com/troika/troika/hybrid"
)

// Workload is one kind of work, at any size.
type Workload struct {
	Name string
	Unit string // of its speed, such as "Gcell/s"

	// Size is the n that is worth timing on a GPU. Small takes milliseconds on a CPU, and is
	// a multiple of no block's size.
	Size, Small int

	// New returns the work at its start. Closing the runtime frees it.
	New func(ctx context.Context, rt *hybrid.Runtime, n int) (*Instance, error)
}

// All lists the workloads, those that tell most about a device first.
var All = []Workload{HeatStep, Heat, Dot, CG, Euler, LBMStep, LBM, ScanInts, ScanFloats, Histogram, KMeans, NBody, MatMul}

// Instance is a workload of one size on one runtime.
type Instance struct {
	Stepper

	Work float64 // of one step, in the terms of the Unit: 1e9 cells are 1 for "Gcell/s"
	// Bytes is what a step must read and write, if memory is what bounds its speed, or else 0.
	Bytes float64
	// MaxSteps, if not 0, is how many steps after a Reset do their full work.
	MaxSteps int
	// CheckSteps is how many steps make a result that is worth comparing.
	CheckSteps int

	// Result returns the memory of all that the steps have computed.
	Result func() ([]byte, error)
	// Inputs holds the memory of the arrays that a library's kernel reads, for a peer to use.
	Inputs [][]byte
}

// Stepper is work that goes in steps.
type Stepper interface {
	Reset(ctx context.Context) error
	Advance(ctx context.Context, steps int) error
}

// giga is the G of the units.
const giga = 1e9

func bytesOf[T any](values []T) []byte {
	var elem T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(elem)))
}

func contents[T any](a *hybrid.Array[T]) func() ([]byte, error) {
	return func() ([]byte, error) {
		values := make([]T, a.Len())
		return bytesOf(values), a.Read(values)
	}
}
