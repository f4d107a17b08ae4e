package policy

import (
	"math"
	"slices"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/tune"
	"github.com/troika/troika/param"
)

// Objective is something other than time to spend least of.
type Objective struct {
	tune.Goal
	// Covers reports whether the goal's total includes a device. Nil means all.
	Covers func(device.Info) bool
}

// SetObjective has each loop and tuner pursue an objective once it has found its fastest
// configuration. Nil makes time the objective again.
func (p *Policy) SetObjective(o *Objective) { p.objective.Store(o) }

// pursuit is that of an objective by one loop or tuner.
type pursuit struct {
	search *tune.GoalSearch // nil while the search is for speed
	age    float64          // seconds of that search
}

// follow ends a search that has expired or serves another objective, and reports whether one remains.
func (p *pursuit) follow(o *Objective) bool {
	if p.search != nil && (o == nil || p.search.Goal() != &o.Goal || p.search.Expired()) {
		p.release()
	}
	return p.search != nil
}

func (p *pursuit) release() {
	p.search.Release()
	*p = pursuit{}
}

// loopGoal is the pursuit of a chain in one size class. The loop's mu guards it.
type loopGoal struct {
	pursuit
	splits *splits
	shares []float64
	moved  bool // shares has changed since a round last ran
}

// chooseForGoal lets a goal search, if there is one, set the tuners for a round.
func (t *Tracker) chooseForGoal() {
	p, g := t.loop.policy, &t.learner.goal
	if g.search == nil {
		return
	}
	if !g.follow(p.objective.Load()) {
		t.learner.closeTrials()
		return
	}
	if !t.owner {
		return
	}
	if point, changed := g.search.Choose(p.baselines.Load() > 0); changed {
		t.learner.closeTrials()
		former := slices.Clone(g.shares)
		g.splits.fill(g.shares, point)
		g.moved = g.moved || !slices.Equal(former, g.shares)
	}
	g.search.Begin(t.x.Timings.Now())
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

// sharesForGoal splits the round as a goal search says, and reports whether there is one.
func (t *Tracker) sharesForGoal(limits []float64) bool {
	g := &t.learner.goal
	t.limits = limits
	if g.search == nil {
		return false
	}
	if !slices.Equal(limits, g.splits.limits) { // a device has come or gone
		g.release()
		t.learner.closeTrials()
		return false
	}
	copy(t.x.Choice.Shares, g.shares)
	t.x.Timings.Moving, g.moved = g.moved, false
	return true
}

// learnForGoal passes a round to the goal search, and reports whether there is one.
func (t *Tracker) learnForGoal(steps int) bool {
	g, timings := &t.learner.goal, &t.x.Timings
	if g.search == nil {
		t.startGoalIfDue()
		return g.search != nil
	}
	failed, sound := false, t.x.Choice.Settled && timings.Moved == 0
	for site, tuner := range t.learner.tuners[:len(timings.Sites)] {
		if tuner != nil && timings.Sites[site].Points > 0 {
			failed, sound = failed || tuner.failed, sound && t.tuners[site] != nil && !t.ranUnfused(site)
		}
	}
	switch {
	case failed:
		g.search.Fail()
	case sound:
		g.search.End(timings.Now(), timings.Wall, float64(t.x.Chain.Points*steps))
	default:
		g.search.Skip()
	}
	return true
}

// startGoalIfDue starts a goal search once the search for speed is over.
func (t *Tracker) startGoalIfDue() {
	p, c, learner := t.loop.policy, &t.x.Choice, t.learner
	// Brief rounds are timed too seldom to follow a counter, tasks share one, and one rank
	// that slowed down would hold up all the others.
	o := p.objective.Load()
	if o == nil || t.x.Timings.Wall <= Brief || p.Untuned || t.site != AnySite || p.RankShare != nil {
		return
	}
	learner.goal.age += t.x.Timings.Wall
	if !o.Due(learner.goal.age, c.Settled && !c.Trying) {
		return
	}

	limits := t.limits
	if limits == nil { // the shares are pinned, or only one site can work
		limits = make([]float64, len(c.Shares))
	}
	g := loopGoal{shares: slices.Clone(c.Shares)}
	g.splits = newSplits(c.Shares, limits, func(site int) bool {
		info := cpu.Info()
		if site > 0 {
			info = p.Sites.Devices()[site-1].Info
		}
		return o.Covers == nil || o.Covers(info)
	})
	// Tiles and block shapes stay: what is fastest for them also spends least.
	var tuners []*tune.Tuner
	var varied []param.Any
	for _, site := range learner.allTuners() {
		tuners, varied = append(tuners, site.Tuner), append(varied, site.forGoal...)
	}
	learner.closeTrials()
	var err error
	g.search, err = tune.NewGoalSearch(&o.Goal, g.splits.space(), tuners, func(p param.Any) bool { return slices.Contains(varied, p) })
	if err != nil {
		p.Log.Warn("objective not pursued", "loop", t.loop.Name, "objective", o.Name, "error", err)
		g.age = math.Inf(-1)
	}
	learner.goal = g
}

// outcome returns what the goal search of the loop's longest steps has achieved, if it has
// one. The caller holds mu.
func (l *Loop) outcome() (outcome *tune.Outcome) {
	longest := 0.0
	for _, c := range l.chains {
		for _, learner := range c.learners {
			if seconds := math.Ldexp(learner.pace, learner.class.points); learner.goal.search != nil && seconds > longest {
				outcome, longest = new(learner.goal.search.Outcome()), seconds
			}
		}
	}
	return outcome
}
