package abi

// Diagonals is a vector form of an ordered stencil of two axes, whose rows depend on themselves.
// The points (y, x) with one t = x + Lag*y do not, so its loops take t as their first index and
// y as their second. They take the first in rising order.
type Diagonals struct {
	Lag    int
	Arrays []DiagonalArray
	Loops  []Loop // best first; empty without cgo
}

// DiagonalForm is the Form of those loops.
const DiagonalForm = "diagonals"

// DiagonalArray says how those loops want an array laid out.
type DiagonalArray struct {
	Layout DiagonalLayout
	// Lo and Hi are the least and greatest offsets of an element from its point, in t and in y.
	Lo, Hi [2]int
	// Written says that each point may write the element at the offset WrittenAt.
	Written   bool
	WrittenAt [2]int
}

// DiagonalLayout is where the loops of a Diagonals look for an element.
type DiagonalLayout uint8

// The layouts.
const (
	AsItIs   DiagonalLayout = iota
	Skewed                  // element (y, x) is at (x + Lag*y, y)
	Mirrored                // element x of one axis is at -x
)
