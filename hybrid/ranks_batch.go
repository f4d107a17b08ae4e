package hybrid

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/comm"
	"github.com/troika/troika/internal/runtime/rowset"
)

// describeBatch covers what only the start of a batch knows: its *T parameters.
func (r *runner) describeBatch(ops []op) act {
	a := act{digest: 2, format: "call %d of loop %q", args: []any{ops[0].index + 1, r.loop.name}}
	for i := range ops {
		if o := &ops[i]; o.kernel != nil {
			for j, p := range o.kernel.Pointers {
				a.addBytes(bytesAt(o.pointers[j], p.Size))
			}
		}
	}
	// The grid also rests on what the chain's other calls loaded last.
	for i := range r.plan.ops {
		if o := &r.plan.ops[i]; o.analysis != nil && o.info.dynamic {
			for j, mask := range o.info.mask {
				a.add(i, int(o.loaded[j]&mask))
			}
		}
	}
	return a
}

// batchOnRanks runs this rank's part of the batch, and joins all ranks' results.
// A rank that fails goes on exchanging rows, so that none is left waiting, and
// tells the others at the end.
func (r *runner) batchOnRanks(ops []op) error {
	c, t := r.rt.ranks, r.together
	t.met = true
	began, busy, all := time.Now(), t.busy, r.pieces
	defer func() {
		waited := time.Since(began).Seconds() - (t.busy - busy)
		t.waiting, r.pieces = t.waiting+waited, all
		if r.sample.timed { // the rank's own balancer and tuners are not to blame
			r.sample.wall -= waited
		}
	}()
	if _, err := c.agree(r.describeBatch(ops), nil, nil); err != nil {
		return untouched{err}
	}
	if len(all) == 0 {
		return nil
	}
	var failure error
	if r.plan.aliased { // rows cannot be told apart, so every rank does all of it
		for _, u := range r.plan.arrays {
			failure = cmp.Or(failure, c.replicate(r.rt, u.store))
		}
		if r.split.slab = nil; failure == nil {
			failure = r.runHere(all)
		}
	} else {
		failure = r.runGroups(all)
	}
	if o := &ops[0]; failure == nil && o.points > 0 && len(o.info.bins) > 0 {
		_, failure = o.bins.provide(all[0].stage, 1)
	}
	waiting := t.waiting + time.Since(began).Seconds() - (t.busy - busy)
	if err := r.joinResults(ops, waiting, failure); err != nil || r.plan.aliased {
		return err
	}
	return r.joinBins(&ops[0])
}

// runHere runs pieces on this rank's own devices.
func (r *runner) runHere(pieces []piece) error {
	if len(pieces) == 0 {
		return nil
	}
	began := time.Now()
	r.pieces = pieces
	err := r.onSites()
	r.together.busy += time.Since(began).Seconds()
	if early := (untouched{}); errors.As(err, &early) { // other ranks have begun
		return early.error
	}
	return err
}

// runGroups cuts the pieces into groups between which rows cross the network, and
// returns this rank's first error.
func (r *runner) runGroups(pieces []piece) (failure error) {
	c, s := r.rt.ranks, &r.together.split
	failure = r.cutStores()
	used := make([]rowset.Set, len(s.stores))
	for len(pieces) > 0 && c.broken == nil {
		g := r.rankGroup(pieces)
		var x transfer
		for id, h := range s.stores {
			x.fetch(c, h.store, h.spread.lessHusks(g.needs[id], &g.writings[id]))
			used[id] = used[id].Union(g.needs[id][c.self])
		}
		r.split.slab = g.slab
		var phases [][]piece
		if len(x.in) > 0 {
			phases = r.peel(g, pieces, &x)
			c.note(func(report *ClusterReport) {
				report.Exchanges, report.Overlapped = report.Exchanges+1, report.Overlapped+int64(min(len(phases), 1))
			})
		}
		if phases == nil {
			phases = [][]piece{nil, g.of(pieces)}
		}
		run := func(pieces []piece) {
			if failure == nil {
				failure = r.runHere(pieces)
			}
		}
		if err := x.run(r.rt, func() { run(phases[0]) }); failure == nil {
			failure = err
		}
		for _, rest := range phases[1:] {
			run(rest)
		}
		for id, h := range s.stores {
			h.spread.written(g.needs[id], g.owns[id], &g.writings[id])
		}
		pieces = pieces[g.pieces:]
	}
	for id, h := range s.stores {
		c.trim(h.store, used[id])
	}
	return failure
}

// cutStores prepares the ranks' splitter, with each store cut as the chain wants it.
func (r *runner) cutStores() (failure error) {
	p, c, s := r.plan, r.rt.ranks, &r.together.split
	s.r, s.shares, s.depth, s.ofRanks = r, c.shares, r.together.depth, true
	s.parts = slices.Grow(s.parts[:0], c.size)[:c.size]
	s.stores = slices.Grow(s.stores[:0], len(p.arrays))[:len(p.arrays)]
	cuts := p.cutAxes()
	for _, u := range p.arrays {
		axis, major := cuts[u.class].of(u)
		if d := &u.store.spread; d.everywhere() {
			d.axis = axis
		} else if d.axis != axis && major {
			failure = cmp.Or(failure, c.recut(r.rt, u.store, axis))
		}
		s.stores[u.id] = &held{u.store, u.store.spread.axis}
	}
	return failure
}

// joinResults ends a batch: the ranks swap errors, timings and the subtrees of
// their reductions.
func (r *runner) joinResults(ops []op, waiting float64, failure error) error {
	c, t := r.rt.ranks, r.together
	words := []uint64{math.Float64bits(t.busy), math.Float64bits(waiting), 0}
	if r.sample.tuning {
		words[2] = 1
	}
	var reducing []*op
	for i := range ops {
		if o := &ops[i]; o.points > 0 && len(o.kernel.Results) > 0 && !r.plan.aliased {
			reducing, words = append(reducing, o), o.total.AppendTo(words)
			o.total.Reset(o.kernel.Results, o.info.ordered)
		}
	}
	all, err := c.agree(act{digest: 3, format: "the end of a batch"}, words, failure)
	if err != nil {
		return err
	}
	t.timings = t.timings[:0]
	for _, words := range all {
		t.timings = append(t.timings, rankTiming{math.Float64frombits(words[0]), math.Float64frombits(words[1]), words[2] == 1})
		words = words[3:]
		for _, o := range reducing {
			words = o.total.MergeFrom(words)
		}
	}
	return nil
}

// joinBins gives every rank the sums of all, and the whole of the arrays that they
// are to be added to.
func (r *runner) joinBins(o *op) (failure error) {
	if len(o.bins) == 0 || o.points == 0 {
		return nil
	}
	c := r.rt.ranks
	for i := range o.bins {
		a := &o.bins[i]
		a.flush()
		for part := range slices.Chunk(a.join(0, a.bins()), abi.BinWords(a.kind)<<12) {
			if err := comm.Reduce(c.network, part, func(into, from []int64) { abi.MergeBins(a.kind, into, from) }); err != nil {
				return c.lose(err)
			}
		}
		failure = cmp.Or(failure, c.replicate(r.rt, o.arrays[a.array].store))
	}
	_, err := c.agree(named("the end of an accumulation"), nil, failure)
	return err
}
