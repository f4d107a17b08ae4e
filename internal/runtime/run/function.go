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
