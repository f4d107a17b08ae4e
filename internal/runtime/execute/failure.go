package execute

import (
	"errors"
	"fmt"
	"slices"

	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/execute/split"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/memory"
)

// Untouched marks an error that came before a batch changed any array.
type Untouched struct{ Err error }

func (u Untouched) Error() string { return u.Err.Error() }
func (u Untouched) Unwrap() error { return u.Err }

// IsUntouched reports whether an error is marked as Untouched.
func IsUntouched(err error) bool { return errors.As(err, new(Untouched)) }

// CheckPoison refuses some steps of the chain if they use a poisoned array before one of
// them, or perhaps a function, has written it whole.
func (x *Executor) CheckPoison(steps int) error {
	if !x.Memory.EverPoisoned() {
		return nil
	}
	_, err := x.checkPoison(x.Ops, x.Chain.AllSlots(), steps)
	return err
}

// checkPoison also returns the poisoned stores that the calls write whole.
func (x *Executor) checkPoison(ops []work.Op, slots []int, steps int) (filled []*memory.Store, err error) {
	for _, slot := range slots {
		if x.Chain.Arrays[slot].Store().Poisoned() != nil {
			return x.tracePoison(ops, slots, steps)
		}
	}
	return nil, nil
}

func (x *Executor) tracePoison(ops []work.Op, slots []int, steps int) (filled []*memory.Store, err error) {
	poisoned := map[int]*memory.Store{} // by slot
	for _, slot := range slots {
		if s := x.Chain.Arrays[slot].Store(); s.Poisoned() != nil {
			poisoned[slot] = s
		}
	}
	// Swaps bring every store round within as many steps as there are arrays.
	for i := range len(ops) * min(steps, len(slots)) {
		o := &ops[i%len(ops)]
		if o.Func != nil {
			break
		}
		if o.IsSwap() {
			a, b := o.Slots[0], o.Slots[1]
			poisoned[a], poisoned[b] = poisoned[b], poisoned[a]
		}
		for arg := 0; arg < len(o.Slots) && o.Points > 0; arg++ {
			s := poisoned[o.Slots[arg]]
			if s == nil {
				continue
			}
			if f := o.Footprint(); (f == nil || !f.Fills[arg]) && !x.Chain.Renews(o.Op, arg) {
				return nil, fmt.Errorf("kernel %s: %s: %w", o.Kernel.Name, o.Kernel.Arrays[arg].Name, s.Poisoned())
			}
			filled, poisoned[o.Slots[arg]] = append(filled, s), nil
		}
	}
	return filled, nil
}

// fail undoes the swaps of the batch and, if it had begun, poisons all that it writes: how
// far each call got depends on the tuning, which must not show.
func (x *Executor) fail(err error) error {
	for _, s := range x.filled {
		s.Poison(err)
	}
	ops := x.BatchOps()
	for i := x.steps*len(ops) - 1; i >= 0; i-- {
		if o := &ops[i%len(ops)]; o.IsSwap() {
			x.swap(o)
		}
	}
	if IsUntouched(err) {
		return err
	}
	b, classes := x.Chain, map[int]bool{}
	for _, p := range x.Pieces {
		for arg, slot := range p.Slots {
			if p.Facts.Writes[arg] {
				p.Stores[arg].Poison(err)
				classes[b.Slots[slot].Class] = true
			}
		}
	}
	for slot, a := range b.Arrays {
		if b.Cyclic && classes[b.Slots[slot].Class] {
			a.Store().Poison(err)
		}
	}
	if len(classes) > 0 && !errs.TellsOfPoison(err) {
		return fmt.Errorf("%w; each written %w", err, errs.ErrPoisoned)
	}
	return err
}

// Drop takes an accelerator that has failed out of the round, and gives its share to the
// others. If the user's choice of devices leaves none, the host finishes what has begun,
// and the round ends in an error, which Drop returns.
func (x *Executor) Drop(site int, cause error) error {
	c, t := &x.Choice, &x.Timings
	t.Drops = append(t.Drops, Drop{site, c.Shares[site], cause})
	c.Shares[site] = 0
	if !slices.ContainsFunc(c.Shares, split.Sharing) {
		c.Shares[0] = 1
	}
	if x.Devices.Selection.Strict() || c.Shares[0] > 0 && c.HostBarred {
		t.Failure = errs.Device(x.Devices.At(site).ID, cause)
		return t.Failure
	}
	return nil
}
