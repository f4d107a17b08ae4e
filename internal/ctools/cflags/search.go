package cflags

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/troika/troika/optimize"
)

// A trial is one evaluated config.
type trial struct {
	Config config
	Moves  []move  `json:",omitempty"` // how it differed from the champion, if it was a screening trial
	Digest string  `json:",omitempty"`
	Fault  Fault   `json:",omitempty"`
	Ratio  float64 // its time over the champion's; 0 if it failed
	Score  float64 // its time over the -O2 build's, through the chain of champions
	Repeat bool    `json:",omitempty"` // an earlier trial had the same binary
}

// history is all that a search needs to resume.
type history struct {
	Trials   []trial // the first is the -O2 build
	Champion int
}

// A bench builds and times configs.
type bench interface {
	// build returns a digest of c's binary.
	build(ctx context.Context, c config) (string, error)
	// duel times c, which has just been built, against the champion.
	duel(ctx context.Context, c, champion config, over rule) (estimate, int, error)
}

type search struct {
	history
	bench  bench
	knobs  []knob
	seed   uint64
	limit  int    // evaluations allowed up to the end of this phase
	notify func() // called after each
}

var errSpent = errors.New("the phase's evaluations are spent")

func (s *search) evaluations() int { return len(s.Trials) - 1 }
func (s *search) best() trial      { return s.Trials[s.Champion] }

func (s *search) known(c config) int {
	return slices.IndexFunc(s.Trials, func(t trial) bool { return maps.Equal(t.Config, c) })
}

// try evaluates c, unless that has been done. A winner becomes the champion, except while reducing.
func (s *search) try(ctx context.Context, c config, moves []move, reducing bool) (trial, error) {
	if i := s.known(c); i >= 0 {
		return s.Trials[i], nil
	}
	if s.evaluations() >= s.limit {
		return trial{}, errSpent
	}
	t, champion, wins := trial{Config: c, Moves: moves}, s.best(), false
	var err error
	if t.Digest, err = s.bench.build(ctx, c); err == nil {
		if i := slices.IndexFunc(s.Trials, func(old trial) bool { return old.Digest == t.Digest }); i >= 0 {
			t.Fault, t.Score, t.Repeat = s.Trials[i].Fault, s.Trials[i].Score, true
			t.Ratio = t.Score / champion.Score
		} else {
			t.Ratio, wins, err = s.measure(ctx, c, reducing)
			t.Score = t.Ratio * champion.Score
		}
	}
	var rejected *failure
	if errors.As(err, &rejected) {
		t.Fault = rejected.fault
	} else if err != nil {
		return trial{}, err
	}
	if s.Trials = append(s.Trials, t); wins {
		s.Champion = len(s.Trials) - 1
	}
	s.notify()
	return t, nil
}

// measure returns c's time over the champion's, and whether c takes its place.
func (s *search) measure(ctx context.Context, c config, reducing bool) (ratio float64, wins bool, err error) {
	// Of hundreds of challengers some win by luck, and by more than they deserve. So a
	// winner must win again, and only the second duel gives its time.
	rules := []rule{challenge, rematch}
	if reducing {
		rules = []rule{equivalence}
	}
	for _, over := range rules {
		e, pairs, err := s.bench.duel(ctx, c, s.best().Config, over)
		if err != nil {
			return 0, false, err
		}
		if ratio = e.ratio(); reducing || pairs < minPairs || !e.below(improvement) {
			return ratio, false, nil
		}
	}
	return ratio, true, nil
}

// rival returns the build that an expert would try first, as far as the knobs allow it.
func rival(knobs []knob) config {
	c := config{}
	for _, k := range knobs {
		if k.name == level || k.name == arch || k.name == lto {
			c[k.name] = k.values[0]
		}
	}
	return c
}

// run spends the budget and returns the reduced winner, and whether the reduction was finished.
func (s *search) run(ctx context.Context, budget int) (winner config, minimal bool, err error) {
	explore := budget - min(max(budget/8, min(5, budget/3)), 40)
	for _, phase := range []struct {
		limit int
		run   func(context.Context) error
	}{
		{explore, s.sweepMajors},
		{explore / 5, s.modelMajors},
		{explore * 85 / 100, s.screen},
		{explore * 96 / 100, s.combine},
		{explore, s.sweepMajors},
		{explore, s.screen},
	} {
		s.limit = phase.limit
		if err := phase.run(ctx); err != nil && !errors.Is(err, errSpent) {
			return nil, false, err
		}
	}
	s.limit = budget
	return s.reduce(ctx)
}

