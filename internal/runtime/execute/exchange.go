package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/execute/split"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/launch"
)

// The interior of a piece leaves out one part in rimShare of its rows at each end.
const rimShare = 16

// extent returns the indices of the main call's first axis that the shares divide.
func (x *Executor) extent(main *chain.Op) (lo, hi int) {
	if box := main.Box; x.Slab != nil && main.Place.Axes[0].Clip(&box, x.Slab.Lo, x.Slab.Hi) {
		return box.Lo[0], box.Hi[0]
	}
	return main.Box.Lo[0], main.Box.Hi[0]
}

// prepare readies the splitter for the batch. Cutting an array another way takes it
// through the host, so it is done only if recut is set.
func (x *Executor) prepare(shares []float64, recut bool) {
	x.begun, x.split.Depth = false, x.Choice.Exchange
	x.split.Prepare(shares, x.Segment.Slots, x.IDs, func(slot, wanted int, major bool) int {
		return x.Chain.Arrays[slot].Store().CutAlong(wanted, recut && major && x.Chain.Slots[slot].Write)
	})
	x.flights = slices.Grow(x.flights[:0], len(x.split.Parts))[:len(x.split.Parts)]
	for site := range x.flights {
		x.flights[site].Part, x.flights[site].on = &x.split.Parts[site], x.Devices.At(site)
	}
}

// recall runs pieces on the host alone, after fetching the rows that accelerators have.
func (x *Executor) recall(pieces []work.Piece) error {
	x.prepare([]float64{1}, false)
	x.split.Whole(pieces, 0)
	return x.runGroup()
}

// runSplit runs pieces under the round's shares.
func (x *Executor) runSplit(ctx context.Context, pieces []work.Piece) error {
	shares := x.Choice.Shares
	if x.Prefetch != nil {
		x.prefetch(pieces)
	}
	release, err := x.takeTurns(ctx)
	if err != nil {
		return Untouched{err}
	}
	defer release()
	x.prepare(shares, slices.Max(shares) < 1 || x.Slab != nil)
	for len(pieces) > 0 {
		if err := x.checkCarrier(pieces); err != nil {
			return err
		}
		n := x.group(pieces)
		site, err := x.reserve()
		if err == nil {
			if err := x.runGroup(); err != nil {
				return err
			}
			if err := x.settleSums(&pieces[0]); err != nil {
				return err
			}
			pieces = pieces[n:]
			continue
		}
		if err := x.Drop(site, err); err != nil && !x.begun {
			return Untouched{err}
		} else if err != nil && Unfit(x.Chain, nil) != nil {
			return err
		}
	}
	return nil
}

// takeTurns waits for each accelerator that has a share.
func (x *Executor) takeTurns(ctx context.Context) (release func(), err error) {
	var sharing []*accelerators.Device
	for site := 1; site < len(x.Choice.Shares); site++ {
		if x.Choice.Shares[site] > 0 {
			sharing = append(sharing, x.Devices.At(site))
		}
	}
	began := x.Timings.Now()
	release, err = accelerators.Take(ctx, sharing...)
	x.Timings.Wall -= x.Timings.Now() - began // that was somebody else's time
	return release, err
}

// runGroup moves the rows that each site lacks, starts the accelerators, does the host's
// part and waits for them all.
func (x *Executor) runGroup() error {
	defer x.releaseSums()
	began := x.Timings.Now()
	for site := range x.flights {
		f := &x.flights[site]
		f.reset()
		if f.active() {
			x.startInterior(f)
		}
	}
	err := x.fetch()
	x.Timings.exchanged(x.Timings.Now() - began)
	for site := range x.flights {
		f := &x.flights[site]
		if !f.active() || err != nil {
			continue
		}
		f.began = x.Timings.Now()
		x.launchChecked(f)
		if f.err != nil {
			err = x.rescue(f)
		}
	}
	if err == nil {
		x.commit()
	} else if !x.begun && !slices.ContainsFunc(x.flights, func(f flight) bool { return f.queued > 0 || f.rescued != nil }) {
		err = Untouched{err}
	}
	x.begun = true
	err = x.await(err)
	x.endPeerCopies(err)
	return err
}

