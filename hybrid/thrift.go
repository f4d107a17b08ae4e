package hybrid

import (
	"math"
	"slices"

	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/tune"
	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
)

// tilts are the percentages of a loop that may be added to or taken from a
// site's share of the fastest split. A few percent is often all that the bound allows.
var tilts = []float64{-70, -50, -35, -25, -18, -13, -10, -8, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 8, 10, 13, 18, 25, 35, 50, 70}

// splits is the space of splits around the fastest. Its first dimension picks
// the sites that work, and each further one tilts a site's share.
type splits struct {
	fastest, limits []float64
	most            []float64 // the limits, lowered for sites that the objective does not cover
	teams           [][]int
	tilted          []int
}

func newSplits(fastest, limits []float64, covered func(site int) bool) *splits {
	s := &splits{fastest: slices.Clone(fastest), limits: slices.Clone(limits)}
	var sites []int
	for site, limit := range limits {
		if limit > 0 {
			sites = append(sites, site)
		}
		if !covered(site) {
			limit = 0
		}
		s.most = append(s.most, max(limit, fastest[site]))
	}
	if s.teams = [][]int{sites}; len(sites) < 2 {
		return s
	}
	s.tilted = sites[1:]
	for i, site := range sites {
		if s.teams = append(s.teams, []int{site}); len(sites) > 2 {
			s.teams, s.tilted = append(s.teams, slices.Delete(slices.Clone(sites), i, i+1)), sites
		}
	}
	return s
}

func (s *splits) space() optimize.Space {
	space := optimize.Space{Dims: []optimize.Dim{{Len: len(s.teams)}}, Start: optimize.Point{0}}
	for range s.tilted {
		space.Dims = append(space.Dims, optimize.Dim{Len: len(tilts), Ordered: true})
		space.Start = append(space.Start, slices.Index(tilts, 0))
	}
	shares := make([]float64, len(s.fastest))
	space.Legal = func(p optimize.Point) bool { return s.fill(shares, p) }
	return space
}

// fill sets the shares of a point, and reports whether they are within the limits.
func (s *splits) fill(shares []float64, p optimize.Point) bool {
	copy(shares, s.fastest)
	team := s.teams[p[0]]
	if p[0] > 0 {
		for site := range shares {
			if !slices.Contains(team, site) {
				shares[site] = 0
			}
		}
		rescale(shares, team, -1, 1)
	}
	for i, site := range s.tilted {
		if tilt := tilts[p[1+i]] / 100; tilt != 0 && len(team) > 1 && slices.Contains(team, site) {
			shares[site] = min(max(shares[site]+tilt, 0), 1)
			rescale(shares, team, site, 1-shares[site])
		}
	}
	for site, share := range shares {
		if share > s.most[site]+1e-9 {
			return false
		}
	}
	return true
}

// rescale scales the shares of a team, but for one site's, so that they add up to total.
func rescale(shares []float64, team []int, but int, total float64) {
	sum, count := 0.0, 0.0
	for _, site := range team {
		if site != but {
			sum, count = sum+shares[site], count+1
		}
	}
	for _, site := range team {
		if site != but && sum > 0 {
			shares[site] = shares[site] / sum * total
		} else if site != but {
			shares[site] = total / count
		}
	}
}

// loopThrift is the thrift of a chain in one size class. The loop's mu guards it.
type loopThrift struct {
	thrift
	splits *splits
	shares []float64
	moved  bool // shares has changed since a round last ran
}

// chooseThrifty lets an economy, if there is one, set the tuners for a round.
func (r *runner) chooseThrifty() {
	learner := r.plan.learner
	t := &learner.thrift
	if t.economy == nil {
		return
	}
	if !t.follow(r.rt.objective.Load()) {
		learner.closeTrials()
		return
	}
	if !r.sample.owner {
		return
	}
	if point, changed := t.economy.Choose(r.rt.baselines.Load() > 0); changed {
		learner.closeTrials()
		former := slices.Clone(t.shares)
		t.splits.fill(t.shares, point)
		t.moved = t.moved || !slices.Equal(former, t.shares)
	}
	t.economy.Begin(r.sample.now())
}

