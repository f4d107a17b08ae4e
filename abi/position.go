package abi

import "math"

// NoPosition is the value of a Position over no points.
const NoPosition = math.MaxInt64

// Numbering gives each point of a call its position in loop order: the sum, over the axes, of
// (index - First) * Step. The Step of the last axis is 1, or -1 if it runs downward. A scalar
// block has one for each axis, and at least three.
type Numbering struct{ First, Step int }

// Located reports whether result i has a Position after it.
func (k *Kernel) Located(i int) bool { return i+1 < len(k.Results) && k.Results[i+1].Op == Position }

// HasPosition reports whether some result is a Position.
func (k *Kernel) HasPosition() bool {
	for _, r := range k.Results {
		if r.Op == Position {
			return true
		}
	}
	return false
}
