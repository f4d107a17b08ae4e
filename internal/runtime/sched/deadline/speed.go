package deadline

import (
	"math"
	"slices"

	"github.com/troika/troika/internal/runtime/speed"
)

const (
	rampGrowth  = 4    // a worker's first chunks grow by this factor
	rampGain    = 1.15 // for as long as that raises throughput by this one
	drift       = 0.1  // a change of speed that outdates the plan
	maxFailures = 3    // failures in a row after which no plan counts on a worker
	maxChunk    = 1 << 60
)

// Speed is what is worth keeping of a worker's timings on one kind of job.
type Speed struct {
	Rate  float64 // tasks a second
	Grain float64 // seconds in the shortest chunk that hides the worker's fixed cost
}

// estimate follows one worker on one kind of job.
type estimate struct {
	Speed
	settled bool    // the ramp of growing chunks is over
	untried bool    // the speed comes from an earlier run, and may be far out
	probe   uint64  // size of the last chunk of the ramp
	spent   float64 // seconds on the ramp
	planned float64 // Rate when the plan was made

	pace           speed.Estimate // gives Rate after the ramp
	tasks, seconds float64        // in the chunks that it has yet to be told of

	refused   bool
	failures  int
	restUntil float64
	suspect   int // id of the job that all the failures were on, or 0
}

// observe takes in a chunk of n tasks that ran for the given seconds.
func (e *estimate) observe(n uint64, seconds, quantum float64) {
	// A coarse clock may show no time at all, which only says "fast".
	timed := seconds > 0
	if !timed {
		seconds = quantum * 1e-6
	}
	rate := float64(n) / seconds
	if e.settled {
		// Short chunks, as at a job's end, are mostly fixed cost. They count only together with others.
		e.untried, e.tasks, e.seconds = false, e.tasks+float64(n), e.seconds+seconds
		if e.seconds >= quantum || e.tasks >= quantum*e.Rate {
			e.pace.Observe(e.seconds, e.tasks)
			e.Rate, e.tasks, e.seconds = 1/e.pace.Pace(), 0, 0
		}
		return
	}
	if e.probe > 0 { // the first chunk may have been mostly a compile
		e.spent += seconds
	}
	if n < e.nextProbe() { // cut short by the end of its job
		e.setRate(max(e.Rate, rate))
		e.settled = e.spent > 8*quantum && e.Rate < rampGain*rate && n >= e.probe
		return
	}
	// Very short chunks are too noisy to show that growing has stopped paying.
	if rate < rampGain*e.Rate && seconds >= quantum/16 {
		e.settled = true
	} else if rate >= rampGain*e.Rate && e.probe > 0 && timed {
		e.Grain = seconds
	}
	e.setRate(rate)
	e.probe = n
}

func (e *estimate) setRate(rate float64) { e.Rate, e.pace = rate, speed.From(1/rate) }

func (e *estimate) nextProbe() uint64 { return min(max(1, e.probe*rampGrowth), maxChunk) }

// trusted reports whether the rate rests on more than a few tiny chunks.
func (e *estimate) trusted(quantum float64) bool { return e.settled || e.spent >= quantum }

// countSpeeds sets the speeds that a plan may count on. A worker not yet timed
// is taken to be as slow as the slowest that has been.
func (k *kind) countSpeeds(workers []*Worker) {
	slowest := math.Inf(1)
	for i := range k.estimates {
		if r := k.estimates[i].Rate; r > 0 {
			slowest = min(slowest, r)
		}
	}
	k.speeds = slices.Grow(k.speeds[:0], len(workers))[:len(workers)]
	k.tiers = slices.Grow(k.tiers[:0], len(workers))[:len(workers)]
	k.capacity, k.fastest, k.known = 0, 0, false
	for i, w := range workers {
		e := &k.estimates[i]
		e.planned = e.Rate
		rate := e.Rate
		switch {
		case e.refused || w.stalled || e.failures >= maxFailures:
			rate = 0
		case rate > 0:
			k.known = true
		case !math.IsInf(slowest, 1):
			rate = slowest
		}
		k.speeds[i], k.tiers[i] = rate, 0
		k.capacity += rate
		k.fastest = max(k.fastest, rate)
	}
}

// Speed returns what has been learned of w on a kind of job, if that is enough
// to keep.
func (p *Planner) Speed(w *Worker, kind string) (Speed, bool) {
	e := &p.kind(kind).estimates[w.index]
	return e.Speed, e.Rate > 0 && !e.refused && e.trusted(p.cfg.Quantum)
}

// SetSpeed starts w from a speed learned earlier. It ignores a rate that is not
// positive and finite.
func (p *Planner) SetSpeed(w *Worker, kind string, s Speed) {
	if s.Rate > 0 && !math.IsInf(s.Rate, 1) {
		p.kind(kind).estimates[w.index] = estimate{Speed: s, pace: speed.From(1 / s.Rate), settled: true, untried: true}
		p.stale = true
	}
}

// RefusedBy reports whether w has refused a kind of job.
func (p *Planner) RefusedBy(w *Worker, kind string) bool {
	return p.kind(kind).estimates[w.index].refused
}

// Refused reports whether there are workers and all have refused a kind of job.
func (p *Planner) Refused(kind string) bool {
	estimates := p.kind(kind).estimates
	return len(estimates) > 0 && !slices.ContainsFunc(estimates, func(e estimate) bool { return !e.refused })
}
