package hybrid

import (
	"math"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/rowset"
	"github.com/troika/troika/internal/runtime/tiling"
)

// splitter shares a batch among sites: the host, which is site 0, and the
// accelerators. It cuts the batch into groups of stages that need no rows to
// cross between sites, and moves rows only between groups.
type splitter struct {
	r      *runner
	shares []float64
	cuts   []int   // site i owns the positions from cuts[i] up to cuts[i+1]
	parts  []part  // by site
	stores []*held // by the plan's store number
	stages []tiling.Stage
	begun  bool // some group of the batch has run
	depth  int  // the most steps in a group

	ofRanks bool          // the sites are the ranks of a cluster
	slab    *rowset.Range // or else share these positions of one rank, if not nil
}

var hostAlone = []float64{1}

// held is a store of the batch, and the axis by which it is cut.
type held struct {
	*store
	axis int
}

// part is one site's work in a group.
type part struct {
	on     *accelerator // nil for the host
	pieces []piece
	needs  []rowset.Set // by store: rows that must be current here
	owns   []rowset.Set // by store: rows that only this site has afterwards
	fills  []bool       // by store: the part overwrites it whole, so none of its needs is copied
	points int          // margins left out
	rows   int
	flight
}

// prepare notes the batch's stores, each cut along the axis that the slowest
// loop index subscripts in the largest call that uses it.
func (s *splitter) prepare(r *runner, recut bool) {
	p := r.plan
	s.r, s.begun = r, false
	s.stores = slices.Grow(s.stores[:0], len(p.arrays))[:len(p.arrays)]
	cuts := p.cutAxes()
	for _, u := range p.arrays {
		axis, major := cuts[u.class].of(u)
		s.stores[u.id] = &held{u.store, u.store.cutAlong(axis, recut && u.write && major)}
	}
	sites := max(len(s.shares), 1)
	s.parts = slices.Grow(s.parts[:0], sites)[:sites]
	for site := 1; site < sites; site++ {
		s.parts[site].on = r.rt.accelerators()[site-1]
	}
}

// cutAxis is the axis along which a call of so many points would have an array cut.
type cutAxis struct{ axis, points, call int }

// of returns the axis, and whether it is reason to move an array: a call on one edge is not.
func (c cutAxis) of(u use) (axis int, major bool) { return c.axis, c.points*8 >= u.len() }

// cutAxes returns the wish of the largest call, by class of array.
func (p *plan) cutAxes() []cutAxis {
	cuts := make([]cutAxis, len(p.arrays))
	for i := range p.ops {
		o := &p.ops[i]
		if o.analysis == nil {
			continue
		}
		for _, a := range o.analysis.accesses {
			at := slices.IndexFunc(a.Subs, func(sub footprint.Sub) bool { return sub.Coef[0] != 0 })
			if c := &cuts[p.arrays[o.slots[a.Array]].class]; at >= 0 && (o.points > c.points || c.call == i && a.Write) {
				*c = cutAxis{at, o.points, i}
			}
		}
	}
	return cuts
}

// recall runs the batch on the host alone.
func (s *splitter) recall(r *runner) error {
	s.shares = hostAlone
	s.prepare(r, false)
	s.whole(r.pieces, 0)
	return s.execute()
}

// run runs the batch under the round's shares.
func (s *splitter) run(r *runner) error {
	s.shares, s.depth = r.plan.choice.shares, r.plan.choice.exchange
	release, err := s.takeTurn(r)
	if err != nil {
		return untouched{err}
	}
	defer release()
	// Cutting an array another way takes it through the host. A site that has it all gains nothing.
	s.prepare(r, slices.Max(s.shares) < 1 || r.together != nil)
	for pieces := r.pieces; len(pieces) > 0; {
		n := s.group(pieces)
		if site, err := s.reserve(); err != nil {
			if err := r.drop(site, err); err != nil && !s.begun {
				return untouched{err}
			} else if err != nil && r.plan.lacking(device.CPU) != nil {
				return err
			}
			continue
		}
		if err := s.execute(); err != nil {
			return err
		}
		pieces = pieces[n:]
	}
	return nil
}

