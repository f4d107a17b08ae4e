package ranks

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/rowset"
	"github.com/troika/troika/internal/runtime/timeline"
	"github.com/troika/troika/internal/runtime/variants"
)

// StartBatch has the ranks compare what only the start of a batch knows: its *T parameters,
// and the calls that stand for others.
func (r *run) StartBatch(failure error) error {
	s := subject{digest: startOfBatch, format: "call %d of loop %q", args: []any{r.x.Segment.From + 1, r.x.Loop}}
	if o := handwrittenIn(r.x); o != nil && failure == nil {
		failure = r.pick(o, variants.Data{}) // its rows have yet to arrive
	}
	ops := r.x.BatchOps()
	for i := range ops {
		s.addScalars(ops[i].Call)
		s.addLoads(ops[i].Call)
	}
	began := timeline.Seconds()
	_, err := r.meet(s, nil, failure)
	seconds := timeline.Seconds() - began
	r.waiting += seconds
	if r.x.Segment.From == 0 { // the ranks have just met, so none is late
		r.latency.Observe(seconds, 1)
	}
	return err
}

// RunBatch runs this rank's part of the batch, and joins all ranks' results. A rank that
// fails goes on exchanging rows, so that none is left waiting, and tells the others at the end.
func (r *run) RunBatch(context.Context) error {
	x, b := r.x, r.x.Chain
	if len(x.Pieces) == 0 {
		return nil
	}
	began, busy := timeline.Seconds(), r.busy
	waited := func() float64 { return timeline.Seconds() - began - (r.busy - busy) }
	defer func() {
		seconds := waited()
		r.waiting += seconds
		x.Timings.Wall -= seconds // the rank's own balancer and tuners are not to blame
	}()

	var failure error
	if b.Aliased { // rows cannot be told apart, so every rank does all of it
		for _, slot := range x.Segment.Slots {
			failure = cmp.Or(failure, r.Replicate(b.Arrays[slot].Store()))
		}
		x.Slab = nil
		if failure == nil {
			failure = r.runHere(x.Pieces)
		}
		return r.joinResults(nil, r.waiting+waited(), failure)
	}
	x.HoldsSums = true
	defer func() { x.HoldsSums = false }()
	for pieces := x.Pieces; len(pieces) > 0; {
		first := work.UpToBins(pieces)
		if failure = r.runGroups(first, failure); first[0].Accumulates() {
			var err error
			if failure, err = r.settle(&first[0], failure); err != nil {
				return err
			}
		}
		pieces = pieces[len(first):]
	}
	return r.joinResults(x.BatchOps(), r.waiting+waited(), failure)
}

// runHere runs pieces on this rank's own devices.
func (r *run) runHere(pieces []work.Piece) error {
	if len(pieces) == 0 {
		return nil
	}
	var err error
	if p := &pieces[0]; p.Hand != nil {
		err = r.pick(p.Op, variants.Data{Part: &p.Part, Stores: p.Stores})
	}
	if err == nil {
		began := timeline.Seconds()
		err = r.x.Run(context.Background(), pieces)
		r.busy += timeline.Seconds() - began
	}
	if early, ok := errors.AsType[execute.Untouched](err); ok { // other ranks have begun
		return early.Err
	}
	return err
}

// runGroups cuts the pieces into groups between which rows cross the network, and returns
// this rank's first error, which may have come before.
func (r *run) runGroups(pieces []work.Piece, failure error) error {
	x := r.x
	r.split.Prepare(r.shares, x.Segment.Slots, x.IDs, func(slot, wanted int, major bool) int {
		s := x.Chain.Arrays[slot].Store()
		if s.Spread.Everywhere() {
			s.Spread.Axis = wanted
		} else if s.Spread.Axis != wanted && major {
			failure = cmp.Or(failure, r.recut(s, wanted))
		}
		return s.Spread.Axis
	})
	run := func(pieces []work.Piece) {
		if failure == nil {
			failure = r.runHere(pieces)
		}
	}
	used := map[int]rowset.Set{}
	for window := len(pieces); len(pieces) > 0 && r.broken == nil; {
		g, t := r.group(pieces[:min(window, len(pieces))]), transfer{Cluster: r.Cluster}
		window = max(2*g.pieces, minWindow)
		for _, u := range g.uses {
			s := r.split.Stores[u.id].Store
			t.fetch(s, u.stillNeeded(&s.Spread))
			used[u.id] = used[u.id].Union(u.needs[r.self])
		}
		x.Slab = g.slab
		interior, rest := r.phases(g, pieces, &t)
		err := t.run(func() { run(interior) })
		failure = cmp.Or(failure, err)
		for _, phase := range rest {
			run(phase)
		}
		for _, u := range g.uses {
			u.record(&r.split.Stores[u.id].Spread)
		}
		pieces = pieces[g.pieces:]
	}
	for id, rows := range used {
		r.trim(r.split.Stores[id].Store, rows)
	}
	return failure
}

// joinResults ends a batch: the ranks swap errors, timings and the subtrees of some calls' reductions.
func (r *run) joinResults(ops []work.Op, waiting float64, failure error) error {
	words := []uint64{math.Float64bits(r.busy), math.Float64bits(waiting), 0}
	if r.x.Choice.Trying {
		words[2] = 1
	}
	var reducing []*work.Op
	for i := range ops {
		if o := &ops[i]; o.Points > 0 && len(o.Kernel.Results) > 0 {
			reducing, words = append(reducing, o), o.Total.AppendTo(words)
			o.Total.Reset(o.Kernel.Results, o.Facts.FloatSum)
		}
	}
	all, err := r.meet(subject{digest: endOfBatch, format: "the end of a batch"}, words, failure)
	if err != nil {
		return err
	}
	r.timings = r.timings[:0]
	for _, words := range all {
		r.timings = append(r.timings, timing{math.Float64frombits(words[0]), math.Float64frombits(words[1]), words[2] == 1})
		words = words[3:]
		for _, o := range reducing {
			words = o.Total.MergeFrom(words)
		}
	}
	return nil
}
