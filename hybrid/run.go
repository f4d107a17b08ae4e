package hybrid

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"unsafe"
	"weak"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/reduce"
)

// runner carries out one run at a time, and keeps its buffers for the next.
//
// A run is a series of rounds, each under one choice of split and tuning. A
// round is one step or, for a cyclic chain, several. Its segments are unrolled
// into batches of stages, which go to the host or are split among devices.
type runner struct {
	rt    *Runtime
	loop  *loop
	plans []weak.Pointer[plan] // earlier ones, oldest first
	post  *post                // if it runs tasks

	given  []Call // the chain, if some of its calls stand for others
	resume int    // the call at which the step goes on under a new plan

	plan   *plan
	locked bool
	stages []*stage
	pieces []piece
	host   host
	split  splitter
	sample sample

	together *together // on a cluster
}

// stage is one call at one step, with the stores that its arrays have then.
type stage struct {
	*op
	stores []*store
	ids    []int
	views  []abi.View
	frame  abi.Frame
	live   bool // its results are wanted
}

// piece is a stage over part of its box.
type piece struct {
	*stage
	part footprint.Box
}

func (r *runner) repeat(ctx context.Context, n int, calls []Call) (err error) {
	if r.given, r.resume = nil, 0; slices.ContainsFunc(calls, Call.varies) {
		r.given = slices.Clone(calls)
		calls = r.rt.current(calls)
	}
	if r.rt.ranks != nil {
		return r.repeatOnRanks(ctx, n, calls)
	}
	if n < 0 {
		return r.refusal(invalid("the number of steps is %d", n))
	}
	if r.plan, err = r.planFor(calls); err != nil {
		return r.refusal(err)
	}
	if err := r.lock(ctx); err != nil {
		return r.stopped(ctx, err, 0, n)
	}
	done := 0
	defer r.finish(&err, &done, n) // also when a Do panics
	if n == 0 || len(calls) == 0 {
		return nil
	}
	if _, err := r.plan.checkPoison(r.plan.ops, n); err != nil {
		return r.refusal(err)
	}
	for done < n {
		steps, err := 0, ctx.Err()
		if r.resume > 0 {
			steps, err = r.round(context.WithoutCancel(ctx), n-done, n)
		} else if err == nil {
			steps, err = r.round(ctx, n-done, n)
		}
		if done += steps; errors.Is(err, Stop) {
			return nil
		} else if err != nil {
			return r.stopped(ctx, err, done, n)
		}
	}
	return nil
}

func (r *runner) refusal(err error) error { return fmt.Errorf("hybrid: loop %q: %w", r.loop.name, err) }

func (r *runner) stopped(ctx context.Context, err error, done, n int) error {
	if cause := context.Cause(ctx); cause != nil && errors.Is(err, ctx.Err()) && !errors.Is(err, cause) {
		err = fmt.Errorf("%w: %w", err, cause)
	}
	return &StepError{Loop: r.loop.name, Steps: done, Of: n, Err: err}
}

// finish releases the arrays and hands borrowed memory back. The owner of a slice
// reads it without asking, so the run's error must say if its contents are lost.
func (r *runner) finish(err *error, done *int, n int) {
	p := r.plan
	r.abandonRound()
	r.unlock()
	for i := 0; i < len(p.arrays) && p.wrapped; i++ {
		if lost := p.arrays[i].handBack(); lost != nil && !tellsOfPoison(*err) {
			if lost = fmt.Errorf("a wrapped %w", lost); *err != nil {
				lost = fmt.Errorf("%w; and %w", errors.Unwrap(*err), lost)
			}
			*err = &StepError{Loop: r.loop.name, Steps: *done, Of: n, Err: lost}
		}
	}
}

// round runs the next of the steps that are left, and returns how many finished.
func (r *runner) round(ctx context.Context, left, n int) (int, error) {
	p := r.plan
	steps, err := r.beginRound(ctx, left, n)
	if err != nil {
		return 0, err
	}
	for _, segment := range p.segments {
		if segment[0].index < r.resume {
			continue
		}
		if f := segment[0].do; f != nil {
			if err = r.pause(ctx, f); err == nil && r.outdated() {
				return 0, r.replan(ctx, segment[0].index+1)
			}
		} else {
			err = r.batch(segment, steps)
		}
		if err != nil {
			if errors.Is(err, Stop) {
				r.loop.count(1, r.sample.wall)
			}
			return 0, err
		}
	}
	r.resume = 0
	return steps, r.endRound(steps, steps == left)
}

func (c Call) varies() bool { return c.c != nil && c.c.current != nil }

// current returns the calls that stand for those given at this moment.
func (rt *Runtime) current(given []Call) []Call {
	calls := slices.Clone(given)
	for i, c := range calls {
		if c.varies() {
			calls[i].c = c.c.current(rt)
		}
	}
	return calls
}

// outdated reports whether a Do has changed what some call stands for.
func (r *runner) outdated() bool {
	for i, c := range r.given {
		if c.varies() && c.c.current(r.rt) != r.plan.ops[i].call {
			return true
		}
	}
	return false
}

