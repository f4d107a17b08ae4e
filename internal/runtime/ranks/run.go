package ranks

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/execute/split"
	"github.com/troika/troika/internal/runtime/memory"
)

const (
	// maxStages bounds a round that is lengthened to spare meetings.
	maxStages = 1024
	// defaultDepth is the steps between exchanges that a rank asks for if its own tiles and
	// devices have no depth to suggest.
	defaultDepth = 32
)

// A rank's proposal for a round has these words. Rank 0 adds any new shares.
const (
	wordRefuses = iota
	wordSteps
	wordStepwise // it must look for cancellation after every step
	wordDepth
	wordUnsettled
	proposalWords
)

// run is the Run of a cluster. Each rank tunes itself, but whatever decides which messages
// are sent is agreed before each round. Nothing that a run keeps for the next may decide
// that, since another rank's may have been collected meanwhile.
type run struct {
	*Cluster
	x       *execute.Executor
	pick    Picker
	split   split.Splitter // whose sites are the ranks
	groups  groupCache
	subject subject // of the run under way

	idle        bool    // this rank had no points in the last round
	stepSeconds float64 // in that round, waits included
	busySeconds float64 // and without them
	points      int     // in a step of that round, on all ranks

	// Seconds in this round: this rank's own, and each rank's at the last meeting.
	busy, waiting float64
	timings       []timing
}

func (c *Cluster) NewRun(x *execute.Executor, pick Picker) Run {
	r := &run{Cluster: c, x: x, pick: pick}
	r.split.Chain, r.split.Extent = x.Chain, extent
	return r
}

func describeRun(loop string, steps int, calls []*chain.Call) subject {
	s := subject{format: "%d steps of %d calls in loop %q", args: []any{steps, len(calls), loop}}
	s.addBytes([]byte(loop))
	s.add(steps, len(calls))
	for _, c := range calls {
		s.addCall(c)
	}
	return s
}

func (c *Cluster) Refuse(loop string, steps int, calls []*chain.Call, why error) error {
	words := make([]uint64, proposalWords)
	words[wordRefuses] = 1
	_, err := c.meet(describeRun(loop, steps, calls), words, why)
	return err
}

func (r *run) Begin(steps int, locked bool) {
	b := r.x.Chain
	b.ForgetLoads()
	clear(r.split.Stores)
	calls := make([]*chain.Call, len(b.Ops))
	for i := range b.Ops {
		calls[i] = b.Ops[i].Call
	}
	r.subject = describeRun(r.x.Loop, steps, calls)
	for _, a := range b.Arrays {
		if locked && a.Home != nil && a.Store().Spread.Everywhere() && !a.Store().Resident() {
			r.subject.addContents(&a.Store().Block, a.Elem)
		}
	}
}

func (r *run) Meet(proposal Round, failure error) (Round, error) {
	words := make([]uint64, proposalWords)
	if proposal.Refused {
		words[wordRefuses] = 1
	} else if failure == nil && proposal.Steps > 0 {
		words = r.propose(words, proposal)
	}
	all, err := r.meet(r.subject, words, failure)
	if err != nil {
		return Round{Refused: all == nil || most(all, wordRefuses) > 0}, err
	}

	r.split.Depth, r.busy, r.waiting, r.timings = most(all, wordDepth), 0, 0, r.timings[:0]
	if words := all[0][proposalWords:]; len(words) > 0 {
		shares := make([]float64, r.size)
		for rank := range shares {
			shares[rank] = math.Float64frombits(words[rank])
		}
		r.SetShares(shares)
		r.x.Log.Debug("ranks' shares changed", "loop", r.x.Loop, "shares", slices.Clone(shares))
	}
	if most(all, wordUnsettled) > 0 { // tuners wait while the balancer is measuring
		r.x.Choice.Settled, r.x.Choice.Trying = false, false
	}
	steps := min(most(all, wordSteps), proposal.Left)
	if most(all, wordStepwise) > 0 { // a rank hears of another's cancellation only here
		steps = min(steps, 1)
	}
	return Round{Steps: steps, Left: proposal.Left}, nil
}

