package cflags

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"time"

	"github.com/troika/troika/internal/ctools/unity"
)

// A Result is the outcome of a search, confirmed by runs that played no part in choosing it.
type Result struct {
	Progress
	Resumed int  // evaluations that came from the store
	Minimal bool // the budget lasted until every flag had been put to the test

	// Gained says that the winner is really faster than -O2. If not, the rest describes the -O2 build.
	Gained          bool
	Flags           []string
	Unity, Profiled bool
	Separate        []unity.Source // the files that a unity build leaves apart
	Profdata        string         // the tool that indexes the profile, with clang
	Program         []byte

	Clock     Clock
	Rounds    int
	Seconds   float64
	Baselines []Baseline // -O2, and then -O3 -march=native -flto as far as the options allow it
}

// A Baseline is a build that the winner was timed beside.
type Baseline struct {
	Name    string
	Problem string // why it has no time
	Seconds float64
	// Speedup is its time over the winner's, give or take Margin.
	Speedup, Margin float64
}

// A finalist is a build in the last rounds of timing.
type finalist struct {
	config
	binary *binary
	times  []float64
	err    error
}

// conclude times the winner beside the baselines, and reports whichever build deserves it.
func (l *lab) conclude(ctx context.Context, r *Result, winner, rival config) error {
	base := &finalist{config: config{}}
	field := []*finalist{base}
	enter := func(c config) *finalist {
		for _, f := range field {
			if maps.Equal(f.config, c) {
				return f
			}
		}
		field = append(field, &finalist{config: c})
		return field[len(field)-1]
	}
	expert, chosen := enter(rival), enter(winner)
	if err := l.race(ctx, field); err != nil {
		return err
	}
	if chosen.err != nil {
		l.runner.Warn(fmt.Sprintf("The winner, %v, is dropped: when it was timed again it %v.", winner, chosen.err))
		chosen = base
	}
	if expert.err == nil && compare(expert.times, chosen.times).below(improvement) {
		chosen = expert
	}
	if r.Gained = compare(chosen.times, base.times).below(realGain); !r.Gained {
		chosen = base
	}

	r.Flags, r.Unity, r.Profiled = chosen.flags(), chosen.config[merged] != "", chosen.config[profiled] != ""
	if r.Unity {
		units, err := l.builder.merge(ctx, chosen.config)
		if err != nil {
			return err
		}
		r.Separate = units[1:]
	}
	if r.Profiled && l.builder.clang {
		r.Profdata = l.builder.profdata(ctx)
	}
	r.Rounds, r.Seconds = len(chosen.times), median(chosen.times)
	for _, f := range []*finalist{base, expert} {
		b := Baseline{Name: f.String()}
		if f.err != nil {
			b.Problem = f.err.Error()
		} else {
			e := compare(f.times, chosen.times)
			b.Seconds, b.Speedup, b.Margin = median(f.times), e.ratio(), e.ratio()*math.Expm1(margin*e.spread)
		}
		r.Baselines = append(r.Baselines, b)
	}
	var err error
	r.Program, err = os.ReadFile(chosen.binary.path)
	return err
}

// race builds the finalists and runs them in turn. One that fails drops out, unless it is the first.
func (l *lab) race(ctx context.Context, field []*finalist) error {
	const minRounds, maxRounds, enough = 11, 61, 3 * time.Second
	fatal := func(f *finalist) error {
		var rejected *failure
		if f != field[0] && errors.As(f.err, &rejected) {
			return nil
		}
		return championError(ctx, f.config, f.err)
	}
	for _, f := range field {
		f.binary, f.err = l.binary(ctx, f.config)
		if f.err == nil && f != field[0] {
			f.err = l.runner.vet(ctx, f.binary)
		}
		if err := fatal(f); err != nil {
			return err
		}
	}
	var spent float64
	for round := 0; round < minRounds || round < maxRounds && spent < enough.Seconds(); round++ {
		for i := range field {
			f := field[(i+round)%len(field)]
			if f.err != nil {
				continue
			}
			var t float64
			t, f.err = l.runner.timeTrusted(ctx, f.binary)
			if err := fatal(f); err != nil {
				return err
			}
			f.times, spent = append(f.times, t), spent+t
		}
	}
	return nil
}
