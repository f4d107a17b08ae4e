package optimize

import "math"

// The expected weight of each kind of feature, in a space of six axes.
const (
	positionWeight = 1.1
	productWeight  = 1.2
	choiceWeight   = 0.2
	powerWeight    = 0.08
	levelWeight    = 0.025
)

// The expected size of each kind of trend, beside the 1 of the process.
const slopeSize, curveSize, powerSize, choiceSize = 0.45, 0.15, 0.3, 0.15

// A feature is one number by which the model compares two points.
type feature struct {
	of      func(Point) float64
	nominal bool    // two values are the same or different, and no more
	prior   float64 // the log of its expected weight
}

// features describes points in the ways that a program's speed tends to depend
// on them. The model learns which matter.
func (s *sampler) features(rich bool, products []product) []feature {
	var all []feature
	crowd := max(float64(len(s.free)), 3) / 6 // with more axes, each matters less
	add := func(weight float64, nominal bool, of func(Point) float64) {
		all = append(all, feature{of, nominal, math.Log(weight / crowd)})
	}
	for _, i := range s.free {
		a := &s.axes[i]
		level := func(p Point) float64 { return float64(p[i]) }
		if !a.scale() {
			add(choiceWeight, true, level)
			continue
		}
		add(positionWeight, false, func(p Point) float64 { return a.position(p[i]) })
		if rich && a.Len <= 64 {
			add(levelWeight, true, level) // a level may be good or bad for reasons of its own
		}
		if rich && a.mixesAlignments() {
			add(powerWeight, false, func(p Point) float64 { return a.powerOfTwo(p[i]) })
		}
	}
	for _, t := range products {
		add(productWeight/float64(len(products)), false, t.position)
	}
	return all
}

// trends returns effects that one axis may have wherever the others stand. Unlike features, they
// carry what is learned to points far from any result.
func (s *sampler) trends() (all []func(Point) float64) {
	crowd := math.Sqrt(max(float64(len(s.free)), 3) / 6)
	for _, i := range s.free {
		a := &s.axes[i]
		add := func(size float64, of func(level int) float64) {
			all = append(all, func(p Point) float64 { return size / crowd * of(p[i]) })
		}
		slope := func(level int) float64 { return 2*a.position(level) - 1 }
		if a.scale() {
			add(slopeSize, slope)
			add(curveSize, func(level int) float64 { return 2*slope(level)*slope(level) - 1 })
		} else if a.Len == 2 {
			add(choiceSize, slope)
		}
		if a.mixesAlignments() {
			add(powerSize, a.powerOfTwo)
		}
	}
	return all
}

// size reports whether the levels may be sizes or counts.
func (a *axis) size() bool { return a.Value != nil && a.scale() && a.Value(0) >= 1 }

// powerOfTwo is 1 for a level whose value is one, and otherwise 0.
func (a *axis) powerOfTwo(level int) float64 {
	if fraction, _ := math.Frexp(a.Value(level)); fraction == 0.5 {
		return 1
	}
	return 0
}

// mixesAlignments reports whether the levels are sizes of which only some are powers of two.
func (a *axis) mixesAlignments() bool {
	if !a.size() || a.Len > 256 {
		return false
	}
	powers := 0.0
	for level := range a.Len {
		if v := a.Value(level); v != math.Trunc(v) {
			return false
		}
		powers += a.powerOfTwo(level)
	}
	return 0 < powers && powers < float64(a.Len)
}

// distance counts the axes on which two points differ. A scale counts in
// proportion, and in full from half its length.
func (s *sampler) distance(p, q Point) float64 {
	sum := 0.0
	for _, i := range s.free {
		if a := &s.axes[i]; p[i] != q[i] && a.scale() {
			sum += min(2*math.Abs(a.position(p[i])-a.position(q[i])), 1)
		} else if p[i] != q[i] {
			sum++
		}
	}
	return sum
}
