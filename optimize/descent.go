package optimize

import (
	"math"
	"slices"
)

const (
	firstStep  = 0.125 // of an axis
	stepGrowth = 1.6   // while a line keeps improving; doubling overshoots too dearly
	maxChoices = 32    // alternatives tried in one visit to an unordered axis
	maxDetour  = 512   // levels passed over in looking for a legal one
	maxPairs   = 6     // axes up to which diagonals are searched too
)

// A line is a direction of search: one axis, or two that move together.
type line struct {
	axis, other int     // other is -1 for a single axis
	slope       float64 // +1 or -1: how other follows axis
	step        float64 // signed; the side to try first
	settled     bool    // no finer step can help from the present best point
	late        bool    // it waits for the other lines to settle
}

// descent searches one line at a time through the best point. It keeps no
// state inside a line: each proposal replays the visit against the known
// results until it needs a new one. So results from elsewhere are never repeated.
type descent struct {
	*Search
	lines  []line
	at     int
	origin *result // where the current visit began
	best   *result
	aside  bool    // it follows its own best point, and not the search's
	flat   float64 // relative differences below this are taken for no difference
}

func newDescent(s *Search, step float64) *descent {
	d := &descent{Search: s, flat: 1e-4}
	var scales []int
	for _, i := range s.free {
		l := line{axis: i, other: -1, step: step}
		if s.axes[i].position(s.first[i]) > 0.5 {
			l.step = -step // towards the side with more room
		}
		d.lines = append(d.lines, l)
		if s.axes[i].scale() {
			scales = append(scales, i)
		}
	}
	// Valleys, and the edges of constraints such as a*b <= n, run between the axes.
	if len(scales) <= maxPairs {
		for _, slope := range []float64{-1, 1} {
			for k, i := range scales {
				for _, j := range scales[:k] {
					if slope < 0 || len(scales) <= 3 {
						d.lines = append(d.lines, line{axis: i, other: j, slope: slope, step: step / 2, late: true})
					}
				}
			}
		}
	}
	return d
}

// newSideDescent makes a coarse descent along the scales from a point that is not
// the best, to learn whether it is only badly adjusted.
func newSideDescent(s *Search, from *result) *descent {
	d := newDescent(s, firstStep)
	d.best, d.aside = from, true
	d.lines = slices.DeleteFunc(d.lines, func(l line) bool { return l.late || !s.axes[l.axis].scale() })
	return d
}

// propose returns nil once the best point is a local minimum.
func (d *descent) propose() Point {
	for len(d.ranked) > 0 && len(d.lines) > 0 {
		if d.origin != nil {
			if p := d.visit(&d.lines[d.at]); p != nil {
				return p
			}
			d.at++
		}
		if !d.aside {
			d.best = d.ranked[0]
		}
		if d.best != d.origin {
			d.origin = d.best
			if !d.aside {
				d.reopen()
			}
		}
		if !d.nextLine() {
			d.at = 0
			break
		}
	}
	return nil
}

func (d *descent) reopen() {
	for i := range d.lines {
		d.lines[i].settled = false
	}
}

// nextLine picks an unsettled line in turn.
func (d *descent) nextLine() bool {
	for _, late := range []bool{false, true} {
		for k := range d.lines {
			if i := (d.at + k) % len(d.lines); !d.lines[i].settled && d.lines[i].late == late {
				d.at = i
				return true
			}
		}
	}
	return false
}

// visit returns the next point that the search of a line needs, or nil when it is over.
func (d *descent) visit(l *line) Point {
	if l.settled {
		return nil
	}
	if !d.axes[l.axis].scale() {
		p := d.alternative(l.axis)
		l.settled, l.late = p == nil, p == nil // alternatives seldom change places, and trying them is dear
		return p
	}
	best, fine := d.origin, true
	var sides [2]*result // the nearest worse points around best
	for side, step := range []float64{l.step, -l.step} {
		from := best
		for {
			p := d.along(from.point, l, step)
			if p == nil {
				break
			}
			r, known := d.seen.get(p)
			if !known {
				return p
			}
			if r.cost < best.cost {
				sides[side], sides[1-side] = nil, from
				best, from, step = r, r, step*stepGrowth
				continue
			}
			level := r.cost-best.cost <= d.flat*math.Abs(best.cost)
			if from == best {
				sides[side] = r
				gap := r.point[l.axis] - best.point[l.axis]
				fine = fine && (level || gap*gap == 1 || math.Abs(step) < finestStep)
			}
			if !level {
				break
			}
			from, step = r, step*2.5 // a plateau costs nothing to cross
		}
		if best != d.origin {
			break
		}
	}
	if p := d.vertex(l, sides[0], best, sides[1]); p != nil {
		r, known := d.seen.get(p)
		if !known {
			return p
		}
		if r.cost < best.cost {
			best = r
		}
	}
	d.best = best
	if moved := d.place(l, best) - d.place(l, d.origin); d.aside {
		l.settled = true
	} else if moved != 0 {
		l.step = math.Copysign(min(max(math.Abs(moved), math.Abs(l.step))/2, firstStep), moved)
	} else if l.settled = fine || l.other >= 0; !l.settled {
		l.step /= 2.5
	}
	return nil
}

// finestStep ends the refinement of a line whose cost jumps right beside the best point.
const finestStep = 1.0 / 1024

func (d *descent) place(l *line, r *result) float64 {
	return d.axes[l.axis].position(r.point[l.axis])
}

// alternative returns the origin with an untried level on one axis, or nil.
func (d *descent) alternative(axis int) Point {
	p, n := slices.Clone(d.origin.point), d.axes[axis].Len
	for k := 1; k < min(n, maxChoices); k++ {
		if p[axis] = (d.origin.point[axis] + k) % n; d.fresh(p) {
			return p
		}
	}
	return nil
}

// along returns the legal point nearest to a step from p, on that side of p, or nil.
func (d *descent) along(p Point, l *line, step float64) Point {
	q, a := slices.Clone(p), &d.axes[l.axis]
	if l.other >= 0 {
		if q[l.other] = d.axes[l.other].shift(p[l.other], step*l.slope); q[l.other] == p[l.other] {
			return nil
		}
	}
	target := a.shift(p[l.axis], step)
	lo, hi := 0, p[l.axis]-1
	if step > 0 {
		lo, hi = p[l.axis]+1, a.Len-1
	}
	for k := 0; k < maxDetour && (target-k >= lo || target+k <= hi); k++ {
		for _, level := range [2]int{target - k, target + k} {
			if q[l.axis] = level; lo <= level && level <= hi && d.legal(q) {
				return q
			}
		}
	}
	return nil
}

// vertex returns the lowest point of the parabola through a bracket, if it promises a gain.
func (d *descent) vertex(l *line, a, best, b *result) Point {
	if a == nil || b == nil || !a.ran() || !b.ran() {
		return nil
	}
	xa, xb := d.place(l, a)-d.place(l, best), d.place(l, b)-d.place(l, best)
	sa, sb := (a.cost-best.cost)/xa, (b.cost-best.cost)/xb
	curve := (sb - sa) / (xb - xa)
	x := (xa - sa/curve) / 2
	axis, level := &d.axes[l.axis], best.point[l.axis]
	if !(curve*x*x > d.flat*math.Abs(best.cost)) || axis.level(axis.position(level)+x) == level {
		return nil
	}
	return d.along(best.point, l, x)
}