// closeTrials lets the tuners' values change at once.
func (l *learner) closeTrials() {
	for _, t := range l.allTuners() {
		if t.open {
			t.Skip(t.trial)
		}
		t.open, t.failed = false, false
	}
}

func (l *learner) allTuners() []*siteTuner {
	return slices.DeleteFunc(append(slices.Clone(l.tuners), l.exchange), func(t *siteTuner) bool { return t == nil })
}

// thriftyShares splits the round as an economy says, and reports whether there is one.
func (r *runner) thriftyShares(limits []float64) bool {
	learner, c := r.plan.learner, &r.plan.choice
	t := &learner.thrift
	if c.limits = limits; t.economy == nil {
		return false
	}
	if !slices.Equal(limits, t.splits.limits) { // a device has come or gone
		t.release()
		learner.closeTrials()
		return false
	}
	copy(c.shares, t.shares)
	r.sample.moving, t.moved = t.moved, false
	return true
}

// learnThrifty passes a round to the economy, and reports whether there is one.
// Otherwise it starts one when the search for speed is over.
func (r *runner) learnThrifty(steps int) bool {
	p, s, learner := r.plan, &r.sample, r.plan.learner
	t := &learner.thrift
	if t.economy == nil {
		// Shorter rounds are timed too seldom to follow a counter, tasks share
		// one, and one rank that slowed down would hold up all the others.
		if o := r.rt.objective.Load(); o != nil && s.wall > brief && !r.rt.untuned && r.post == nil && r.rt.ranks == nil {
			if t.age += s.wall; o.Due(t.age, p.choice.settled && !s.tuning) {
				r.startEconomy(o)
			}
		}
		return t.economy != nil
	}
	failed, sound := false, p.choice.settled && s.moved == 0
	for site, tuner := range learner.tuners[:len(s.sites)] {
		if tuner != nil && s.sites[site].points > 0 {
			failed, sound = failed || tuner.failed, sound && s.sites[site].tuner != nil && !r.compiling(site)
		}
	}
	switch {
	case failed:
		t.economy.Fail()
	case sound:
		t.economy.End(s.now(), s.wall, float64(p.points*steps))
	default:
		t.economy.Skip()
	}
	return true
}

func (r *runner) startEconomy(o *objective) {
	learner, c := r.plan.learner, &r.plan.choice
	limits := c.limits
	if limits == nil { // the shares are pinned, or only one site can work
		limits = make([]float64, len(c.shares))
	}
	t := loopThrift{shares: slices.Clone(c.shares)}
	t.splits = newSplits(c.shares, limits, func(site int) bool {
		if site == 0 {
			return o.covers == nil || o.covers(cpu.Info())
		}
		return o.covers == nil || o.covers(r.rt.accelerators()[site-1].info)
	})
	// Tiles and block shapes stay: what is fastest for them also spends least.
	var tuners []*tune.Tuner
	var varied []param.Any
	for _, site := range learner.allTuners() {
		tuners, varied = append(tuners, site.Tuner), append(varied, site.thrifty...)
	}
	learner.closeTrials()
	var err error
	t.economy, err = tune.NewGoalSearch(&o.Goal, t.splits.space(), tuners, func(p param.Any) bool { return slices.Contains(varied, p) })
	if err != nil {
		r.rt.log.Warn("objective not pursued", "loop", r.loop.name, "objective", o.Name, "error", err)
		t.age = math.Inf(-1)
	}
	learner.thrift = t
}

// outcome returns what the economy of the loop's longest steps has achieved, if
// it has one. The caller holds mu.
func (l *loop) outcome() (outcome *tune.Outcome) {
	longest := 0.0
	for _, c := range l.chains {
		for _, learner := range c.learners {
			if e := learner.thrift.economy; e != nil && learner.stepSeconds > longest {
				outcome, longest = new(e.Outcome()), learner.stepSeconds
			}
		}
	}
	return outcome
}
