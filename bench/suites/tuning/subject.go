package tuning

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/param"
)

const (
	sample       = 20 * time.Millisecond // the least that a timing lasts
	judgingTurns = 16
)

// A subject is a workload on a runtime of its own. Settings are compared by pinning them on
// that runtime, so that all run on the same pages of memory.
//
// It keeps its first error, and runs nothing after that.
type subject struct {
	ctx   context.Context
	rt    *hybrid.Runtime
	work  func() error
	setUp map[string]float64 // each tuner's seconds before the first run
	quick bool
	id    string // of the tuner that has been pinned
	err   error
}

// withSubject calls f with a workload on a runtime that has learned nothing.
func withSubject(b *harness.B, w rig.Workload, f func(*subject), options ...hybrid.Option) error {
	return b.WithFreshCache(func() error {
		rt, err := hybrid.Open(append(options, hybrid.WithDevices("cpu"))...)
		if err != nil {
			return err
		}
		defer rt.Close()
		s := &subject{ctx: b.Context(), rt: rt, quick: b.Quick, setUp: map[string]float64{}}
		if s.work, s.err = w(context.WithoutCancel(s.ctx), rt); s.err == nil {
			for _, t := range s.tuners() {
				s.setUp[t.ID] = t.Seconds
			}
			f(s)
		}
		return s.err
	})
}

// scaled shortens a time under -quick.
func (s *subject) scaled(length time.Duration) time.Duration {
	if s.quick {
		return length / 20
	}
	return length
}

// runFor makes runs for at least some time, and returns the mean seconds of one.
func (s *subject) runFor(length time.Duration) float64 {
	began, runs := time.Now(), 0
	for ; s.err == nil && (runs == 0 || time.Since(began) < length); runs++ {
		s.err = cmp.Or(s.work(), s.ctx.Err())
	}
	return time.Since(began).Seconds() / float64(max(runs, 1))
}

func (s *subject) tuners() (all []hybrid.TunerReport) {
	for _, loop := range s.rt.Report().Loops {
		all = append(all, loop.Tuning...)
	}
	return all
}

// tuner returns the report of the tuner under which the runs have spent most time.
func (s *subject) tuner() hybrid.TunerReport {
	all := s.tuners()
	if len(all) == 0 {
		s.err = cmp.Or(s.err, errors.New("no loop of the workload has a tuner"))
		return hybrid.TunerReport{}
	}
	return slices.MaxFunc(all, func(a, b hybrid.TunerReport) int {
		return cmp.Compare(a.Seconds-s.setUp[a.ID], b.Seconds-s.setUp[b.ID])
	})
}

// pin sets that tuner's parameters.
func (s *subject) pin(values param.Settings) {
	if s.id == "" {
		s.id = s.tuner().ID
	}
	steering := hybrid.Steering{Set: param.Settings{}}
	for name, value := range values {
		steering.Set[s.id+"."+name] = value
	}
	s.err = cmp.Or(s.err, s.rt.Steer(steering))
}

// inTurns times some settings in each of several turns, and returns the seconds of a run under each.
// That is the mean of the faster half of its timings, since the machine's other work only ever adds time.
func (s *subject) inTurns(turns int, settings ...param.Settings) (seconds []float64) {
	timings := make([][]float64, len(settings))
	for turn := range turns {
		for k := range settings {
			i := (k + turn) % len(settings)
			s.pin(settings[i])
			timings[i] = append(timings[i], s.runFor(s.scaled(sample)))
		}
	}
	for _, t := range timings {
		slices.Sort(t)
		seconds = append(seconds, stat.Mean(t[:(turns+1)/2], nil))
	}
	return seconds
}

// speedOver returns one setting's speed over another's.
func (s *subject) speedOver(setting, other param.Settings) float64 {
	if maps.Equal(setting, other) {
		return 1
	}
	seconds := s.inTurns(judgingTurns, setting, other)
	return seconds[1] / seconds[0]
}
