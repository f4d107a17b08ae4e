package tiling

// Insets returns how far each stage must keep inside a range of the first axis,
// Lo on the left and Hi on the right, for all of them to run there before any
// runs outside it.
func Insets(g *Geometry, stages []Stage) []Interval {
	var k skewer
	insets := make([]Interval, len(stages))
	for i := range stages {
		s := &stages[i]
		k.edges(g, s)
		k.record(g, s)
		insets[i] = Interval{s.left[0], s.right[0], true}
	}
	return insets
}
