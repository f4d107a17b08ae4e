// Package split shares pieces of a chain among sites, which are a process's host and
// accelerators or else the ranks of a cluster. It cuts them into groups within which no
// rows need cross between sites, and says which rows each site needs and writes.
package split

import (
	"math"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/rowset"
	"github.com/troika/troika/internal/runtime/tiling"
)

const (
	// Outside is a position past any grid.
	Outside = 1 << 60
	// A group has at most maxCalls pieces for each step of its depth. That keeps the time
	// for a long chain in proportion to its length.
	maxCalls = 64
	// A loop of one axis with longLeaves leaves is cut between them, float sum or not.
	longLeaves = 256
	// Margins may take up to one part in marginShare of an even share.
	marginShare = 4
	// A call on fewer than one in majorShare of an array's elements is no reason to recut it.
	majorShare = 8
)

// Splitter makes the groups of one chain.
type Splitter struct {
	Chain  *chain.Binding
	Shares []float64 // by site
	Depth  int       // the most steps in a group
	// Extent, if set, narrows or widens the indices of the main call's first axis that the
	// shares divide.
	Extent func(main *chain.Op) (lo, hi int)
	// Stores has, by ID, each store that the pieces may use.
	Stores []Store

	// The latest group.
	Parts []Part // by site
	Used  []int  // the IDs of its stores, in the order of their first use
	Cuts  []int  // if it is cut by position, site i has those from Cuts[i] up to Cuts[i+1]

	isUsed      []bool
	stages      []tiling.Stage
	axes        []cutAxis // by class of array
	axesVersion int
}

// Store is a store, and the axis by which it is cut.
type Store struct {
	*memory.Store
	Axis int
}

// Part is one site's work in a group.
type Part struct {
	Pieces []work.Piece
	Needs  []rowset.Set // by store: rows that must be current here
	Owns   []rowset.Set // by store: rows that only this site has afterwards
	Fills  []bool       // by store: the part overwrites it whole, so none of its needs is copied
	// Points and Rows leave out the margins.
	Points, Rows int
}

// cutAxis is the axis along which a call of so many points would have an array cut.
type cutAxis struct{ axis, points, call int }

// Prepare sets the shares, and has cut give the axis of the store in each of some slots.
// ids numbers the stores by slot.
//
// The axis wanted is the one that the slowest loop index subscripts in the largest call
// that uses the array. That call is major unless it keeps to an edge.
func (s *Splitter) Prepare(shares []float64, slots, ids []int, cut func(slot, wanted int, major bool) int) {
	b := s.Chain
	if s.Stores == nil {
		s.Stores, s.isUsed = make([]Store, len(b.Arrays)), make([]bool, len(b.Arrays))
	}
	s.Shares = shares
	for len(s.Parts) < len(shares) {
		n := len(b.Arrays)
		s.Parts = append(s.Parts, Part{Needs: make([]rowset.Set, n), Owns: make([]rowset.Set, n), Fills: make([]bool, n)})
	}
	if s.axes == nil || s.axesVersion != b.Version {
		s.axes, s.axesVersion = cutAxes(b), b.Version
	}
	for _, slot := range slots {
		a, want := b.Arrays[slot], s.axes[b.Slots[slot].Class]
		s.Stores[ids[slot]] = Store{a.Store(), cut(slot, want.axis, want.points*majorShare >= a.Len)}
	}
}

func cutAxes(b *chain.Binding) []cutAxis {
	axes := make([]cutAxis, len(b.Arrays))
	for i := range b.Ops {
		o := &b.Ops[i]
		if o.Footprint() == nil {
			continue
		}
		for _, a := range o.Footprint().Accesses {
			at := slices.IndexFunc(a.Subs, func(sub footprint.Sub) bool { return sub.Coef[0] != 0 })
			if c := &axes[b.Slots[o.Slots[a.Array]].Class]; at >= 0 && (o.Points > c.points || c.call == i && a.Write) {
				*c = cutAxis{at, o.Points, i}
			}
		}
	}
	return axes
}

// Sharing reports whether a site with a share has any work.
func Sharing(share float64) bool { return share > 0 }

// Window returns the first pieces, as many as one group can hold.
func (s *Splitter) Window(pieces []work.Piece) []work.Piece {
	return pieces[:min(len(pieces), s.Depth*min(s.Chain.Kernels, maxCalls))]
}

