package profile

import (
	"cmp"
	"errors"

	"github.com/troika/troika/internal/runtime/ceiling"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/timeline"
)

const (
	// A recorder holds back up to holdSeconds for each call, and at most one part in holdPart of all its time.
	holdSeconds, holdPart = 100e-6, 512
	// A call that has not been timed is taken to need operationSeconds for each unit of its kernel's Cost.
	operationSeconds = 20e-12
	// A batch is divided by guesswork if such calls have more than guessedPart of it.
	guessedPart = 0.1
)

// Recorder times the runs of one executor. A run is Start, Plan unless it is tiny, and Stop.
type Recorder struct {
	watch stopwatch
	long  bool // the run is not known to be brief
	done  int  // of its steps, when the stopwatch was last read
	n     int  // its steps

	profiler  *Profiler
	loop      *Loop
	x         *execute.Executor
	rankShare func() float64 // nil with no cluster

	calls     []callTime // by op
	held      reading    // not yet published
	published float64    // seconds
	failed    bool       // the last reading to be published had an error

	record     *chainRecord
	version    int     // of the binding, when it was outlined
	unoutlined float64 // seconds since then
}

// callTime is a call's part of a step, when that was last timed.
type callTime struct {
	seconds float64
	guessed bool
}

// reading is some steps of one chain.
type reading struct {
	seconds, copying float64
	steps            int
	timedSteps       int // in rounds that were timed call by call
	onDevices        bool
}

// Init readies a recorder.
func (r *Recorder) Init(p *Profiler, l *Loop, x *execute.Executor, rankShare func() float64) {
	*r = Recorder{profiler: p, loop: l, x: x, rankShare: rankShare, calls: make([]callTime, len(x.Ops))}
}

// Start begins a run. One that is then refused needs no Stop.
func (r *Recorder) Start() {
	if r.watch.gap <= 0 && !r.x.Unprofiled {
		r.startWatch()
	}
}

func (r *Recorder) startWatch() {
	if r.watch.gap < 0 { // runs have been Unprofiled: they earn no timings, and none stands in for them
		r.watch.stopped, r.watch.skipped = 0, 0
	}
	r.watch.running, r.watch.began = true, timeline.Clock()
}

// Plan says that the run has done some of its n steps, and whether its kernels will be brief.
func (r *Recorder) Plan(done, n int, brief bool) {
	if r.done, r.n = done, n; brief || r.x.Unprofiled {
		return
	}
	r.long = true
	r.profiler.longRuns.Add(1)
	if !r.watch.running {
		r.startWatch()
	}
}

// Batch divides the seconds of a timed batch among its calls. Some of those went on copies.
func (r *Recorder) Batch(steps int, seconds, copying float64) {
	x := r.x
	if x.Unprofiled {
		return
	}
	ops, calls := x.BatchOps(), r.calls[x.Segment.From:x.Segment.To]
	kernels, total, guessed := 0, 0.0, 0.0
	for i := range ops {
		weight, measured := weigh(&ops[i])
		calls[i].seconds, total, kernels = weight, total+weight, kernels+min(ops[i].Points, 1)
		if !measured || x.Choice.OnDevices {
			guessed += weight
		}
	}
	scale := ratio(seconds, total*float64(steps))
	for i := range calls {
		calls[i] = callTime{calls[i].seconds * scale, kernels > 1 && guessed > guessedPart*total}
	}
	if x.Segment.To == len(x.Ops) {
		r.held.timedSteps += steps
	}
	r.held.copying += copying
	r.held.onDevices = r.held.onDevices || x.Choice.OnDevices
}

// weigh returns a call's time in a step on the host.
func weigh(o *work.Op) (seconds float64, measured bool) {
	if o.Points == 0 {
		return 0, true
	}
	elapsed := o.Elapsed.Pace() * float64(o.Points)
	return cmp.Or(elapsed, o.Seconds(), operationSeconds*o.Work()), elapsed > 0
}

// Copied counts seconds of copies outside batches.
func (r *Recorder) Copied(seconds float64) {
	if r.x.Choice.OnDevices {
		r.held.copying += seconds
	}
}

// Call calls the function that is the chain's ith call.
func (r *Recorder) Call(i int) error {
	f := r.x.Ops[i].Func
	if !r.x.Timings.Timed && r.x.Chain.Main != nil || r.x.Unprofiled {
		return f.Run()
	}
	began := timeline.Seconds()
	err := f.Run()
	r.calls[i].seconds = timeline.Seconds() - began
	if i == len(r.calls)-1 {
		r.held.timedSteps++
	}
	return err
}

// EndRound says that a round other than the last has brought the run to so many steps.
func (r *Recorder) EndRound(done int) {
	if r.long && (r.x.Timings.Timed || r.x.Chain.Main == nil) {
		r.read(done)
		r.publishIfDue(nil)
		r.measureCeilings()
	}
}

// Stop ends the run, after so many steps.
func (r *Recorder) Stop(done int, err error) {
	if r.watch.running || err != nil {
		r.stopWatch(done, err)
		return
	}
	r.watch.gap--
	r.watch.skipped += done - r.done
	r.done = 0
}

func (r *Recorder) stopWatch(done int, err error) {
	if !r.watch.running {
		r.startWatch()
	}
	seconds, steps := r.read(done)
	r.watch.stop(r.watch.began, seconds)
	if !r.long && steps > 0 {
		seconds, steps = r.watch.standIn(seconds, steps)
		r.held.seconds, r.held.steps = r.held.seconds+seconds, r.held.steps+steps
	}
	if _, begun := errors.AsType[*errs.StepError](err); !begun && !errors.Is(err, errs.ErrPanic) {
		err = nil // a refusal ends no work
	}
	r.publishIfDue(err)
	if r.long {
		r.measureCeilings()
		r.profiler.longRuns.Add(-1)
	}
	r.long, r.done = false, 0
}

// read takes in the time and the steps since the stopwatch was last read.
func (r *Recorder) read(done int) (seconds float64, steps int) {
	seconds, steps = r.watch.lap(timeline.Clock()), done-r.done
	r.held.seconds, r.held.steps, r.done = r.held.seconds+seconds, r.held.steps+steps, done
	return seconds, steps
}

func (r *Recorder) measureCeilings() {
	if wanted := &r.profiler.wanted; wanted.Load() && wanted.Swap(false) {
		ceiling.Measure(r.x.Pool.Cores())
		r.watch.began = timeline.Clock()
	}
}

func (r *Recorder) publishIfDue(err error) {
	if due := min(holdSeconds*float64(len(r.calls)), r.published/holdPart); r.held.seconds < due && err == nil && !r.failed {
		return
	}
	r.publish(err)
	r.published, r.held, r.failed = r.published+r.held.seconds, reading{}, err != nil
}

// divide returns how many of the held seconds go with each second of a kernel's and of a
// function's latest timing. In steps that were not timed a function may have taken any time at
// all, so it gets what the kernels do not explain.
func (r *Recorder) divide() (kernel, function float64) {
	var kernels, functions float64
	for i, c := range r.calls {
		if r.x.Ops[i].Func != nil {
			functions += c.seconds
		} else {
			kernels += c.seconds
		}
	}
	even, steps := ratio(r.held.seconds, kernels+functions), float64(r.held.steps)
	if functions == 0 || r.held.timedSteps >= r.held.steps || even <= steps {
		return even, even
	}
	return steps, (r.held.seconds - steps*kernels) / functions
}
