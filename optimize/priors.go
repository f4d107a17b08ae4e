package optimize

import "math"

// What tends to be true of sizes in programs, in ranks of cost from 0 to 1. Results outweigh it.
const (
	powerLead = 0.22 // of a power of two over other sizes
	// A product that is extremeOctaves from the middle of its range trails by extremeLag.
	extremeLag, extremeOctaves = 0.3, 3

	fewSizes     = 8    // levels, among which a power of two has no lead: small counts need no alignment
	maxTiedSizes = 12   // axes among which products are looked for
	maxGuarded   = 3    // products; more are a web of divisors, which says nothing of what is best
	tieDraws     = 2048 // points that are tested against the constraints to find them
)

// A product is that of two sizes which a constraint ties together, such as the sides of a block.
// Whatever the constraint guards, the speed tends to depend on it too.
type product struct {
	octaves func(Point) float64
	lo, hi  float64 // among legal points
}

// position is from 0 to 1.
func (t *product) position(p Point) float64 { return (t.octaves(p) - t.lo) / (t.hi - t.lo) }

// products finds the pairs of sizes that cannot both be greatest, or both least.
func (s *sampler) products() (all []product) {
	var sizes []int
	for _, i := range s.free {
		if s.axes[i].size() {
			sizes = append(sizes, i)
		}
	}
	if len(sizes) < 2 || len(sizes) > maxTiedSizes {
		return nil
	}
	legal := s.legalSample(sizes)
	for k, i := range sizes {
		for _, j := range sizes[:k] {
			a, b := &s.axes[i], &s.axes[j]
			t := product{func(p Point) float64 { return math.Log2(a.Value(p[i]) * b.Value(p[j])) }, math.Inf(1), math.Inf(-1)}
			least, greatest := false, false
			for _, p := range legal {
				least, greatest = least || p[i] == 0 && p[j] == 0, greatest || p[i] == a.Len-1 && p[j] == b.Len-1
			}
			if least && greatest {
				continue
			}
			for _, p := range legal {
				x := t.octaves(p)
				t.lo, t.hi = min(t.lo, x), max(t.hi, x)
			}
			if t.lo < t.hi {
				all = append(all, t)
			}
		}
	}
	return all
}

// legalSample returns legal points, many of them at the ends of some axes. It returns none if
// there are no constraints, or if too few points meet them to show their shape.
func (s *sampler) legalSample(axes []int) (legal []Point) {
	if s.Points != nil || s.Legal == nil {
		return s.Points
	}
	for range tieDraws {
		p := make(Point, len(s.axes))
		s.random(p)
		for _, i := range axes {
			if end := s.rng.IntN(3); end < 2 {
				p[i] = end * (s.axes[i].Len - 1)
			}
		}
		if s.legal(p) {
			legal = append(legal, p)
		}
	}
	if len(legal) < tieDraws/16 {
		return nil
	}
	return legal
}

// prior returns the rank to expect of a point before any result, but for a constant. Hardware
// favours powers of two, and a product is seldom best at either end of a wide range.
func (s *sampler) prior(products []product) func(Point) float64 {
	var aligned []int
	for _, i := range s.free {
		if a := &s.axes[i]; a.Len > fewSizes && a.mixesAlignments() {
			aligned = append(aligned, i)
		}
	}
	if len(products) > maxGuarded {
		products = nil
	}
	return func(p Point) (rank float64) {
		for _, i := range aligned {
			rank -= powerLead * s.axes[i].powerOfTwo(p[i])
		}
		for _, t := range products {
			off := (t.octaves(p) - (t.lo+t.hi)/2) / extremeOctaves
			rank += extremeLag * min(off*off, 2) / float64(len(products))
		}
		return rank
	}
}
