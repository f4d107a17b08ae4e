package tiling

import "github.com/troika/troika/internal/runtime/footprint"

// projection gives an element's position: its subscript on one axis, scaled. If row
// is not 0 the subscript is first taken modulo row, as for x in a flat u[y*nx+x].
type projection struct {
	footprint.Scale
	known     bool
	axis, row int
}

// Survey lays calls, none of them empty, over the grid of calls[main].
func Survey(calls []Call, main int) *Geometry {
	box := &calls[main].Box
	g := &Geometry{Rank: min(box.Rank, MaxRank), Fourth: box.Len(MaxRank), Places: make([]Place, len(calls))}
	classes := 0
	for i, c := range calls {
		g.Places[i].Reach = make([][3]Reach, len(c.Classes))
		for _, class := range c.Classes {
			classes = max(classes, class+1)
		}
	}
	for axis := range g.Rank {
		s := survey{g: g, calls: calls, axis: axis, projections: make([]projection, classes)}
		s.placeAll(main)
		// Periodic subscripts, and boundary calls that serve both ends at once,
		// reach right across a line but only a little way round a ring.
		if period := s.period(); s.measure(period) < s.measure(0) {
			g.Ring[axis] = period
		}
		s.measure(g.Ring[axis])
	}
	return g
}

// survey works out one axis of the grid.
type survey struct {
	g           *Geometry
	calls       []Call
	axis        int
	projections []projection // by class
	users       [][]int      // by class: the calls that use it
	ready       []int        // calls of which an array has gained a projection since they were last tried
}

// placeAll spreads outward from the main call: a placed call gives projections to
// its arrays, and an array with a projection places the calls that use it.
func (s *survey) placeAll(main int) {
	placed := make([]bool, len(s.calls))
	s.users = make([][]int, len(s.projections))
	for i, c := range s.calls {
		for _, class := range c.Classes {
			s.users[class] = append(s.users[class], i)
		}
	}
	for i := range len(s.calls) + 1 {
		seed := i - 1
		if i == 0 {
			seed = main
		} else if placed[seed] {
			continue
		}
		x := Axis{Loop: -1, Num: 1, Den: 1}
		if s.axis < s.calls[seed].Box.Rank {
			x.Loop = s.axis
		}
		for next := seed; next >= 0; next, x = s.nextToPlace(placed) {
			placed[next] = true
			s.place(next, x)
			if s.axis == 0 {
				s.g.Places[next].Linked = seed == main
			}
		}
	}
}

// writesFirst lists a call's accesses with the writes in front.
func writesFirst(c *Call) []*footprint.Access {
	var writes, reads []*footprint.Access
	for i := range c.Accesses {
		if a := &c.Accesses[i]; a.Write {
			writes = append(writes, a)
		} else {
			reads = append(reads, a)
		}
	}
	return append(writes, reads...)
}

// nextToPlace finds a call that an array with a projection can place.
func (s *survey) nextToPlace(placed []bool) (int, Axis) {
	for len(s.ready) > 0 {
		i := s.ready[0]
		if s.ready = s.ready[1:]; placed[i] {
			continue
		}
		c := &s.calls[i]
		for _, a := range writesFirst(c) {
			r := s.projections[c.Classes[a.Array]]
			if !r.known {
				continue
			}
			x := Axis{Loop: -1, Num: 1, Den: 1}
			if v := r.reach(a, &c.Box, x, 0); v.Lo == v.Hi {
				return i, x
			}
			sub := r.subscript(a, &c.Box)
			best := 0
			for loop := range c.Box.Rank {
				if coef := sub.Coef[loop]; coef > best && c.Box.Hi[loop]-c.Box.Lo[loop] > 1 {
					best, x.Loop = coef, loop
				}
			}
			var ok bool
			if x.Num, x.Den, ok = ratio(best, r.Num, sub.Div, r.Den); ok && fitsGrid(x, &c.Box) {
				return i, x
			}
		}
	}
	return -1, Axis{}
}

// ratio returns a*b / (c*d) in lowest terms, if it is positive and of fair size.
func ratio(a, b, c, d int) (num, den int, ok bool) {
	var k footprint.Checked
	num, den = k.Mul(a, b), k.Mul(c, d)
	if k.Overflow || num <= 0 {
		return 0, 0, false
	}
	common := footprint.GCD(num, den)
	return num / common, den / common, true
}

// fitsGrid reports whether the positions of a box stay well short of footprint.Far.
func fitsGrid(x Axis, b *footprint.Box) bool {
	return (float64(max(-b.Lo[x.Loop], b.Hi[x.Loop]))+float64(x.Den))*float64(x.Num) < footprint.Far/4
}

