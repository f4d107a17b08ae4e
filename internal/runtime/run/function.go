package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/ranks"
)

// function runs one of the chain's functions, with the arrays unlocked and the wrapped
// slices that it may touch in their owners' hands.
func (r *runner) function(p *progress, s *chain.Segment, given []*chain.Call) error {
	c := r.chain.Ops[s.From].Call
	r.unlock()
	if r.chain.Wrapped {
		if err := r.handBackFor(c); err != nil {
			return err
		}
	}
	err := r.callOutside(c, given)
	otherPlan := false
	if err == nil && given != nil {
		wasAliased := r.chain.Aliased
		err = r.bind(r.current)
		if otherPlan = errors.Is(err, chain.ErrOtherPlan) || err == nil && r.chain.Aliased != wasAliased; otherPlan {
			err = nil
		} else {
			clear(r.current)
		}
	}
	if !otherPlan && (err == nil || errors.Is(err, errs.Stop)) {
		// Cancellation waits for the end of the step.
		if failure := r.lock(context.Background(), s.Stretch); failure != nil {
			err = failure
		}
	}
	if err = r.ranks.EndFunc(c, err); err == nil && otherPlan {
		p.resume = s.To
		return errOtherPlan
	}
	return err
}

// callOutside calls a function, and then finds what the given calls stand for. Either may
// use the runtime.
func (r *runner) callOutside(c *chain.Call, given []*chain.Call) error {
	r.loop.Ranks.Leave()
	defer func() { _ = r.loop.Ranks.Enter() }() // it fails only for a caller that has not left
	err := c.Func.Run()
	if err == nil && given != nil {
		r.current = chain.AppendCurrent(r.current[:0], r.loop.Memory, given)
	}
	return err
}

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
	slices.Sort(w.slots) // every rank must collect them in one order
	w.due = w.due[:0]
	w.slots = slices.DeleteFunc(w.slots, func(slot int) bool {
		a := r.chain.Arrays[slot]
		home := a.Home == nil || !a.Away() && !r.ranks.Scattered(a)
		if !home {
			if touches, _ := c.Touches(a); touches {
				w.due = append(w.due, a)
			}
		}
		w.listed[slot] = !home
		return home
	})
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
	r.x.ChargeDevices(r.x.Timings.Now() - began)
	return r.loop.Ranks.Agree(ranks.Act{What: "the start of a Do"}, err)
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
	r.x.ChargeDevices(r.x.Timings.Now() - began)
}
