package run

import (
	"errors"
	"fmt"
	"slices"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/ranks"
)

// wrappedSlices lists the wrapped arrays whose slices may not hold their contents, or whose
// edits might be missed.
type wrappedSlices struct {
	slots  []int
	listed []bool // by slot
	due    []*memory.Array
}

// note adds those of the arrays that a batch is about to use.
func (w *wrappedSlices) note(b *chain.Binding, slots []int) {
	if w.listed == nil {
		w.listed = make([]bool, len(b.Arrays))
	}
	for _, slot := range slots {
		if b.Arrays[slot].Home != nil && !w.listed[slot] {
			w.listed[slot], w.slots = true, append(w.slots, slot)
		}
	}
}

func (w *wrappedSlices) has(slot int) bool { return w.listed != nil && w.listed[slot] }

func (w *wrappedSlices) reset() {
	for _, slot := range w.slots {
		w.listed[slot] = false
	}
	clear(w.due[:cap(w.due)])
	w.slots = w.slots[:0]
}

// handBackFor brings home the wrapped arrays that a function may touch.
func (r *runner) handBackFor(c *chain.Call) (err error) {
	w := &r.slices
	isHome := func(slot int) bool {
		a := r.chain.Arrays[slot]
		return !a.Away() && !r.ranks.Scattered(a)
	}
	w.due = w.due[:0]
	if c.Func.Declared {
		for _, slot := range r.chain.WrappedFor(c) {
			if w.has(slot) && !isHome(slot) {
				w.due = append(w.due, r.chain.Arrays[slot])
			}
		}
	} else {
		slices.Sort(w.slots) // every rank must collect them in one order
		w.slots = slices.DeleteFunc(w.slots, func(slot int) bool {
			if w.listed[slot] = r.chain.Arrays[slot].Home != nil && !isHome(slot); w.listed[slot] {
				w.due = append(w.due, r.chain.Arrays[slot])
			}
			return !w.listed[slot]
		})
	}
	if err := r.ranks.Collect(w.due); err != nil {
		return err
	}
	began := r.x.Timings.Now()
	for _, a := range w.due {
		_, edits := c.Touches(a)
		poisonedBefore := a.Poisoned()
		if lost := a.HandBack(edits); lost != nil && !poisonedBefore && err == nil {
			err = fmt.Errorf("a wrapped %w", lost)
		}
	}
	r.chargeCopies(began)
	return r.loop.Ranks.Agree(ranks.Act{What: "the start of a Do"}, err)
}

// chargeCopies counts the time since began as that of copies which no batch has made.
func (r *runner) chargeCopies(began float64) {
	seconds := r.x.Timings.Now() - began
	r.x.ChargeDevices(seconds)
	r.profile.Copied(seconds)
}

// wrappedArrays lists all of the chain's.
func (r *runner) wrappedArrays() []*memory.Array {
	due := r.slices.due[:0]
	for _, a := range r.chain.Arrays {
		if a.Home != nil {
			due = append(due, a)
		}
	}
	r.slices.due = due
	return due
}

// gatherWrapped copies wrapped arrays back from the accelerators within the run's last
// round, so that the split is judged with that cost, which every run pays.
func (r *runner) gatherWrapped() {
	began := r.x.Timings.Now()
	for _, a := range r.wrappedArrays() {
		_ = a.Store().Gather() // a failure poisons the array, and finish reports it
	}
	r.chargeCopies(began)
}

// handBackAll ends a run whose error is err by leaving each wrapped slice to its owner, who
// reads it without asking. So the error that it returns says if any contents are lost.
func (r *runner) handBackAll(p *progress, err error) error {
	r.slices.reset()
	for _, a := range r.chain.Arrays {
		if a.Home == nil {
			continue
		}
		if lost := a.HandBack(true); lost != nil && !errs.TellsOfPoison(err) {
			lost = fmt.Errorf("a wrapped %w", lost)
			if err != nil {
				lost = fmt.Errorf("%w; and %w", errors.Unwrap(err), lost)
			}
			err = r.loop.stopped(p, lost)
		}
	}
	return err
}