// startInterior launches the middle of a part's first piece, if it needs no rows from
// elsewhere and writes none that others need, so that it runs while the halos are copied.
func (x *Executor) startInterior(f *flight) {
	first := f.Pieces[0]
	inner, rim := first, first.Rows()/rimShare
	inner.Part.Lo[0], inner.Part.Hi[0] = first.Part.Lo[0]+rim, first.Part.Hi[0]-rim
	if first.Part == first.Box || first.Live || first.Hand != nil || !first.MayCut(0) || rim == 0 || inner.Part.Points() < x.Thresholds.InteriorPoints {
		return
	}
	if x.amongPeers(f) { // there is no wait to hide
		return
	}
	writes := x.split.Touched([]work.Piece{inner}, true)
	for id, needs := range x.split.Touched([]work.Piece{inner}, false) {
		if len(needs.Minus(x.split.Stores[id].Current(f.on))) > 0 {
			return
		}
		if slices.ContainsFunc(x.flights, func(other flight) bool { return other.on != f.on && len(writes[id].Intersect(other.Needs[id])) > 0 }) {
			return
		}
	}
	before, after := first, first
	before.Part.Hi[0], after.Part.Lo[0] = inner.Part.Lo[0], inner.Part.Hi[0]
	f.Pieces = slices.Replace(f.Pieces, 0, 1, inner, before, after)
	if x.launch(f, 1); errors.Is(f.err, launch.ErrUnchecked) {
		f.err = nil // it is checked and launched with the rest
	}
}

// fetch makes each site's needs current there. An accelerator that cannot take its rows
// has failed; an error means that some rows no longer exist.
func (x *Executor) fetch() error {
	t := &x.Timings
	for site := range x.flights {
		f, began := &x.flights[site], t.Now()
		for _, id := range x.split.Used {
			if len(f.Needs[id]) > 0 && !f.Fills[id] {
				x.fetchFromPeers(f, id)
				if err := f.fetch(x.split.Stores[id], id); err != nil {
					return err
				}
			}
		}
		if t.Timed && !t.Moving && len(f.Pieces) > 0 {
			t.Sites[site].Seconds += t.Now() - began
		}
	}
	return nil
}

func (f *flight) fetch(s split.Store, id int) error {
	switch rows := f.Needs[id]; {
	case f.on == nil:
		return s.Pull(rows)
	case f.err != nil: // its rescue needs them as they are before other devices start
		return s.Pull(rows.Minus(s.Current(f.on)))
	default:
		f.err = s.Push(f.on, rows)
	}
	if errors.Is(f.err, errs.ErrPoisoned) {
		return f.err
	}
	return nil
}

// commit records who will have the current contents of the rows being written.
func (x *Executor) commit() {
	for site := range x.flights {
		f := &x.flights[site]
		by := f.on
		if f.rescued != nil {
			by = nil
		}
		for _, id := range x.split.Used {
			if len(f.Owns[id]) > 0 {
				x.split.Stores[id].Wrote(by, f.Owns[id])
			}
		}
	}
}

// await does the host's part, unless the group has failed already, and waits for the
// accelerators. Each is awaited on a goroutine of its own so that its time is its own.
func (x *Executor) await(err error) error {
	var flying []*flight
	spare, onHost := 0, x.flights[0].Pieces
	for site := range x.flights {
		if f := &x.flights[site]; f.active() && f.rescued == nil {
			flying, spare = append(flying, f), spare+f.on.HostCores
		}
	}
	var waiters sync.WaitGroup
	hostEnded := x.Timeline.Now()
	for i, f := range flying {
		noInbox := f.openInboxes()
		finish := func() {
			f.err = f.finish(noInbox)
			f.seconds, f.ended = x.Timings.Now()-f.began, x.Timeline.Now()
		}
		if i == len(flying)-1 && len(onHost) == 0 {
			finish()
		} else {
			waiters.Go(finish)
		}
	}
	if err == nil && len(onHost) > 0 {
		err = x.runOnHost(onHost, spare)
		hostEnded = x.Timeline.Now()
	}
	waiters.Wait()
	if hostEnded != 0 && err == nil {
		x.traceGroup(flying, hostEnded)
	}
	for site := range x.flights {
		f, by := &x.flights[site], site
		if f.rescued != nil {
			x.endRescue(f, err == nil)
			by = 0
		} else if f.active() {
			if failure := x.collect(f); err == nil {
				err = failure
			}
		}
		x.Timings.count(by, f.Points, f.Rows, f.seconds)
	}
	return err
}

// collect takes in the outcome of a part that an accelerator has finished.
func (x *Executor) collect(f *flight) error {
	err := x.deliver(f)
	if err != nil && !errors.Is(err, errs.ErrFault) {
		_ = x.Drop(f.on.Site, err) // the run ends with the error in any case
		return fmt.Errorf("%w: %s failed with work under way: %w", errs.ErrDevice, f.on.ID, err)
	}
	return err
}
