package execute

import (
	"context"
	"errors"

	"github.com/troika/troika/internal/runtime/execute/carry"
	"github.com/troika/troika/internal/runtime/execute/work"
)

// Carry has the round keep the chain's results and bins on an accelerator, if one has all the work
// and can hold them. That joins segments, and may make the chain cyclic. The caller undoes
// it with [chain.Binding.Carry] before the next round.
func (x *Executor) Carry() {
	segments := x.Chain.CarrySegments()
	if segments == nil || !x.onOneAccelerator() {
		return
	}
	for i := range x.Ops {
		if x.leavesToHost(&x.Ops[i]) {
			return
		}
	}
	for _, s := range segments {
		if s.Carries && !x.variables.Collect(x.Ops[s.From:s.To]) {
			return
		}
	}
	x.Chain.Carry(true)
}

func (x *Executor) onOneAccelerator() bool {
	sharing := 0
	for _, share := range x.Choice.Shares {
		if share > 0 {
			sharing++
		}
	}
	return x.Choice.OnDevices && sharing == 1 && x.Choice.Shares[0] == 0
}

// stranded is pieces that were to pass results on within an accelerator that has since
// left the round.
type stranded struct{ pieces []work.Piece }

func (stranded) Error() string { return "no accelerator can carry the results" }

// checkCarrier returns the pieces as stranded, if that is what they are.
func (x *Executor) checkCarrier(pieces []work.Piece) error {
	if carry.Carried(pieces) && !x.onOneAccelerator() {
		return stranded{pieces}
	}
	return nil
}

// runCarried runs a batch that carries its results.
func (x *Executor) runCarried(ctx context.Context, pieces []work.Piece) error {
	err := x.runSplit(ctx, pieces)
	left, ok := errors.AsType[stranded](err)
	if !ok {
		return err
	}
	begun := x.begun
	return carry.OneByOne(left.pieces, func(one []work.Piece) error {
		if begun {
			ctx = context.Background()
		}
		err := x.runSplit(ctx, one)
		if early, ok := errors.AsType[Untouched](err); ok && begun {
			return early.Err
		}
		begun = true
		return err
	})
}

// finishOnHost runs the pieces that an accelerator could not.
func (x *Executor) finishOnHost(pieces []work.Piece) error {
	run := func(pieces []work.Piece) error { return x.runOnHost(pieces, 0) }
	if carry.Carried(pieces) {
		return carry.OneByOne(pieces, run)
	}
	return run(pieces)
}

// onlyScalars reports whether pieces are one point with no array, and the host has a share
// of the round. It then spares an accelerator a launch and a wait.
func (x *Executor) onlyScalars(pieces []work.Piece) bool {
	return len(x.Segment.Slots) == 0 && len(pieces) == 1 && pieces[0].Points == 1 && x.Choice.Shares[0] > 0
}