func sharing(share float64) bool { return share > 0 }

// group fills the parts with the next pieces, and returns how many it took.
func (s *splitter) group(pieces []piece) int {
	if first := slices.IndexFunc(s.shares, sharing); !slices.ContainsFunc(s.shares[first+1:], sharing) {
		return s.whole(pieces, first)
	}
	p := s.r.plan
	p.survey()
	main := p.main
	if main.analysis == nil || main.analysis.err != nil {
		main = pieces[0].op
	}
	from, to := s.extent(main)
	s.cuts = s.divide(s.cuts[:0], main, from, to)
	for i := range s.cuts {
		s.cuts[i] = main.place.Axes[0].Position(s.cuts[i])
	}
	if main.place.Axes[0].Loop != 0 {
		clear(s.cuts)
	}

	n := 1
	for n < min(len(pieces), s.depth*p.kernels) && !pieces[n-1].live && pieces[n-1].deep() && pieces[n].deep() {
		n++
	}
	for ; n > 1; n = (n + 1) / 2 {
		if s.byPosition(pieces[:n]) {
			return n
		}
	}
	one := &pieces[0]
	if one.placed() && s.byPosition(pieces[:1]) || s.byShare(one) {
		return 1
	}
	// Its writes cannot be divided by rows. The owner of its first row runs it.
	lo, _ := one.place.Axes[0].Positions(&one.part)
	for site, share := range s.shares {
		if share > 0 && (lo < s.cuts[site+1] || !slices.ContainsFunc(s.shares[site+1:], sharing)) {
			return s.whole(pieces[:1], site)
		}
	}
	panic("hybrid: no site has a share")
}

// placed reports whether the chain's cuts can divide a piece. A float sum's
// parts must each be consecutive leaves.
func (p *piece) placed() bool {
	loop := p.place.Axes[0].Loop
	if p.hand != nil && loop >= 0 && p.hand.spec.Align[loop] > 1 {
		return false
	}
	return p.place.Linked && (!p.live || !p.info.ordered || loop < 0 || loop == 0 && p.part.Rank > 1)
}

// deep reports whether a piece can share one exchange with its neighbours.
func (p *piece) deep() bool { return p.placed() && p.place.Local() }

// divide appends the loop indices at which the shares cut a range of a call's first axis.
func (s *splitter) divide(cuts []int, o *op, lo, hi int) []int {
	grain := 1
	if o.hand != nil {
		grain = max(o.hand.spec.Align[0], 1)
	} else if o.box.Rank == 1 && (o.info.ordered || hi-lo >= 256*abi.LeafLen) {
		grain = abi.LeafLen
	}
	return cutShares(cuts, s.shares, lo, hi, grain)
}

// cutShares appends lo, the multiples of grain at which shares divide a range, and hi.
func cutShares(cuts []int, shares []float64, lo, hi, grain int) []int {
	total, sum := 0.0, 0.0
	for _, share := range shares {
		total += share
	}
	cuts = append(cuts, lo)
	for _, share := range shares {
		cut := hi
		if sum += share; sum == 0 {
			cut = lo
		} else if sum < total {
			cut = footprint.FloorDiv(lo+int(math.Round(float64(hi-lo)*sum/total))+grain/2, grain) * grain
		}
		cuts = append(cuts, min(max(cut, lo), hi))
	}
	return cuts
}

func (s *splitter) reset() {
	for i := range s.parts {
		t := &s.parts[i]
		t.pieces, t.points, t.rows = t.pieces[:0], 0, 0
		t.needs = append(t.needs[:0], make([]rowset.Set, len(s.stores))...)
		t.owns = append(t.owns[:0], make([]rowset.Set, len(s.stores))...)
		t.fills = append(t.fills[:0], make([]bool, len(s.stores))...)
	}
}