// Group fills the parts with the next pieces, and returns how many it took.
func (s *Splitter) Group(pieces []work.Piece) int {
	s.Cuts = s.Cuts[:0]
	if first := slices.IndexFunc(s.Shares, Sharing); !slices.ContainsFunc(s.Shares[first+1:], Sharing) {
		return s.Whole(pieces, first)
	}
	s.cutMain(pieces[0].Op.Op)
	n := 1
	for window := s.Window(pieces); n < len(window) && !window[n-1].Live && Deep(&window[n-1]) && Deep(&window[n]); {
		n++
	}
	for ; n > 1; n = (n + 1) / 2 {
		if s.byPosition(pieces[:n]) {
			return n
		}
	}
	one := &pieces[0]
	if placed(one) && s.byPosition(pieces[:1]) || one.MayCut(0) && s.byShare(pieces[:1]) {
		return 1
	}
	// It cannot be divided by rows. The owner of its first row runs it.
	lo, _ := one.Place.Axes[0].Positions(&one.Part)
	owner := 0
	for site, share := range s.Shares {
		if share > 0 {
			if owner = site; lo < s.Cuts[site+1] {
				break
			}
		}
	}
	return s.Whole(pieces[:1], owner)
}

// cutMain sets the positions at which the shares cut the main call or, while its footprint
// is unknown, another.
func (s *Splitter) cutMain(other *chain.Op) {
	s.Chain.Survey()
	main := s.Chain.Main
	if main.Footprint() == nil {
		main = other
	}
	lo, hi := main.Box.Lo[0], main.Box.Hi[0]
	if s.Extent != nil {
		lo, hi = s.Extent(main)
	}
	s.Cuts = s.divide(s.Cuts, main, lo, hi)
	for i := range s.Cuts {
		s.Cuts[i] = main.Place.Axes[0].Position(s.Cuts[i])
	}
	if main.Place.Axes[0].Loop != 0 {
		clear(s.Cuts)
	}
}

// placed reports whether the chain's cuts can divide a piece.
func placed(p *work.Piece) bool {
	loop := p.Place.Axes[0].Loop
	switch {
	case !p.Place.Linked:
		return false
	case loop < 0:
		return true
	case !p.MayCut(loop):
		return false
	case p.Hand != nil:
		return p.Hand.Grain(loop) == 1
	case p.Live && p.Facts.FloatSum: // each part must be consecutive leaves
		return loop == 0 && p.Part.Rank > 1
	}
	return true
}

// Deep reports whether a piece can share one exchange with its neighbours.
func Deep(p *work.Piece) bool { return placed(p) && p.Place.Local() }

// divide appends the loop indices at which the shares cut a range of a call's first axis.
func (s *Splitter) divide(cuts []int, o *chain.Op, lo, hi int) []int {
	grain := 1
	if o.Hand != nil {
		grain = o.Hand.Grain(0)
	} else if o.Box.Rank == 1 && (o.Facts.FloatSum || hi-lo >= longLeaves*abi.LeafLen) {
		grain = abi.LeafLen
	}
	return AppendCuts(cuts, s.Shares, lo, hi, grain)
}

// AppendCuts appends lo, the multiples of grain at which shares divide a range, and hi.
func AppendCuts(cuts []int, shares []float64, lo, hi, grain int) []int {
	total, sum := 0.0, 0.0
	for _, share := range shares {
		total += share
	}
	cuts = append(cuts, lo)
	for _, share := range shares {
		sum += share
		cut := hi
		if sum == 0 {
			cut = lo
		} else if sum < total {
			cut = footprint.FloorDiv(lo+int(math.Round(float64(hi-lo)*sum/total))+grain/2, grain) * grain
		}
		cuts = append(cuts, min(max(cut, lo), hi))
	}
	return cuts
}

// reset empties the parts, for a group of some pieces.
func (s *Splitter) reset(pieces []work.Piece) {
	for site := range s.Parts {
		t := &s.Parts[site]
		t.Pieces, t.Points, t.Rows = t.Pieces[:0], 0, 0
		for _, id := range s.Used {
			t.Needs[id], t.Owns[id], t.Fills[id], s.isUsed[id] = nil, nil, false, false
		}
	}
	s.Used = s.Used[:0]
	for _, p := range pieces {
		for _, id := range p.IDs {
			if !s.isUsed[id] {
				s.isUsed[id], s.Used = true, append(s.Used, id)
			}
		}
	}
}

// Whole gives all of the pieces to one site, and returns their number.
func (s *Splitter) Whole(pieces []work.Piece, site int) int {
	s.reset(pieces)
	t := &s.Parts[site]
	for _, p := range pieces {
		for i, id := range p.IDs {
			t.Fills[id] = t.Fills[id] || p.Footprint().Fills[i] && p.Part == p.Box && len(t.Needs[id]) == 0
		}
		s.run(t, p)
		s.own(t, p)
	}
	return len(pieces)
}

