package tuning

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/troika/troika/param"
)

const (
	sweepPasses = 2
	// A sweep along a list of numbers turns back at one that is hopeless times as slow as its best.
	hopeless = 1.5
	// The fastest finalists of a parameter's values are timed again, in finalTurns turns.
	finalists, finalTurns = 3, 4
)

// sweep returns the fastest pinned setting that it finds. It starts from the faster of those
// given, and tries the values of one parameter after another.
func (s *subject) sweep(starts ...param.Settings) param.Settings {
	best := s.fastest(starts)
	for range sweepPasses {
		before := best
		for _, p := range s.tuner().Params {
			best = s.sweepOne(best, p)
		}
		if maps.Equal(best, before) {
			break
		}
	}
	return best
}

func (s *subject) sweepOne(from param.Settings, p param.Info) param.Settings {
	type timing struct {
		setting param.Settings
		seconds float64
	}
	var timings []timing
	least, origin := math.Inf(1), slices.Index(p.Choices, from[p.Name])
	for _, step := range []int{1, -1} {
		for at := origin + min(step, 0); 0 <= at && at < len(p.Choices); at += step {
			setting := maps.Clone(from)
			setting[p.Name] = p.Choices[at]
			seconds := s.inTurns(1, setting)[0]
			timings, least = append(timings, timing{setting, seconds}), min(least, seconds)
			// One slow timing may be a disturbance.
			if seconds > hopeless*least && len(p.Choices) > 2*finalists && s.inTurns(1, setting)[0] > hopeless*least {
				break
			}
		}
	}
	slices.SortStableFunc(timings, func(a, b timing) int { return cmp.Compare(a.seconds, b.seconds) })
	settings := []param.Settings{from}
	for _, t := range timings[:min(len(timings), finalists)] {
		if maps.Equal(t.setting, from) {
			break
		}
		settings = append(settings, t.setting)
	}
	return s.fastest(settings)
}

func (s *subject) fastest(settings []param.Settings) param.Settings {
	if settings = slices.CompactFunc(settings, maps.Equal); len(settings) == 1 {
		return settings[0]
	}
	return settings[floats.MinIdx(s.inTurns(finalTurns, settings...))]
}
