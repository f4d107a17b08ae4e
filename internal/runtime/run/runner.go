package run

import (
	"context"
	"errors"
	"weak"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/policy"
	"github.com/troika/troika/internal/runtime/profile"
	"github.com/troika/troika/internal/runtime/ranks"
	"github.com/troika/troika/internal/runtime/variants"
)

// runner carries out one run at a time of the chains of one plan, and keeps its buffers
// for the next.
type runner struct {
	loop    *Loop
	handle  *handle
	chain   *chain.Binding
	x       *execute.Executor
	tracker *policy.Tracker
	ranks   ranks.Run
	profile profile.Recorder

	locked  []memory.Use
	steps   int // that the round under way has run
	slices  wrappedSlices
	current []*chain.Call // what the calls stand for after a function
}

// errOtherPlan ends a runner's part in a run, when a function has made calls stand for
// others that need another plan.
var errOtherPlan = errors.New("the plan has changed")

// newRunner returns one that is busy.
func newRunner(l *Loop, key runnerKey) *runner {
	r := &runner{loop: l, chain: l.Plans.NewBinding(key.plan)}
	r.x = execute.New(l.Machine, r.chain, l.Record.Name)
	r.tracker, r.ranks = l.Record.Track(r.x, key.site), l.Ranks.NewRun(r.x, r.pick)
	r.profile.Init(&l.Profiler, &l.Record.Profile, r.x, l.Policy.RankShare)
	r.handle = &handle{loop: l, site: key.site, runner: weak.Make(r)}
	r.handle.busy.Store(true)
	return r
}

func (r *runner) release() { r.handle.busy.Store(false) }

func (r *runner) bind(calls []*chain.Call) error {
	if len(calls) > 0 && r.chain.Holds(calls) {
		return nil
	}
	change, err := r.chain.Bind(calls)
	if change.Arrays {
		r.x.Forget()
	}
	if err == nil {
		r.tracker.Rebound(change)
	}
	return err
}

// run does the steps that are left, and releases the runner. given is the chain as the user
// gave it, if some of its calls stand for others. If a function makes those need another
// plan, run returns them.
func (r *runner) run(p *progress, given []*chain.Call) (next []*chain.Call, err error) {
	returned := false
	defer func() {
		if !returned { // a function has panicked
			r.unlock()
			_ = r.handBackAll(p, nil)
			r.finish(p, errs.ErrPanic)
		}
	}()
	r.place(p.placement)
	refused, err := r.rounds(p, given)
	r.unlock()
	returned = true
	if err == nil && !r.chain.Wrapped {
		r.profile.Stop(p.done, nil)
		r.release()
		return nil, nil
	}
	defer func() { r.finish(p, err) }()
	if errors.Is(err, errOtherPlan) {
		next, r.current, err = r.current, nil, nil
	}
	if err := r.conclude(p, refused, err); err != nil {
		return nil, err
	}
	return next, nil
}

// conclude hands wrapped slices back, and returns the run's error as its caller should see it.
func (r *runner) conclude(p *progress, refused bool, err error) error {
	if refused && p.done == 0 && p.resume == 0 && !errors.As(err, new(lockError)) {
		return r.loop.refusal(err)
	}
	if errors.Is(err, errs.Stop) {
		err = nil
	}
	handBack := r.chain.Wrapped && !refused
	if handBack {
		if lost := r.ranks.Collect(r.wrappedArrays()); err == nil {
			err = lost
		}
	}
	if err != nil {
		err = r.loop.stopped(p, err)
	}
	if handBack {
		return r.handBackAll(p, err)
	}
	return err
}

// lockError is a failure to lock the arrays.
type lockError struct{ error }

func (e lockError) Unwrap() error { return e.error }

// rounds runs until the steps are done or there is an error, and reports whether that is a refusal.
func (r *runner) rounds(p *progress, given []*chain.Call) (refused bool, err error) {
	failure := r.lock(p.cancellable(), 0, 0)
	if failure == nil && r.isTiny(p) {
		return false, r.runTiny(p)
	}
	r.profile.Plan(p.done, p.n, r.tracker.IsBrief(p.n-p.done))
	r.ranks.Begin(p.n, failure == nil)
	if failure == nil && p.resume == 0 {
		failure = r.x.CheckPoison(p.n)
	}
	for refused = failure != nil; ; refused = false {
		proposal := ranks.Round{Left: p.n - p.done, Refused: refused}
		if failure == nil && proposal.Left > 0 && len(r.chain.Ops) > 0 {
			failure = r.propose(p, &proposal)
		}
		round, err := r.ranks.Meet(proposal, failure)
		if err != nil || round.Steps == 0 {
			return round.Refused, err
		}
		if err := r.round(p, round, given); err != nil {
			return false, err
		}
		if failure = r.endRound(p); p.done == p.n {
			return false, r.ranks.End(failure)
		}
		r.profile.EndRound(p.done)
	}
}

