package tune

import (
	"math"
	"slices"

	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
)

const (
	baselineWindows = 3  // windows at the fastest configuration that give the baseline
	baselineEvery   = 96 // windows between baselines
	heldWindows     = 5  // the latest windows by which the best point's pace is judged
	paceDrift       = 0.05
	baselineDrift   = 0.15
	// Trials may add this part of the time beyond the bound, or a bound of 0 would allow none.
	trialShare = 0.01
	// A trial this far over the bound is ended early: its cost no longer matters.
	abortRatio = 1.1
	// A point this much faster than the baseline may be the true fastest.
	rivalLead = 0.02
	// maxSpeedWindows is the windows after which a search for speed that has not come
	// to rest is cut short.
	maxSpeedWindows = 256
)

// A Goal is to spend the least of something that a counter counts, such as
// joules, within a bound on time.
type Goal struct {
	Name     string
	Read     func() (total float64, ok bool)
	Window   float64 // the seconds over which the counter gives a sound difference
	Slowdown float64 // 0.07 allows 7% more time than the fastest configuration takes
}

// Due reports whether a goal search should take over from a search for speed that
// has run for some seconds.
func (g *Goal) Due(seconds float64, holding bool) bool {
	return holding && seconds >= g.Window || seconds >= max(maxSpeedWindows*g.Window, 10)
}

// Outcome is what a goal search has achieved, against the fastest configuration.
type Outcome struct {
	Objective string  `json:"objective"`
	Holding   bool    `json:"holding"`
	Slowdown  float64 `json:"slowdown_percent"`
	Saving    float64 `json:"saving_percent"`
}

// A GoalSearch pursues a goal from the point where tuners found the most speed.
// It searches their parameters jointly, with any dimensions of the caller's,
// and overrides them until it is released. It is not safe for concurrent use.
type GoalSearch struct {
	goal    *Goal
	search  *optimize.Online
	fastest optimize.Point
	own     int // the caller's dimensions, which come first
	parts   []*part

	running    optimize.Point
	unmeasured bool // nothing is being measured
	window     window

	baselineReadings  []reading // of the baseline being taken
	untilNext         int       // windows to the next baseline; 0 while one is taken
	baseline          reading
	firstPace         float64
	rival             optimize.Point // to be timed after the baseline, which it seemed to beat
	rivalDue, atRival bool
	credit            float64 // seconds that trials may lose before the run is over the bound
	best              optimize.Point
	held              []reading // the latest at best
	heldPace          float64   // at best, when it was first judged
	expired           bool
	outcome           Outcome
}

// A reading is seconds and cost for each unit of work.
type reading struct{ pace, cost float64 }

// A window gathers iterations until the counter has ticked often enough.
type window struct {
	open                        bool
	began, total, seconds, work float64
	iterations                  int
}

// A part is one tuner's share of the joint space.
type part struct {
	tuner   *Tuner
	view    *view
	fastest optimize.Point
	at      int   // its first joint dimension
	dims    []int // the view's dimension for each joint one
}

func (p *part) project(joint optimize.Point) optimize.Point {
	point := slices.Clone(p.fastest)
	for i, dim := range p.dims {
		point[dim] = joint[p.at+i]
	}
	return point
}

// An override is a goal search's choice, as a tuner sees it.
type override struct {
	by          *GoalSearch
	view        *view
	point, best optimize.Point
	outcome     Outcome
}

// activeOverride returns the choice that stands in for the search's, if there is
// one. The caller holds t.mu.
func (t *Tuner) activeOverride() *override {
	if t.override != nil && t.override.view == t.view {
		return t.override
	}
	return nil
}

// NewGoalSearch starts from own.Start and the tuners' best values. It varies the
// parameters that vary accepts.
func NewGoalSearch(goal *Goal, own optimize.Space, tuners []*Tuner, vary func(param.Any) bool) (*GoalSearch, error) {
	s := &GoalSearch{goal: goal, own: len(own.Dims), outcome: Outcome{Objective: goal.Name}}
	space := optimize.Space{Dims: slices.Clone(own.Dims), Start: append(optimize.Point{}, own.Start...)}
	var tests []func(optimize.Point) bool
	if own.Legal != nil {
		tests = append(tests, func(p optimize.Point) bool { return own.Legal(p[:s.own]) })
	}
	for _, t := range tuners {
		t.mu.Lock()
		p := &part{tuner: t, view: t.view, fastest: slices.Clone(t.view.search.Best()), at: len(space.Dims)}
		legal := t.space.Legal(t.opts.Constraints...)
		t.mu.Unlock()
		for dim, i := range p.view.free {
			if g := t.grids[i]; vary(t.params[i]) {
				space.Dims = append(space.Dims, optimize.Dim{Len: g.Len, Ordered: g.Ordered, Value: g.Number})
				space.Start, p.dims = append(space.Start, p.fastest[dim]), append(p.dims, dim)
			}
		}
		if s.parts = append(s.parts, p); legal != nil {
			tests = append(tests, func(joint optimize.Point) bool { return legal(p.view.expand(p.project(joint))) })
		}
	}
	space.Legal = func(p optimize.Point) bool {
		return !slices.ContainsFunc(tests, func(legal func(optimize.Point) bool) bool { return !legal(p) })
	}
	var err error
	if s.search, err = optimize.NewOnline(space, optimize.Hints{}, 1); err != nil {
		return nil, err
	}
	s.fastest = slices.Clone(s.search.Best())
	s.best = s.fastest
	s.impose(s.fastest)
	return s, nil
}

