package abi

import "unsafe"

// Point is one point of a kernel, in a form that lets the runtime compare it with
// the Go function. It takes its indices from Span.Lo and its lengths from the
// Frame's views, checks every subscript, and adds to bins as Go would.
type Point func(*Frame, *Span, Probe)

// Probe is told what a Point does, and may stop it with a panic.
type Probe interface {
	// At returns the address of an element. Subscripts past the array's rank are 0.
	At(array, i0, i1, i2, i3, i4 int) unsafe.Pointer

	// These panic where Go would: unless 0 <= i < n, and unless ok.
	Bounds(i, n int)
	Assert(ok bool)

	// Trip is called on each trip of a loop.
	Trip()

	// These multiply. Go may keep more bits of a product, for a fused multiply-add.
	Mul32(x, y float32) float32
	Mul64(x, y float64) float64

	// Convertible returns x, which is about to become an integer. What Go makes
	// of it depends on the processor, unless it lies between below and above.
	Convertible(x, below, above float64) float64

	// Visible returns x, whose bits are about to be read. Those of a NaN depend on the processor.
	Visible(x float64) float64
}
