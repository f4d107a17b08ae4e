// Package ranks has the processes of a cluster agree on what they do, and exchange rows.
//
// The runtime is written once, against [Group] and [Run]. A process that is alone gets
// forms of those that do nothing but the local work.
package ranks

import (
	"context"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/rowset"
	"github.com/troika/troika/internal/runtime/variants"
)

// Group is the processes that run one program together. All must make the same calls in
// the same order, each between Enter and Leave.
type Group interface {
	Rank() int
	Size() int
	// Enter comes before any array is locked. It fails if the caller has entered already.
	Enter() error
	Leave()
	// Agree waits until every rank is at the same act, and returns an error on all if any failed.
	Agree(a Act, failure error) error

	// Owned returns the rows of a store for which this rank answers, and their axis.
	Owned(s *memory.Store) (axis int, rows rowset.Set)
	// Deal is Owned for an array that is about to be overwritten, each rank writing its own rows.
	Deal(a *memory.Array) (axis int, rows rowset.Set)
	// Stream passes f, in order and on every rank, the elements from lo up to hi.
	Stream(s *memory.Store, lo, hi int, f memory.RunFunc) error
	// Replicate gives every rank the whole of a store. Its error is this rank's alone.
	Replicate(s *memory.Store) error

	// NewRun returns the means of running an executor's chain on every rank.
	NewRun(x *execute.Executor, pick Picker) Run
	// Refuse stands for the first Meet of a run that this rank has no plan for.
	Refuse(loop string, steps int, calls []*chain.Call, why error) error
	// Close needs no Enter. Ranks that expected another call get an error.
	Close() error
}

// Picker chooses the code of a hand-written call, and compares variants on some of its data.
type Picker func(*work.Op, variants.Data) error

// Act is what a rank is doing, as far as all must be doing the same.
type Act struct {
	What    string
	Array   *memory.Array // if not nil, the one concerned
	Numbers [2]int        // such as a range of elements
	Data    memory.Block  // if not zero, host memory that must be equal on all
}

// Run is the ranks' part in the runs of one executor. Every method that returns an error
// returns it on every rank.
type Run interface {
	// Begin starts a run of some steps, and says whether this rank has locked the arrays.
	Begin(steps int, locked bool)
	// Meet settles the ranks' proposals for the next round. A failure ends the run.
	Meet(proposal Round, failure error) (Round, error)
	// StartBatch follows the executor's Load, which may have failed, and RunBatch its Unroll.
	StartBatch(failure error) error
	RunBatch(ctx context.Context) error
	// Scattered reports whether other ranks have rows of an array that this one lacks.
	Scattered(a *memory.Array) bool
	// Collect gives every rank the whole of some arrays. The caller holds no lock on them.
	Collect(arrays []*memory.Array) error
	// EndFunc follows a function of the chain. All ranks stop, or none.
	EndFunc(c *chain.Call, err error) error
	EndRound(steps int)
	// End follows the last round.
	End(failure error) error
}

// Round is a rank's proposal for a round, or what the ranks settle on.
type Round struct {
	Steps int // 0 at the end of the run
	Left  int // steps of the run
	// Stepwise says to look for cancellation after every step.
	Stepwise bool
	// Refused says that the failure is a reason not to start at all.
	Refused bool
}

// Alone is the group of a process with no cluster.
type Alone struct{}

func (Alone) Rank() int                                   { return 0 }
func (Alone) Size() int                                   { return 1 }
func (Alone) Enter() error                                { return nil }
func (Alone) Leave()                                      {}
func (Alone) Agree(_ Act, failure error) error            { return failure }
func (Alone) Replicate(*memory.Store) error               { return nil }
func (Alone) NewRun(x *execute.Executor, pick Picker) Run { return &loneRun{x, pick} }
func (Alone) Close() error                                { return nil }

func (Alone) Owned(s *memory.Store) (int, rowset.Set) { return 0, rowset.Of(0, s.Len[0]) }
func (Alone) Deal(a *memory.Array) (int, rowset.Set)  { return 0, rowset.Of(0, a.Shape[0]) }

func (Alone) Stream(s *memory.Store, lo, hi int, f memory.RunFunc) error { return s.EachRun(lo, hi, f) }
func (Alone) Refuse(_ string, _ int, _ []*chain.Call, why error) error   { return why }

type loneRun struct {
	x    *execute.Executor
	pick Picker
}

func (*loneRun) Begin(int, bool)                            {}
func (*loneRun) Meet(r Round, failure error) (Round, error) { return r, failure }
func (r *loneRun) RunBatch(ctx context.Context) error       { return r.x.Run(ctx, r.x.Pieces) }
func (*loneRun) Scattered(*memory.Array) bool               { return false }
func (*loneRun) Collect([]*memory.Array) error              { return nil }
func (*loneRun) EndFunc(_ *chain.Call, err error) error     { return err }
func (*loneRun) End(failure error) error                    { return failure }
func (*loneRun) EndRound(int)                               {}

func (r *loneRun) StartBatch(failure error) error {
	o := handwrittenIn(r.x)
	if o == nil || failure != nil {
		return failure
	}
	return r.pick(o, variants.Data{Part: &o.Box})
}

// handwrittenIn returns the batch's hand-written call, which comes first, if it has one with any points.
func handwrittenIn(x *execute.Executor) *work.Op {
	if o := &x.Ops[x.Segment.From]; o.Hand != nil && o.Points > 0 {
		return o
	}
	return nil
}

var errReentered = errs.Invalid("on a cluster, a function that is given an array's elements cannot use the Runtime")
