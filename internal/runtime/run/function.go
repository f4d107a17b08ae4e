package run

import (
	"context"
	"errors"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/errs"
)

// function runs one of the chain's functions, with the arrays unlocked and the wrapped
// slices that it may touch in their owners' hands.
func (r *runner) function(p *progress, s *chain.Segment, given []*chain.Call) error {
	c := r.chain.Ops[s.From].Call
	r.unlock()
	if c.Func.InPlace {
		if err := r.ranks.Collect(c.Arrays); err != nil {
			return err
		}
	}
	if r.chain.Wrapped {
		if err := r.handBackFor(c); err != nil {
			return err
		}
	}
	rebind, err := r.callOutside(s, given)
	otherPlan := false
	if rebind {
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
		if failure := r.lock(context.Background(), s.Stretch, s.To); failure != nil {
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
// use the runtime. It reports whether the runner must be bound to its current calls.
func (r *runner) callOutside(s *chain.Segment, given []*chain.Call) (rebind bool, err error) {
	r.loop.Ranks.Leave()
	defer func() { _ = r.loop.Ranks.Enter() }() // it fails only for a caller that has not left
	if err := r.profile.Call(s.From); err != nil || given == nil || r.updateStretch(s.To, given) {
		return false, err
	}
	r.current = chain.AppendCurrent(r.current[:0], r.loop.Memory, given)
	return true, nil
}

// updateStretch gives the calls from one up to the next function, which may be in the next
// step, the scalars that they now stand for. It fails if more than scalars has changed. Updating
// every call after every function would take time in the square of the chain's length.
func (r *runner) updateStretch(from int, given []*chain.Call) bool {
	for i := from % len(given); given[i].Func == nil; i = (i + 1) % len(given) {
		c := given[i].Current(r.loop.Memory)
		if c == r.chain.Ops[i].Call {
			continue
		}
		if !r.chain.SetScalars(i, c) {
			return false
		}
		r.tracker.NewScalars(i)
	}
	return true
}
