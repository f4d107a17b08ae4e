package footprint

import (
	"math"
	"slices"
)

const (
	searchBudget = 1 << 14 // nodes of one search, past which the answer is "maybe"
	maxPasses    = 16      // of narrowing at one node
)

// system is a set of linear equations over bounded integers.
type system struct {
	Checked
	bounds    [][2]int
	equations []linear
	nodes     int
}

// linear is a constant plus a multiple of each variable.
type linear struct {
	constant int
	coef     []int
}

// variable adds an unknown from lo to hi.
func (s *system) variable(lo, hi int) int {
	s.bounds = append(s.bounds, [2]int{lo, hi})
	return len(s.bounds) - 1
}

// plus adds k times variable v to l.
func (s *system) plus(l *linear, k, v int) {
	for len(l.coef) <= v {
		l.coef = append(l.coef, 0)
	}
	l.coef[v] = s.Add(l.coef[v], k)
}

// plusLinear adds k times m to l.
func (s *system) plusLinear(l *linear, k int, m linear) {
	l.constant = s.Add(l.constant, s.Mul(k, m.constant))
	for v, c := range m.coef {
		s.plus(l, s.Mul(k, c), v)
	}
}

// require adds the equation l = 0.
func (s *system) require(l linear) { s.equations = append(s.equations, l) }

// solvable reports whether the equations may have a solution within bounds.
// It narrows the bounds, then halves the smallest range that is left.
func (s *system) solvable(bounds [][2]int) bool {
	bounds = slices.Clone(bounds)
	if !s.narrow(bounds) {
		return s.Overflow
	}
	pick, narrowest := -1, math.MaxInt
	for _, e := range s.equations {
		for v, c := range e.coef {
			if width := bounds[v][1] - bounds[v][0]; c != 0 && width > 0 && width < narrowest {
				pick, narrowest = v, width
			}
		}
	}
	if s.nodes++; pick < 0 || s.Overflow || s.nodes > searchBudget {
		return true
	}
	lo, hi := bounds[pick][0], bounds[pick][1]
	mid := lo + (hi-lo)/2
	if bounds[pick] = [2]int{lo, mid}; s.solvable(bounds) {
		return true
	}
	bounds[pick] = [2]int{mid + 1, hi}
	return s.solvable(bounds)
}

// solvedByLeast reports whether giving each variable in turn its least value that is left finds a
// solution. It often does, in far fewer steps than halving takes.
func (s *system) solvedByLeast(bounds [][2]int) bool {
	bounds = slices.Clone(bounds)
	for s.narrow(bounds) {
		v := slices.IndexFunc(bounds, func(b [2]int) bool { return b[0] < b[1] })
		if v < 0 {
			return true
		}
		bounds[v][1] = bounds[v][0]
	}
	return false
}

// narrow tightens bounds, and returns false if they hold no solution.
func (s *system) narrow(bounds [][2]int) bool {
	if slices.ContainsFunc(bounds, func(b [2]int) bool { return b[0] > b[1] }) {
		return false
	}
	for pass, changed := 0, true; changed && pass < maxPasses; pass++ {
		changed = false
		for _, e := range s.equations {
			lo, hi, fixed, divisor := e.constant, e.constant, e.constant, 0
			for v, c := range e.coef {
				x, y := s.Mul(c, bounds[v][0]), s.Mul(c, bounds[v][1])
				lo, hi = s.Add(lo, min(x, y)), s.Add(hi, max(x, y))
				if x == y {
					fixed = s.Add(fixed, x)
				} else {
					divisor = GCD(divisor, c)
				}
			}
			divisible := divisor == 0 || fixed%divisor == 0
			if s.Overflow || lo > 0 || hi < 0 || !divisible {
				return false
			}
			for v, c := range e.coef {
				if c == 0 {
					continue
				}
				// A variable can move from either end only as far as the sum has room.
				up, down := -lo/abs(c), hi/abs(c)
				if c < 0 {
					up, down = down, up
				}
				b := [2]int{max(bounds[v][0], bounds[v][1]-down), min(bounds[v][1], bounds[v][0]+up)}
				if b[0] > b[1] {
					return false
				}
				changed = changed || b != bounds[v]
				bounds[v] = b
			}
		}
	}
	return true
}

// GCD is the greatest common divisor of the sizes of a and b.
func GCD(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return abs(a)
}