// Goal returns the goal that the search pursues.
func (s *GoalSearch) Goal() *Goal { return s.goal }

// Outcome returns what the best configuration was last measured to achieve.
func (s *GoalSearch) Outcome() Outcome { return s.outcome }

// AtBaseline reports whether the fastest configuration is being measured.
func (s *GoalSearch) AtBaseline() bool { return s.untilNext == 0 && !s.unmeasured }

// Expired reports whether the work, or a tuner's pins, have changed so much
// that the search for speed should begin again.
func (s *GoalSearch) Expired() bool {
	for _, p := range s.parts {
		t := p.tuner
		t.mu.Lock()
		o := t.activeOverride()
		t.mu.Unlock()
		s.expired = s.expired || o == nil || o.by != s
	}
	return s.expired
}

// Release gives the tuners back to their own searches.
func (s *GoalSearch) Release() {
	s.expired = true
	for _, p := range s.parts {
		t := p.tuner
		t.mu.Lock()
		if t.override != nil && t.override.by == s {
			t.override = nil
			t.follow()
		}
		t.mu.Unlock()
	}
}

// Choose sets the configuration for the next iteration, and returns the
// caller's part of it and whether any of it has changed. With hurry it is the
// fastest, and while a tuner is paused the best; neither is measured.
func (s *GoalSearch) Choose(hurry bool) (own optimize.Point, changed bool) {
	p, paused := s.search.Ask(), slices.ContainsFunc(s.parts, (*part).paused)
	switch {
	case hurry, s.untilNext == 0 && !paused && !s.atRival:
		p = s.fastest
	case s.atRival && !paused:
		p = s.rival
	case paused, s.credit < 0:
		p = s.best
	}
	if s.unmeasured = hurry || paused; s.unmeasured {
		s.Skip()
	}
	if changed = !slices.Equal(p, s.running); changed {
		s.Skip()
		s.impose(p)
	}
	return p[:s.own], changed
}

func (p *part) paused() bool {
	p.tuner.mu.Lock()
	defer p.tuner.mu.Unlock()
	return p.tuner.paused
}

func (s *GoalSearch) impose(joint optimize.Point) {
	first := s.running == nil
	s.running = append(optimize.Point{}, joint...)
	for _, p := range s.parts {
		t := p.tuner
		t.mu.Lock()
		if first || t.override != nil && t.override.by == s {
			t.override = &override{s, p.view, p.project(joint), p.project(s.best), s.outcome}
			t.follow()
		}
		t.mu.Unlock()
	}
}

// Begin starts an iteration, at a time in seconds.
func (s *GoalSearch) Begin(now float64) {
	if !s.window.open && !s.unmeasured {
		total, ok := s.goal.Read()
		s.window = window{open: ok, began: now, total: total}
		s.expired = s.expired || !ok
	}
}

// Skip forgets the iterations since the last full window.
func (s *GoalSearch) Skip() { s.window.open = false }

// Fail reports that the chosen configuration cannot run.
func (s *GoalSearch) Fail() {
	if s.Skip(); slices.Equal(s.running, s.fastest) {
		s.expired = true
	} else {
		s.search.Fail(s.running)
		s.publish()
	}
}

