package hybrid

import (
	"context"
	"sync/atomic"

	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/runtime/run"
	"github.com/troika/troika/param"
)

// For runs chains of calls, and owns their split and their tuning. Loops of one name share what
// they learn and one entry in the report, so making a new one for each run costs little.
type For struct {
	rt    *Runtime
	loop  *run.Loop
	tuner atomic.Pointer[Tuner] // of the loop's own parameters
	hints run.Hints
}

// NewFor returns a loop with a name for reports and for stored tuning.
func NewFor(rt *Runtime, name string) *For {
	if rt == nil {
		return &For{}
	}
	return &For{rt: rt, loop: rt.engine().Parts().Loop(name)}
}

// Run is Repeat for one step.
func (f *For) Run(ctx context.Context, calls ...Call) error { return f.Repeat(ctx, 1, calls...) }

// Repeat has the effect of running the calls one by one, n times, and returns with nothing in flight.
//
// A chain that is refused changes nothing. Cancellation stops it between steps. That, a kernel
// fault and an error from a [Do] come as a [*StepError].
func (f *For) Repeat(ctx context.Context, n int, calls ...Call) error {
	if f.rt == nil {
		return invalid("the loop has no Runtime")
	}
	if meter := f.rt.engine().Meter(); meter != nil {
		return f.repeatMetered(ctx, meter, n, calls)
	}
	return f.repeat(ctx, n, calls)
}

// repeatMetered stands apart since a defer would slow every small run.
func (f *For) repeatMetered(ctx context.Context, meter *engine.Meter, n int, calls []Call) error {
	marker := meter.Marker(f.loop)
	marker.Begin()
	defer marker.End()
	return f.repeat(ctx, n, calls)
}

func (f *For) repeat(ctx context.Context, n int, calls []Call) error {
	if t := f.tuner.Load(); t != nil {
		return t.RunN(n, func() error { return f.loop.Repeat(ctx, n, inner(calls), &f.hints, nil) })
	}
	return f.loop.Repeat(ctx, n, inner(calls), &f.hints, nil)
}

// Tune gives the loop parameters of its own, and returns their tuner, which has the loop's name.
// Each later Run or Repeat is one iteration, whose work is its number of steps.
func (f *For) Tune(params ...param.Any) *Tuner {
	name := ""
	if f.loop != nil {
		name = f.loop.Record.Name
	}
	t := NewTuner(f.rt, name, params...)
	f.tuner.Store(t)
	return t
}