// replan has the step go on, at one of its calls, under a new plan.
func (r *runner) replan(ctx context.Context, at int) error {
	r.abandonRound()
	r.unlock()
	p, err := r.planFor(r.rt.current(r.given))
	if err != nil {
		return err
	}
	r.plan, r.resume = p, at
	return r.lock(context.WithoutCancel(ctx))
}

// pause runs a Do with the arrays unlocked.
func (r *runner) pause(ctx context.Context, f func() error) error {
	r.unlock()
	err := f()
	// Cancellation waits for the end of the step.
	if relock := r.lock(context.WithoutCancel(ctx)); relock != nil && (err == nil || errors.Is(err, Stop)) {
		return relock
	}
	return err
}

// batch runs a segment some number of times.
func (r *runner) batch(ops []op, steps int) error {
	p := r.plan
	for i := range ops {
		if o := &ops[i]; o.kernel != nil && len(o.pointers) > 0 {
			if err := p.start(o); err != nil {
				return err
			}
			o.total.Reset(o.kernel.Results, o.info.ordered)
		}
	}
	filled, err := p.checkPoison(ops, steps)
	if err == nil && ops[0].hand != nil && ops[0].points > 0 {
		err = r.pickVariants(&ops[0])
	}
	if err != nil {
		return err
	}
	for _, s := range filled {
		s.renew()
	}
	r.unroll(ops, steps)

	began := r.sample.now()
	if r.together != nil {
		err = r.batchOnRanks(ops)
	} else {
		err = r.onSites()
	}
	r.sample.wall += r.sample.now() - began
	if len(ops[0].bins) > 0 {
		err = r.settleBins(&ops[0], err)
	}
	if err != nil {
		for _, s := range filled {
			s.spoil(err)
		}
		return r.fail(ops, steps, err)
	}
	for i := range ops {
		if o := &ops[i]; o.kernel != nil && len(o.kernel.Results) > 0 {
			for j, word := range o.total.Total()[:len(o.kernel.Results)] {
				reduce.Store(o.pointers[len(o.kernel.Pointers)+j], o.kernel.Results[j], word)
			}
		}
	}
	return nil
}

// unroll lists the stages of a batch in r.pieces, and makes its swaps. Results
// count only at the last step, since nothing in a batch reads them.
func (r *runner) unroll(ops []op, steps int) {
	p := r.plan
	r.pieces = r.pieces[:0]
	for step := range steps {
		for i := range ops {
			o := &ops[i]
			if o.kernel == nil {
				p.swap(o)
			} else if o.points > 0 {
				s := r.nextStage(o)
				update(&s.live, step == steps-1 && len(o.kernel.Results) > 0)
				r.pieces = slices.Grow(r.pieces, 1)[:len(r.pieces)+1]
				update(&r.pieces[len(r.pieces)-1], piece{s, o.box})
			}
		}
	}
}

// update stores a value only if it is new, so that other cores keep the line in
// their caches from one short run to the next.
func update[T comparable](p *T, value T) {
	if *p != value {
		*p = value
	}
}

func (p *plan) swap(o *op) {
	x, y := &p.arrays[o.slots[0]], &p.arrays[o.slots[1]]
	swapStores(x.array, y.array)
	x.id, y.id = y.id, x.id
}

func (r *runner) nextStage(o *op) *stage {
	if len(r.stages) == len(r.pieces) {
		r.stages = append(r.stages, &stage{})
	}
	s := r.stages[len(r.pieces)]
	if n := len(o.slots); s.op != o {
		if cap(s.views) < n {
			s.stores, s.ids, s.views = make([]*store, n), make([]int, n), make([]abi.View, n)
		}
		s.op, s.stores, s.ids, s.views = o, s.stores[:n], s.ids[:n], s.views[:n]
		s.frame = abi.Frame{Views: unsafe.SliceData(s.views), Scalars: unsafe.Pointer(unsafe.SliceData(o.loaded))}
	}
	for i, slot := range o.slots {
		u := &r.plan.arrays[slot]
		if update(&s.ids[i], u.id); s.stores[i] != u.store {
			s.stores[i], s.views[i] = u.store, u.store.view()
		}
	}
	return s
}

// onSites runs r.pieces on the host, the accelerators or both.
func (r *runner) onSites() error {
	if r.plan.choice.onDevices {
		return r.split.run(r)
	}
	return r.hostOnly()
}

// hostOnly runs the batch on the host, after fetching any rows that earlier
// runs left on accelerators.
func (r *runner) hostOnly() error {
	if r.plan.resident() {
		return r.split.recall(r)
	}
	points, rows := 0, 0
	for i := range r.pieces {
		p := &r.pieces[i]
		points, rows = points+p.part.Points(), rows+p.part.Hi[0]-p.part.Lo[0]
	}
	r.account(0, points, rows, 0)
	if r.rt.timelines.Load() != nil {
		return r.tracedHost(r.pieces, 0)
	}
	return r.host.run(r, r.pieces, 0)
}
