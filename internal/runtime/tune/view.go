package tune

import (
	"slices"

	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
)

// A view is the search over the parameters that are not pinned. A change of
// pins or constraints makes another problem, and so another view.
type view struct {
	search *optimize.Online
	free   []int    // indices of the parameters searched
	base   []int    // a level for every parameter; free ones are overwritten
	age    int      // iterations measured
	pins   []string // the pinned values, by parameter

	latest       bestCosts
	bridge       *bridge // set if pins rule out the start that gains are measured against
	pausedAt     float64 // the best point's cost when the pause began, or 0
	recalledGain float64
}

// expand turns a point of the search into levels for all parameters.
func (v *view) expand(p optimize.Point) []int { return v.fill(slices.Clone(v.base), p) }

func (v *view) fill(levels []int, p optimize.Point) []int {
	for k, i := range v.free {
		levels[i] = p[k]
	}
	return levels
}

// project is the inverse of expand.
func (v *view) project(levels []int) optimize.Point {
	p := make(optimize.Point, len(v.free))
	for k, i := range v.free {
		p[k] = levels[i]
	}
	return p
}

// pins returns "=value" for each pinned parameter and "" for the others.
func (t *Tuner) pins() []string {
	pins := make([]string, len(t.params))
	for i, p := range t.params {
		if info := p.Info(); info.Pinned {
			pins[i] = "=" + info.Value
		}
	}
	return pins
}

// refresh follows a change in the space, which may leave the pins as they were.
func (t *Tuner) refresh() {
	version := t.space.Version()
	if t.err != nil || !slices.Equal(t.view.pins, t.pins()) {
		t.rebuild()
		return
	}
	t.version = version
}

// rebuild makes a view, which starts from what is stored for it or else from the best so far.
// If that fails, t.err says why and the old view stays for reports.
func (t *Tuner) rebuild() {
	t.version = t.space.Version()
	var v *view
	if v, t.err = t.newView(nil); t.err != nil {
		return
	}
	t.reopenAccord(v)
	if t.home != nil && slices.Equal(v.pins, t.home.pins) {
		v = t.home
	} else if t.resume(v); t.pinsRuleOutStart(v) {
		v = t.bridged(v)
	} else {
		t.home = v
	}
	t.view = v
	t.follow()
}

// resume starts a new view from its record, or else from the best so far and any advice.
func (t *Tuner) resume(v *view) {
	if t.view != nil {
		v.base = t.view.expand(t.view.search.Best())
	}
	if !t.recall(v) {
		v.search.Recall(optimize.Memory{Best: v.project(v.base)})
		t.takeAdvice(v)
	}
}

// pinsRuleOutStart reports whether a view pins values that were others in the first timings.
func (t *Tuner) pinsRuleOutStart(v *view) bool {
	if t.home == nil || t.home.latest.added == 0 {
		return false
	}
	for i, pin := range v.pins {
		if pin != "" && pin != t.home.pins[i] {
			return true
		}
	}
	return false
}

// bridged returns a view like v, whose own start is the point that v would run first.
func (t *Tuner) bridged(v *view) *view {
	if moved, err := t.newView(v.expand(v.search.Best())); err == nil {
		t.recall(moved)
		v = moved
	}
	v.bridge = &bridge{startCost: t.view.startCost()}
	return v
}

// newView poses the problem that the present pins leave. It starts from some levels or, given nil, from the parameters' own.
func (t *Tuner) newView(start []int) (*view, error) {
	v := &view{pins: t.pins(), base: start}
	var space optimize.Space
	for i, g := range t.grids {
		if start == nil {
			v.base = append(v.base, g.Start)
		}
		if v.pins[i] == "" {
			v.free = append(v.free, i)
			space.Dims = append(space.Dims, optimize.Dim{Len: g.Len, Ordered: g.Ordered, Value: g.Number})
		}
	}
	space.Start, space.Inert = v.project(v.base), t.inertTest(v)
	if legal, mayTry := t.space.Legal(t.opts.Constraints...), t.opts.MayTry; legal != nil || mayTry != nil {
		levels := slices.Clone(v.base)
		space.Legal = func(p optimize.Point) bool {
			v.fill(levels, p)
			return (legal == nil || legal(levels)) && (mayTry == nil || mayTry(levels))
		}
	}
	var err error
	if v.search, err = optimize.NewOnline(space, t.opts.Hints, t.seed()); err != nil {
		return nil, t.wrap(err)
	}
	return v, nil
}

// inertTest returns Options.Inert in a view's terms.
func (t *Tuner) inertTest(v *view) func(optimize.Point, int) bool {
	if len(t.opts.Inert) == 0 {
		return nil
	}
	tests, levels := make([]func([]int) bool, len(v.free)), slices.Clone(v.base)
	for k, i := range v.free {
		if inert := t.opts.Inert[t.params[i]]; inert != nil {
			tests[k] = t.space.Legal(inert)
		}
	}
	return func(p optimize.Point, dim int) bool { return tests[dim] != nil && tests[dim](v.fill(levels, p)) }
}

// Configure changes the options, and searches again.
func (t *Tuner) Configure(change func(*Options)) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.opts)
	t.home = nil
	t.rebuild()
	return t.err
}

// Params returns the tuner's parameters.
func (t *Tuner) Params() []param.Any { return slices.Clone(t.params) }

// Best returns the level of each parameter in the best configuration known.
func (t *Tuner) Best() []int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.view.expand(t.wantedBest())
}

// Pause holds the best configuration known, or lets the search go on.
func (t *Tuner) Pause(paused bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !paused {
		t.view.pausedAt = 0
	} else if !t.paused {
		t.view.pausedAt = t.view.latest.median()
	}
	t.paused = paused
	t.follow()
}

// Restart ends any pause and searches afresh from the best configuration.
func (t *Tuner) Restart() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.paused, t.override, t.view.pausedAt = false, nil, 0
	if t.accord != nil {
		t.accord.Holding = false
	}
	t.view.search.Restart()
	t.follow()
}