// byShare divides one piece's own box, and reports whether that can be done.
func (s *Splitter) byShare(one []work.Piece) bool {
	s.reset(one)
	p := one[0]
	cuts := s.divide(nil, p.Op.Op, p.Part.Lo[0], p.Part.Hi[0])
	for site := range s.Shares {
		if cuts[site] < cuts[site+1] {
			p.Part.Lo[0], p.Part.Hi[0] = cuts[site], cuts[site+1]
			s.run(&s.Parts[site], p)
			s.own(&s.Parts[site], p)
		}
	}
	return s.disjoint()
}

// byPosition gives each site the points at its positions, and the margins that save it an
// exchange between the pieces. It reports whether that can be done.
func (s *Splitter) byPosition(pieces []work.Piece) bool {
	s.reset(pieces)
	s.stages = work.AppendTiling(s.stages[:0], pieces)
	margins, widest := tiling.Margins(s.stages), 0
	for _, m := range margins {
		widest = max(widest, m.Hi-m.Lo)
	}
	first, end := s.Cuts[0], s.Cuts[len(s.Cuts)-1]
	if first == end || widest*marginShare*len(s.Shares) > end-first {
		return false
	}
	ring := s.Chain.Survey().Ring[0]
	for site := range s.Shares {
		lo, hi := s.Cuts[site], s.Cuts[site+1]
		if lo == hi {
			continue
		}
		// The outer sites own whatever lies past the main call.
		if lo == first {
			lo = -Outside
		}
		if hi == end {
			hi = Outside
		}
		if ring != 0 {
			lo, hi = max(lo, 0), min(hi, ring)
		}
		for i, p := range pieces {
			axis := &p.Place.Axes[0]
			if mine := p; axis.Clip(&mine.Part, lo, hi) {
				s.own(&s.Parts[site], mine)
			}
			from, to := lo+margins[i].Lo, hi+margins[i].Hi
			reach := rowset.Of(from, to)
			if ring != 0 {
				reach = reach.With(from+ring, ring).With(0, to-ring)
			}
			for _, r := range reach {
				if wide := p; axis.Clip(&wide.Part, r.Lo, r.Hi) {
					s.run(&s.Parts[site], wide)
				}
			}
		}
	}
	return s.disjoint()
}

// run has a site run a piece.
func (s *Splitter) run(t *Part, p work.Piece) {
	t.Pieces = append(t.Pieces, p)
	s.eachRange(&p, false, func(id, lo, hi int) { t.Needs[id] = t.Needs[id].With(lo, hi) })
}

// own has a site own what a piece writes.
func (s *Splitter) own(t *Part, p work.Piece) {
	t.Points, t.Rows = t.Points+p.Part.Points(), t.Rows+p.Rows()
	s.eachRange(&p, true, func(id, lo, hi int) { t.Owns[id] = t.Owns[id].With(lo, hi) })
}

// Touched returns, by store, the rows that pieces may write, or else access at all.
func (s *Splitter) Touched(pieces []work.Piece, writes bool) map[int]rowset.Set {
	rows := map[int]rowset.Set{}
	for i := range pieces {
		s.eachRange(&pieces[i], writes, func(id, lo, hi int) { rows[id] = rows[id].With(lo, hi) })
	}
	return rows
}

func (s *Splitter) eachRange(p *work.Piece, writes bool, f func(id, lo, hi int)) {
	if p.Settles() {
		for _, arg := range p.Facts.Bins {
			store := &s.Stores[p.IDs[arg]]
			f(p.IDs[arg], 0, store.Len[store.Axis])
		}
	}
	accesses := p.Footprint().Accesses
	for i := range accesses {
		if a := &accesses[i]; a.Write || !writes {
			id := p.IDs[a.Array]
			store := &s.Stores[id]
			for _, r := range a.Subs[store.Axis].Rows(&p.Part, store.Len[store.Axis]) {
				f(id, r[0], r[1])
			}
		}
	}
}

// disjoint reports whether no row has two owners.
func (s *Splitter) disjoint() bool {
	for _, id := range s.Used {
		var taken rowset.Set
		for site := range s.Parts {
			owns := s.Parts[site].Owns[id]
			if len(taken.Intersect(owns)) > 0 {
				return false
			}
			taken = taken.Union(owns)
		}
	}
	return true
}