// cancellable returns the context that may end a wait: cancellation takes effect only between steps.
func (p *progress) cancellable() context.Context {
	if p.resume > 0 {
		return context.Background()
	}
	return p.ctx
}

func (r *runner) propose(p *progress, proposal *ranks.Round) error {
	ctx := p.cancellable()
	if err := ctx.Err(); err != nil {
		return err
	}
	round, err := r.tracker.Begin(ctx, proposal.Left, p.n)
	proposal.Steps, proposal.Stepwise = round.Steps, round.Stepwise
	return err
}

// round runs the steps of a round, or fewer if it is cancelled.
func (r *runner) round(p *progress, round ranks.Round, given []*chain.Call) error {
	batch := round.Steps
	if round.Stepwise {
		batch = 1
	}
	for r.steps < round.Steps && (r.steps == 0 || p.ctx.Err() == nil) {
		if batch > 1 { // stop short of a step that will be refused
			sound, _ := r.chain.Foresee(0, min(batch, round.Steps-r.steps))
			batch = max(sound, 1)
		}
		if err := r.segments(p, batch, given); err != nil {
			if errors.Is(err, errs.Stop) {
				r.steps++ // the report counts the step that was cut short
			}
			return err
		}
		r.steps, p.done, p.resume = r.steps+batch, p.done+batch, 0
	}
	return nil
}

// segments runs one step or, if the chain is cyclic, several.
func (r *runner) segments(p *progress, steps int, given []*chain.Call) (err error) {
	for i := 0; i < len(r.chain.Segments) && err == nil; i++ {
		switch s := &r.chain.Segments[i]; {
		case s.From < p.resume:
		case r.chain.Ops[s.From].Func != nil:
			err = r.function(p, s, given)
		default:
			err = r.batch(p, s, steps)
		}
	}
	return err
}

// batch runs a segment some number of times.
func (r *runner) batch(p *progress, s *chain.Segment, steps int) error {
	x := r.x
	if err := r.ranks.StartBatch(x.Load(s, steps)); err != nil {
		return err
	}
	if r.chain.Wrapped {
		r.slices.note(r.chain, s.Slots)
	}
	x.Unroll()
	ctx := p.ctx
	if s.From > 0 { // the step has begun
		ctx = context.Background()
	}
	began, copying := x.Timings.Now(), x.Timings.Copying
	err := r.ranks.RunBatch(ctx)
	if x.Timings.Timed {
		seconds := x.Timings.Now() - began
		x.Timings.Wall += seconds
		r.profile.Batch(steps, seconds, x.Timings.Copying-copying)
	}
	return x.Finish(err)
}

func (r *runner) pick(o *work.Op, data variants.Data) error {
	return r.loop.Variants.Pick(r.x, o, data, r.tracker)
}

// endRound passes a round's timings on. Its error is this rank's alone.
func (r *runner) endRound(p *progress) error {
	if p.done == p.n && r.chain.Wrapped && r.x.Choice.OnDevices {
		r.gatherWrapped()
	}
	steps := r.steps
	r.steps = 0
	r.ranks.EndRound(steps)
	r.reportTask(p.placement)
	return r.tracker.End(steps)
}

// finish ends any round that is under way, and releases the runner. err is the run's.
func (r *runner) finish(p *progress, err error) {
	if drops := r.x.Timings.Drops; p.placement != nil && len(drops) > 0 {
		p.placement.Dropped = drops[0].Cause
	}
	r.tracker.Abandon(r.steps)
	r.steps = 0
	r.profile.Stop(p.done, err)
	r.release()
}

// lock takes the arrays of a stretch of the chain, which goes on from a call. After an error it holds none.
func (r *runner) lock(ctx context.Context, stretch, call int) error {
	uses := r.chain.Locks(stretch)
	if culprit, err := memory.Lock(ctx, uses); culprit != nil {
		return lockError{r.chain.Blame(culprit, err)}
	} else if err != nil {
		return lockError{err}
	}
	if r.loop.Memory.Closed() {
		memory.Unlock(uses)
		return lockError{errs.ErrRuntimeClosed}
	}
	if err := r.chain.ClaimTemps(uses, call); err != nil {
		memory.Unlock(uses)
		return lockError{err}
	}
	r.locked = uses
	return nil
}

func (r *runner) unlock() {
	memory.Unlock(r.locked)
	r.locked = nil
}
