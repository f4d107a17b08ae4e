package hybrid

// Extremum is the result of a kernel with reduce=argmin or reduce=argmax. T is a number.
type Extremum[T any] struct {
	// Value is what reduce=min or reduce=max gives: NaN if any point returns NaN, and with -0 below +0.
	Value T
	// At has the loop indices of the first point in loop order that returns Value, and then zeros.
	// Any NaN counts as a Value of NaN. If the box has no points, all four are -1.
	At [4]int
}
