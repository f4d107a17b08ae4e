package tune

import (
	"math"
	"slices"

	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
)

const (
	controlWindows = 3  // windows at the fastest configuration that give the baseline
	controlEvery   = 96 // windows between baselines
	heldWindows    = 5  // the latest windows by which the best point's pace is judged
	paceDrift      = 0.05
	baselineDrift  = 0.15
	// Trials may add this part of the time beyond the bound, or a bound of 0 would allow none.
	trialShare = 0.01
	// A trial this far over the bound is ended early: its cost no longer matters.
	hopeless = 1.1
	// A point this much faster than the baseline may be the true fastest.
	rivalLead = 0.02
	// patience is the windows after which a search for speed that has not come
	// to rest is cut short.
	patience = 256
)

// A Goal is to spend the least of something that a counter counts, such as
// joules, within a bound on time.
type Goal struct {
	Name     string
	Read     func() (total float64, ok bool)
	Window   float64 // the seconds over which the counter gives a sound difference
	Slowdown float64 // 0.07 allows 7% more time than the fastest configuration takes
}

// Due reports whether an economy should take over from a search for speed that
// has run for some seconds.
func (g *Goal) Due(seconds float64, holding bool) bool {
	return holding && seconds >= g.Window || seconds >= max(patience*g.Window, 10)
}

// Outcome is what an economy has achieved, against the fastest configuration.
type Outcome struct {
	Objective string  `json:"objective"`
	Holding   bool    `json:"holding"`
	Slowdown  float64 `json:"slowdown_percent"`
	Saving    float64 `json:"saving_percent"`
}

