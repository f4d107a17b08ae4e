package verify

import (
	"math/rand/v2"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
)

const (
	searchWork = 1 << 24 // bounds the search for a bad index to a fraction of a second
	tries      = 30      // at a point that has one
)

// BadIndex is a subscript that is out of range.
type BadIndex struct {
	Point      footprint.PerAxis
	Index, Len int
}

// FindBadIndex runs the points of a call that has faulted, on copies of their data, and returns the
// first bad index that accept takes. An array whose view has no Data may have changed since, so
// its elements are made up, and an index counts only if it is the same whatever those are.
func FindBadIndex(o *abi.Origin, c Call, accept func(BadIndex) bool) (_ BadIndex, found bool) {
	s := &Sample{Call: c, origin: o, sig: signatureOf(o.Func, c.Kernel.Rank), workspace: takeWorkspace()}
	defer s.release()
	r := &runner{Sample: s, random: rand.New(rand.NewPCG(1, 2)), work: searchWork}
	all := &trial{lengths: c.lengths()}
	for n := 0; n < c.Box.Points() && r.work > 0; n++ {
		r.now = point{trial: all, at: pointNumbered(&c.Box, n), scalars: c.Scalars}
		if r.work--; !c.Box.HasColour(r.now.at) {
			continue
		}
		bad, found := r.badIndex(0)
		for try := style(1); found && try < tries; try++ {
			again, faults := r.badIndex(try % styles)
			found = faults && again == bad
		}
		if found && accept(bad) {
			return bad, true
		}
	}
	return BadIndex{}, false
}

// badIndex runs r.now with one style of made-up data.
func (r *runner) badIndex(in style) (_ BadIndex, found bool) {
	clear(r.byPlace)
	r.style, r.cells, r.used, r.bad = in, r.cells[:0], 0, nil
	r.addCell(element{array: results}, 8*len(r.sig.results))
	if r.run(); r.bad == nil {
		return BadIndex{}, false
	}
	return *r.bad, true
}
