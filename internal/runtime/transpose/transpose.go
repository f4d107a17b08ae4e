// Package transpose copies between a matrix and its transpose, with vector instructions.
package transpose

import "unsafe"

// Pair is a matrix A, whose rows are long and far apart, and room B for its transpose. Both
// are on the heap or mapped.
type Pair struct {
	A, B           unsafe.Pointer
	APitch, BPitch int // bytes from a row to the next
	Rows, Columns  int // of A
	ElemSize       int // 4 or 8
}

// ToB copies A to B, and fetches as many columns again into the cache.
func (p *Pair) ToB() { p.copy(0) }

// ToA copies B to A.
func (p *Pair) ToA() { p.copy(1) }