// place fixes a call's axis, with its points at the elements that they write.
func (s *survey) place(i int, x Axis) {
	c := &s.calls[i]
	anchored := false
	for _, a := range writesFirst(c) {
		r := &s.projections[c.Classes[a.Array]]
		if !r.known && x.Loop >= 0 {
			if *r = projectionFor(a, x); r.known {
				s.ready = append(s.ready, s.users[c.Classes[a.Array]]...)
			}
		}
		if v := r.reach(a, &c.Box, x, 0); r.known && !anchored && v.Lo == v.Hi {
			x.Shift, anchored = v.Lo, true
		}
	}
	s.g.Places[i].Axes[s.axis] = x
}

// projectionFor makes an array's positions keep step with the points that access it.
func projectionFor(a *footprint.Access, x Axis) projection {
	for axis, sub := range a.Subs {
		coef := sub.Coef[x.Loop]
		num, den, ok := ratio(sub.Div, x.Num, max(coef, 1), x.Den)
		if coef <= 0 || !ok {
			continue
		}
		r := projection{known: true, axis: axis, Scale: footprint.Scale{Num: num, Den: den}}
		for _, other := range sub.Coef {
			if other > coef && (r.row == 0 || other < r.row) {
				r.row = other
			}
		}
		return r
	}
	return projection{}
}

// subscript returns the subscript that the projection reads.
func (r *projection) subscript(a *footprint.Access, b *footprint.Box) footprint.Sub {
	sub := a.Subs[r.axis]
	if r.row == 0 {
		return sub
	}
	for loop, coef := range sub.Coef {
		if coef%r.row == 0 {
			sub.Coef[loop] = 0
		}
	}
	var k footprint.Checked
	lo, hi := k.Extremes(sub.Coef, b)
	rows := footprint.FloorDiv(lo+sub.Lo, r.row) * r.row
	if sub.Div != 1 || sub.Wrap != 0 || hi+sub.Hi-rows >= r.row {
		return footprint.Sub{Hi: r.row - 1, Max: r.row - 1, Div: 1}
	}
	return footprint.Sub{Coef: sub.Coef, Lo: sub.Lo - rows, Hi: sub.Hi - rows, Max: r.row - 1, Div: 1}
}

// reach bounds an element's position less its point's, on a ring of the given
// period or, for 0, on a line. An array with no projection is out of all reach.
func (r *projection) reach(a *footprint.Access, b *footprint.Box, x Axis, period int) footprint.Interval {
	if !r.known {
		return footprint.Everywhere
	}
	v, _ := r.subscript(a, b).Reach(b, r.Scale, x.Loop, footprint.Scale{Num: x.Num, Den: x.Den}, period)
	if v == footprint.Everywhere {
		return v
	}
	return v.From(x.Shift, period)
}

// period returns the length of the ring that the axis would make, or 0.
func (s *survey) period() int {
	end, wrap := 0, 0
	for i := range s.calls {
		c := &s.calls[i]
		lo, hi := s.g.Places[i].Axes[s.axis].Positions(&c.Box)
		if lo < 0 {
			return 0
		}
		end = max(end, hi)
		for _, a := range c.Accesses {
			if r := s.projections[c.Classes[a.Array]]; r.known {
				var k footprint.Checked
				length := c.Shapes[a.Array][r.axis]
				if r.row != 0 {
					length = r.row
				}
				if a.Write {
					end = max(end, k.Mul(length, r.Num)/r.Den)
				}
				wrap = max(wrap, k.Mul(r.subscript(&a, &c.Box).Wrap, r.Num)/r.Den)
			}
		}
	}
	if period := max(end, wrap); period < footprint.Far/4 {
		return period
	}
	return 0
}

// measure fills in every reach, and returns how far the calls reach in all
// into the arrays that the chain writes.
func (s *survey) measure(period int) float64 {
	written := make([]bool, len(s.projections))
	for i := range s.calls {
		c, p := &s.calls[i], &s.g.Places[i]
		for array := range p.Reach {
			p.Reach[array][s.axis] = Reach{}
		}
		for j := range c.Accesses {
			a := &c.Accesses[j]
			class, reach := c.Classes[a.Array], &p.Reach[a.Array][s.axis]
			v := s.projections[class].reach(a, &c.Box, p.Axes[s.axis], period)
			if a.Write {
				reach.Write, written[class] = reach.Write.Join(v), true
			} else {
				reach.Read = reach.Read.Join(v)
			}
		}
	}
	total := 0.0
	for i, p := range s.g.Places {
		for array := range p.Reach {
			r := p.Reach[array][s.axis]
			if v := r.Read.Join(r.Write); written[s.calls[i].Classes[array]] && v.Hi < footprint.Far {
				total += float64(max(-v.Lo, 0) + max(v.Hi, 0))
			}
		}
	}
	return total
}