// sweepMajors starts from the rival build and changes one major knob at a time.
func (s *search) sweepMajors(ctx context.Context) error {
	start := rival(s.knobs)
	t, err := s.try(ctx, start, nil, false)
	if err == nil && t.Fault == Differed && slices.ContainsFunc(s.knobs, func(k knob) bool { return k.name == contract }) {
		// The usual cause is that the native CPU has fused multiply-adds, which round differently.
		start = start.with(move{contract, "-ffp-contract=off"})
		t, err = s.try(ctx, start, nil, false)
	}
	if err != nil {
		return err
	}
	// Every knob's first alternative goes before any knob's second, for the sake of small budgets.
	for turn := range 4 {
		for _, k := range s.knobs {
			from := s.best().Config
			if s.Champion == 0 && t.Fault == "" && t.Score < 1.03 {
				from = start // a tie, and the rival's flags give the others more to work with
			}
			choices := slices.DeleteFunc(append([]string{""}, k.values...), func(v string) bool { return v == from[k.name] })
			if k.weight > 0 || turn >= len(choices) {
				continue
			}
			if _, err := s.try(ctx, from.with(move{k.name, choices[turn]}), nil, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// modelMajors looks for major knobs that help only together.
func (s *search) modelMajors(ctx context.Context) error {
	return s.model(ctx, slices.DeleteFunc(slices.Clone(s.knobs), func(k knob) bool { return k.weight > 0 }))
}

// model searches some knobs with a surrogate model, holding the others as the champion has them.
func (s *search) model(ctx context.Context, knobs []knob) error {
	if len(knobs) == 0 || s.evaluations() >= s.limit {
		return nil
	}
	base := s.best().Config
	var space optimize.Space
	for _, k := range knobs {
		space.Dims = append(space.Dims, optimize.Dim{Len: len(k.values) + 1})
	}
	toConfig := func(p optimize.Point) config {
		c := base
		for i, k := range knobs {
			c = c.with(move{k.name, append([]string{""}, k.values...)[p[i]]})
		}
		return c
	}
	optimizer, err := optimize.New(space, optimize.Options{Seed: s.seed})
	if err != nil {
		return err
	}
	tell := func(p optimize.Point, t trial) { optimizer.Tell(p, cost(t)) }
	for _, t := range s.Trials {
		p := make(optimize.Point, len(knobs))
		for i, k := range knobs {
			p[i] = slices.Index(k.values, t.Config[k.name]) + 1
		}
		if maps.Equal(toConfig(p), t.Config) {
			tell(p, t)
		}
	}
	for p, ok := optimizer.Ask(); ok; p, ok = optimizer.Ask() {
		t, err := s.try(ctx, toConfig(p), nil, false)
		if err != nil {
			return err
		}
		tell(p, t)
	}
	return nil
}

func cost(t trial) float64 {
	if t.Fault != "" {
		return math.NaN()
	}
	return t.Score
}

// beliefs returns every minor move, and how much it deserves a trial given those so far.
func (s *search) beliefs() ([]move, []float64) {
	factor := map[move]float64{}
	for _, t := range s.Trials {
		f := 0.3 // no better, so it has had its chance
		switch {
		case t.Repeat:
			f = 0.05 // it changes nothing in this program
		case t.Fault != "" || t.Ratio > 1.03:
			f = 0.5 // probably the fault of one of its companions
		case t.Ratio < improvement:
			f = 1.5
		}
		for _, m := range t.Moves {
			factor[m] += math.Log(f)
		}
	}
	var moves []move
	var weights []float64
	for _, k := range s.knobs {
		for _, v := range k.values {
			if m := (move{k.name, v}); k.weight > 0 && s.best().Config[k.name] != v {
				moves = append(moves, m)
				weights = append(weights, k.weight/math.Sqrt(float64(len(k.values)))*math.Exp(factor[m]))
			}
		}
	}
	return moves, weights
}

// screen tries the minor knobs in small groups. Most do nothing to a given program,
// so a group costs one build and usually shows the effect of one flag.
func (s *search) screen(ctx context.Context) error {
	random := rand.New(rand.NewPCG(s.seed, uint64(len(s.Trials))))
	for repeats := 0; repeats < 100; { // a small space runs out
		moves, weights := s.beliefs()
		// Sorting by exponential draws over the weights samples without replacement.
		keys := map[move]float64{}
		for i, m := range moves {
			keys[m] = random.ExpFloat64() / weights[i]
		}
		slices.SortStableFunc(moves, func(a, b move) int { return cmp.Compare(keys[a], keys[b]) })
		group := moves[:min(len(moves), 3+random.IntN(5))]
		c := s.best().Config.with(group...)
		if s.known(c) >= 0 {
			repeats++
		} else if _, err := s.try(ctx, c, slices.Clone(group), false); err != nil {
			return err
		}
	}
	return nil
}

// combine piles up the groups that looked faster without proving it, since small gains add up to one that shows.
func (s *search) combine(ctx context.Context) error {
	hopeful := slices.DeleteFunc(slices.Clone(s.Trials), func(t trial) bool {
		return t.Moves == nil || t.Repeat || t.Fault != "" || t.Ratio > improvement
	})
	slices.SortStableFunc(hopeful, func(a, b trial) int { return cmp.Compare(a.Ratio, b.Ratio) })
	var gathered []move
	for _, t := range hopeful {
		before := s.Champion
		result, err := s.try(ctx, s.best().Config.with(gathered...).with(t.Moves...), nil, false)
		switch {
		case err != nil:
			return err
		case s.Champion != before:
			gathered = nil
		case result.Fault == "" && result.Score < s.best().Score:
			gathered = append(gathered, t.Moves...)
		}
	}
	return nil
}