// An Economy pursues a goal from the point where tuners found the most speed.
// It searches their parameters jointly, with any dimensions of the caller's,
// and overrules them until it is released. It is not safe for concurrent use.
type Economy struct {
	goal    *Goal
	search  *optimize.Online
	fastest optimize.Point
	own     int // the caller's dimensions, which come first
	parts   []*part

	running optimize.Point
	aside   bool // nothing is being measured
	window  window

	control           []reading // of the baseline being taken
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

// An overruling is an economy's choice, as a tuner sees it.
type overruling struct {
	by          *Economy
	view        *view
	point, best optimize.Point
	outcome     Outcome
}

// overruled returns the choice that stands in for the search's, if there is
// one. The caller holds t.mu.
func (t *Tuner) overruled() *overruling {
	if t.overruling != nil && t.overruling.view == t.view {
		return t.overruling
	}
	return nil
}

// NewEconomy starts from own.Start and the tuners' best values. It varies the
// parameters that vary accepts.
func NewEconomy(goal *Goal, own optimize.Space, tuners []*Tuner, vary func(param.Any) bool) (*Economy, error) {
	e := &Economy{goal: goal, own: len(own.Dims), outcome: Outcome{Objective: goal.Name}}
	space := optimize.Space{Dims: slices.Clone(own.Dims), Start: append(optimize.Point{}, own.Start...)}
	var tests []func(optimize.Point) bool
	if own.Legal != nil {
		tests = append(tests, func(p optimize.Point) bool { return own.Legal(p[:e.own]) })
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
		if e.parts = append(e.parts, p); legal != nil {
			tests = append(tests, func(joint optimize.Point) bool { return legal(p.view.expand(p.project(joint))) })
		}
	}
	space.Legal = func(p optimize.Point) bool {
		return !slices.ContainsFunc(tests, func(legal func(optimize.Point) bool) bool { return !legal(p) })
	}
	var err error
	if e.search, err = optimize.NewOnline(space, optimize.Hints{}, 1); err != nil {
		return nil, err
	}
	e.fastest = slices.Clone(e.search.Best())
	e.best = e.fastest
	e.impose(e.fastest)
	return e, nil
}

// Goal returns the goal that the economy pursues.
func (e *Economy) Goal() *Goal { return e.goal }

// Outcome returns what the best configuration was last measured to achieve.
func (e *Economy) Outcome() Outcome { return e.outcome }

// AtBaseline reports whether the fastest configuration is being measured.
func (e *Economy) AtBaseline() bool { return e.untilNext == 0 && !e.aside }

// Expired reports whether the work, or a tuner's pins, have changed so much
// that the search for speed should begin again.
func (e *Economy) Expired() bool {
	for _, p := range e.parts {
		t := p.tuner
		t.mu.Lock()
		o := t.overruled()
		t.mu.Unlock()
		e.expired = e.expired || o == nil || o.by != e
	}
	return e.expired
}

// Release gives the tuners back to their own searches.
func (e *Economy) Release() {
	e.expired = true
	for _, p := range e.parts {
		t := p.tuner
		t.mu.Lock()
		if t.overruling != nil && t.overruling.by == e {
			t.overruling = nil
			t.follow()
		}
		t.mu.Unlock()
	}
}

// Choose sets the configuration for the next iteration, and returns the
// caller's part of it and whether any of it has changed. With hurry it is the
// fastest, and while a tuner is paused the best; neither is measured.
func (e *Economy) Choose(hurry bool) (own optimize.Point, changed bool) {
	p, paused := e.search.Ask(), slices.ContainsFunc(e.parts, (*part).paused)
	switch {
	case hurry, e.untilNext == 0 && !paused && !e.atRival:
		p = e.fastest
	case e.atRival && !paused:
		p = e.rival
	case paused, e.credit < 0:
		p = e.best
	}
	if e.aside = hurry || paused; e.aside {
		e.Skip()
	}
	if changed = !slices.Equal(p, e.running); changed {
		e.Skip()
		e.impose(p)
	}
	return p[:e.own], changed
}

func (p *part) paused() bool {
	p.tuner.mu.Lock()
	defer p.tuner.mu.Unlock()
	return p.tuner.paused
}

func (e *Economy) impose(joint optimize.Point) {
	first := e.running == nil
	e.running = append(optimize.Point{}, joint...)
	for _, p := range e.parts {
		t := p.tuner
		t.mu.Lock()
		if first || t.overruling != nil && t.overruling.by == e {
			t.overruling = &overruling{e, p.view, p.project(joint), p.project(e.best), e.outcome}
			t.follow()
		}
		t.mu.Unlock()
	}
}

// Begin starts an iteration, at a time in seconds.
func (e *Economy) Begin(now float64) {
	if !e.window.open && !e.aside {
		total, ok := e.goal.Read()
		e.window = window{open: ok, began: now, total: total}
		e.expired = e.expired || !ok
	}
}

// Skip forgets the iterations since the last full window.
func (e *Economy) Skip() { e.window.open = false }

// Fail reports that the chosen configuration cannot run.
func (e *Economy) Fail() {
	if e.Skip(); slices.Equal(e.running, e.fastest) {
		e.expired = true
	} else {
		e.search.Fail(e.running)
		e.publish()
	}
}

// End finishes an iteration that took some seconds for some work.
func (e *Economy) End(now, seconds, work float64) {
	w := &e.window
	if !w.open || !usable(work) {
		e.Skip()
		return
	}
	w.seconds, w.work, w.iterations = w.seconds+seconds, w.work+work, w.iterations+1
	if w.seconds < e.goal.Window || now-w.began < e.goal.Window {
		if pace := w.seconds / w.work; e.untilNext > 0 && w.iterations > 1 && w.seconds > e.goal.Window/8 &&
			pace > hopeless*e.bound() && !slices.Equal(e.running, e.best) {
			w.open = false
			e.tell(reading{pace: pace}, w.seconds)
			e.publish()
		}
		return
	}
	w.open = false
	total, ok := e.goal.Read()
	// The counter also ran between the iterations, so they get its mean rate.
	// That can hide a saving but cannot credit a slower point with a false one.
	cost := (total - w.total) * min(w.seconds/(now-w.began), 1)
	if !ok || !usable(cost) {
		e.expired = true // with no reading there is no ground for being slower
		return
	}
	if r := (reading{w.seconds / w.work, cost / w.work}); e.untilNext == 0 {
		e.tellBaseline(r)
	} else {
		e.tell(r, w.seconds)
	}
	e.publish()
}

func (e *Economy) bound() float64 { return e.baseline.pace * (1 + e.goal.Slowdown) }

func (e *Economy) tell(r reading, seconds float64) {
	e.untilNext--
	if slices.Equal(e.running, e.best) {
		e.watch(r)
	}
	// The best point's own excess is dealt with by watch.
	if slack := seconds * (e.bound()/r.pace - 1); slices.Equal(e.running, e.best) {
		e.credit += max(slack, 0) + trialShare*seconds
	} else {
		e.credit += slack
	}
	if r.pace < (1-rivalLead)*e.baseline.pace && !slices.Equal(e.running, e.fastest) && !slices.Equal(e.running, e.rival) {
		e.rival, e.untilNext, e.rivalDue = e.running, 0, true
	}
	if r.pace > e.bound() { // never better than the baseline, and worse the slower
		r.cost = max(r.cost, e.baseline.cost) * r.pace / e.bound()
	}
	e.search.Tell(e.running, optimize.Sample{Seconds: seconds, Cost: r.cost})
}

// watch calls for a fresh baseline if the best point's pace has moved, or seems
// to break the bound. Either it or the work may be to blame.
func (e *Economy) watch(r reading) {
	if e.held = append(e.held, r); len(e.held) > heldWindows {
		e.held = slices.Delete(e.held, 0, 1)
	}
	if len(e.held) < controlWindows {
		return
	}
	pace := median(e.held).pace
	if e.heldPace == 0 {
		e.heldPace = pace
	}
	if e.breaksBound() || math.Abs(pace/e.heldPace-1) > paceDrift {
		e.untilNext = 0
	}
}

func (e *Economy) breaksBound() bool {
	return len(e.held) >= controlWindows && median(e.held).pace > e.bound() && !slices.Equal(e.best, e.fastest)
}

func (e *Economy) tellBaseline(r reading) {
	if e.control = append(e.control, r); len(e.control) < controlWindows {
		return
	}
	r, e.control = median(e.control), nil
	if !e.atRival {
		e.baseline = r
	} else if r.pace < e.baseline.pace {
		e.baseline, e.fastest, e.firstPace = r, e.rival, r.pace
	}
	if e.atRival, e.rivalDue = e.rivalDue, false; e.atRival {
		return
	}
	e.untilNext = controlEvery
	if e.firstPace == 0 {
		e.firstPace = e.baseline.pace
	}
	e.expired = e.expired || math.Abs(e.baseline.pace/e.firstPace-1) > baselineDrift
	if e.breaksBound() {
		e.search.Fail(e.best)
	}
	e.held, e.heldPace = nil, 0
}

// publish follows the search, and shows the tuners where it stands.
func (e *Economy) publish() {
	if best := e.search.Best(); !slices.Equal(best, e.best) {
		e.best, e.held, e.heldPace = slices.Clone(best), nil, 0
	}
	if e.outcome.Holding = e.search.Holding(); slices.Equal(e.best, e.fastest) {
		e.outcome.Slowdown, e.outcome.Saving = 0, 0
	} else if len(e.held) > 0 {
		r := median(e.held)
		e.outcome.Slowdown, e.outcome.Saving = 100*(r.pace/e.baseline.pace-1), 100*(1-r.cost/e.baseline.cost)
	}
	e.impose(e.running)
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