// whole gives all of the pieces to one site.
func (s *splitter) whole(pieces []piece, site int) int {
	s.reset()
	t := &s.parts[site]
	for _, p := range pieces {
		for i, id := range p.ids {
			t.fills[id] = t.fills[id] || p.analysis.fills[i] && p.part == p.box && len(t.needs[id]) == 0
		}
		s.assign(t, p, true, true)
	}
	return len(pieces)
}

// byShare divides a piece's own box, and reports whether that can be done.
func (s *splitter) byShare(p *piece) bool {
	s.reset()
	cuts := s.divide(nil, p.op, p.part.Lo[0], p.part.Hi[0])
	for site := range s.parts {
		mine := *p
		if mine.part.Lo[0], mine.part.Hi[0] = cuts[site], cuts[site+1]; cuts[site] < cuts[site+1] {
			s.assign(&s.parts[site], mine, true, true)
		}
	}
	return s.disjoint()
}

// byPosition gives each site the points at its positions, and the margins that
// save it an exchange between the pieces. It reports whether that can be done.
func (s *splitter) byPosition(pieces []piece) bool {
	const beyond = 1 << 60
	s.reset()
	s.stages = tilingStages(s.stages[:0], pieces)
	margins := tiling.Margins(s.stages)
	widest := 0
	for _, m := range margins {
		widest = max(widest, m.Hi-m.Lo)
	}
	first, end := s.cuts[0], s.cuts[len(s.cuts)-1]
	if first == end || widest*4*len(s.shares) > end-first {
		return false
	}
	ring := s.r.plan.geometry.Ring[0]
	for site := range s.parts {
		lo, hi := s.cuts[site], s.cuts[site+1]
		if lo == hi {
			continue
		}
		// The outer sites own whatever lies past the main call.
		if lo == first {
			lo = -beyond
		}
		if hi == end {
			hi = beyond
		}
		if ring != 0 {
			lo, hi = max(lo, 0), min(hi, ring)
		}
		for i, p := range pieces {
			x, m := &p.place.Axes[0], margins[i]
			if mine := p; x.Clip(&mine.part, lo, hi) {
				s.assign(&s.parts[site], mine, false, true)
			}
			from, to := lo+m.Lo, hi+m.Hi
			reach := rowset.Of(from, to)
			if ring != 0 {
				reach = reach.With(from+ring, ring).With(0, to-ring)
			}
			for _, r := range reach {
				if wide := p; x.Clip(&wide.part, r.Lo, r.Hi) {
					s.assign(&s.parts[site], wide, true, false)
				}
			}
		}
	}
	return s.disjoint()
}

// assign has a site run a piece, own what it writes, or both.
func (s *splitter) assign(t *part, p piece, runs, owns bool) {
	if runs {
		t.pieces = append(t.pieces, p)
		s.touch(t.needs, &p, false)
	}
	if owns {
		t.points, t.rows = t.points+p.part.Points(), t.rows+p.part.Hi[0]-p.part.Lo[0]
		s.touch(t.owns, &p, true)
	}
}

// touch adds the rows that a piece may write, or else access at all, to sets.
func (s *splitter) touch(sets []rowset.Set, p *piece, writes bool) {
	for i := range p.analysis.accesses {
		if a := &p.analysis.accesses[i]; a.Write || !writes {
			id := p.ids[a.Array]
			h := s.stores[id]
			for _, r := range a.Subs[h.axis].Rows(&p.part, h.Len[h.axis]) {
				sets[id] = sets[id].With(r[0], r[1])
			}
		}
	}
}

// disjoint reports whether no row has two owners.
func (s *splitter) disjoint() bool {
	for id := range s.stores {
		var taken rowset.Set
		for i := range s.parts {
			owns := s.parts[i].owns[id]
			if len(taken.Intersect(owns)) > 0 {
				return false
			}
			taken = taken.Union(owns)
		}
	}
	return true
}