func (r *run) End(failure error) error {
	_, err := r.Meet(Round{}, failure)
	return err
}

func most(all [][]uint64, word int) int {
	n := uint64(0)
	for _, words := range all {
		n = max(n, words[word])
	}
	return int(n)
}

// propose says what this rank would like.
func (r *run) propose(words []uint64, round Round) []uint64 {
	b, c, steps := r.x.Chain, &r.x.Choice, round.Steps
	if b.Main == nil {
		words[wordSteps] = uint64(steps)
		return words
	}
	if r.idle { // its steps take no time, so it would ask for any number
		steps = 1
	}
	if round.Stepwise {
		words[wordStepwise] = 1
	}
	depth := c.Host.Depth
	if depth == 0 || c.OnDevices {
		depth = defaultDepth
	}
	if b.Cyclic && r.stepSeconds > 0 && b.Points == r.points {
		steps = max(steps, int(min(r.latency.roundSeconds()/r.stepSeconds, float64(maxStages/len(b.Ops)))))
		if !r.idle {
			depth = r.latency.deepen(depth, r.busySeconds)
		}
	}
	words[wordSteps], words[wordDepth] = uint64(steps), uint64(depth)
	if r.self == 0 {
		shares, settled := r.leaders.ask(r.x, r.shares, round.Left)
		if !settled {
			words[wordUnsettled] = 1
		}
		for _, share := range shares {
			words = append(words, math.Float64bits(share))
		}
	}
	return words
}

func (r *run) EndRound(steps int) {
	if r.x.Chain.Main == nil || len(r.timings) == 0 {
		return
	}
	r.idle, r.stepSeconds = r.x.Timings.Points() == 0, (r.busy+r.waiting)/float64(steps)
	r.points, r.busySeconds = r.x.Chain.Points, r.busy/float64(steps)
	r.note(func(report *Report) { report.Busy, report.Waiting = report.Busy+r.busy, report.Waiting+r.waiting })
	if r.self == 0 {
		r.leaders.tell(r.x, r.timings, steps)
	}
}

func (r *run) Scattered(a *memory.Array) bool {
	uses := []memory.Use{{Array: a}}
	if _, err := memory.Lock(context.Background(), uses); err != nil {
		return false
	}
	defer memory.Unlock(uses)
	return !a.Store().Spread.Everywhere()
}

func (r *run) Collect(arrays []*memory.Array) (err error) {
	if r.broken != nil {
		return nil // that has been reported
	}
	for _, a := range arrays {
		uses := []memory.Use{{Array: a, Write: true}}
		if _, closed := memory.Lock(context.Background(), uses); closed == nil {
			err = errors.Join(err, r.Replicate(a.Store()))
			memory.Unlock(uses)
		}
	}
	_, err = r.meet(named("the gathering of wrapped slices or of the arrays of a Func"), nil, err)
	return err
}

func (r *run) EndFunc(c *chain.Call, err error) error {
	var edits digest
	for _, slot := range r.x.Chain.WrappedFor(c) {
		a := r.x.Chain.Arrays[slot]
		if _, writes := c.Touches(a); writes && !a.Away() && a.Home.Spread.Everywhere() {
			edits.addContents(&a.Home.Block, a.Elem)
		}
	}
	outcome := named("a Do that returned nil")
	stopped := errors.Is(err, errs.Stop)
	if stopped {
		outcome, err = named("a Do that returned Stop"), nil
	}
	outcome.add(int(edits))

	// An error on one rank is no mismatch, so the outcomes are compared only if there is none.
	end := subject{digest: endOfFunc, format: "the end of a Do in loop %q", args: []any{r.x.Loop}}
	all, err := r.meet(end, []uint64{uint64(outcome.digest)}, err)
	if err == nil && slices.ContainsFunc(all, func(theirs []uint64) bool { return theirs[0] != all[0][0] }) {
		_, err = r.meet(outcome, nil, nil)
	}
	if err == nil && stopped {
		return errs.Stop
	}
	return err
}