// End finishes an iteration that took some seconds for some work.
func (s *GoalSearch) End(now, seconds, work float64) {
	w := &s.window
	if !w.open || !usable(work) {
		s.Skip()
		return
	}
	w.seconds, w.work, w.iterations = w.seconds+seconds, w.work+work, w.iterations+1
	if w.seconds < s.goal.Window || now-w.began < s.goal.Window {
		pace, longEnough := w.seconds/w.work, w.iterations > 1 && w.seconds > s.goal.Window/8
		if trial := s.untilNext > 0 && !slices.Equal(s.running, s.best); trial && longEnough && pace > abortRatio*s.bound() {
			w.open = false
			s.tell(reading{pace: pace}, w.seconds)
			s.publish()
		}
		return
	}
	w.open = false
	total, ok := s.goal.Read()
	// The counter also ran between the iterations, so they get its mean rate.
	// That can hide a saving but cannot credit a slower point with a false one.
	cost := (total - w.total) * min(w.seconds/(now-w.began), 1)
	if !ok || !usable(cost) {
		s.expired = true // with no reading there is no ground for being slower
		return
	}
	if r := (reading{w.seconds / w.work, cost / w.work}); s.untilNext == 0 {
		s.tellBaseline(r)
	} else {
		s.tell(r, w.seconds)
	}
	s.publish()
}

func (s *GoalSearch) bound() float64 { return s.baseline.pace * (1 + s.goal.Slowdown) }

func (s *GoalSearch) tell(r reading, seconds float64) {
	s.untilNext--
	if slices.Equal(s.running, s.best) {
		s.watch(r)
	}
	// The best point's own excess is dealt with by watch.
	if slack := seconds * (s.bound()/r.pace - 1); slices.Equal(s.running, s.best) {
		s.credit += max(slack, 0) + trialShare*seconds
	} else {
		s.credit += slack
	}
	if r.pace < (1-rivalLead)*s.baseline.pace && !slices.Equal(s.running, s.fastest) && !slices.Equal(s.running, s.rival) {
		s.rival, s.untilNext, s.rivalDue = s.running, 0, true
	}
	if r.pace > s.bound() { // never better than the baseline, and worse the slower
		r.cost = max(r.cost, s.baseline.cost) * r.pace / s.bound()
	}
	s.search.Tell(s.running, optimize.Sample{Seconds: seconds, Cost: r.cost})
}

// watch calls for a fresh baseline if the best point's pace has moved, or seems
// to break the bound. Either it or the work may be to blame.
func (s *GoalSearch) watch(r reading) {
	if s.held = append(s.held, r); len(s.held) > heldWindows {
		s.held = slices.Delete(s.held, 0, 1)
	}
	if len(s.held) < baselineWindows {
		return
	}
	pace := median(s.held).pace
	if s.heldPace == 0 {
		s.heldPace = pace
	}
	if s.breaksBound() || math.Abs(pace/s.heldPace-1) > paceDrift {
		s.untilNext = 0
	}
}

func (s *GoalSearch) breaksBound() bool {
	return len(s.held) >= baselineWindows && median(s.held).pace > s.bound() && !slices.Equal(s.best, s.fastest)
}

func (s *GoalSearch) tellBaseline(r reading) {
	if s.baselineReadings = append(s.baselineReadings, r); len(s.baselineReadings) < baselineWindows {
		return
	}
	r, s.baselineReadings = median(s.baselineReadings), nil
	if !s.atRival {
		s.baseline = r
	} else if r.pace < s.baseline.pace {
		s.baseline, s.fastest, s.firstPace = r, s.rival, r.pace
	}
	if s.atRival, s.rivalDue = s.rivalDue, false; s.atRival {
		return
	}
	s.untilNext = baselineEvery
	if s.firstPace == 0 {
		s.firstPace = s.baseline.pace
	}
	s.expired = s.expired || math.Abs(s.baseline.pace/s.firstPace-1) > baselineDrift
	if s.breaksBound() {
		s.search.Fail(s.best)
	}
	s.held, s.heldPace = nil, 0
}

// publish follows the search, and shows the tuners where it stands.
func (s *GoalSearch) publish() {
	if best := s.search.Best(); !slices.Equal(best, s.best) {
		s.best, s.held, s.heldPace = slices.Clone(best), nil, 0
	}
	if s.outcome.Holding = s.search.Holding(); slices.Equal(s.best, s.fastest) {
		s.outcome.Slowdown, s.outcome.Saving = 0, 0
	} else if len(s.held) > 0 {
		r := median(s.held)
		s.outcome.Slowdown, s.outcome.Saving = 100*(r.pace/s.baseline.pace-1), 100*(1-r.cost/s.baseline.cost)
	}
	s.impose(s.running)
}

func median(readings []reading) reading {
	var paces, costs []float64
	for _, r := range readings {
		paces, costs = append(paces, r.pace), append(costs, r.cost)
	}
	slices.Sort(paces)
	slices.Sort(costs)
	return reading{paces[len(paces)/2], costs[len(costs)/2]}
}
