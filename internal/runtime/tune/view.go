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
	if v, t.err = t.newView(); t.err != nil {
		return
	}
	t.reopenAccord(v)
	if t.view != nil {
		v.base = t.view.expand(t.view.search.Best())
	}
	if !t.recall(v) {
		v.search.Recall(optimize.Memory{Best: v.project(v.base)})
	}
	t.view = v
	t.follow()
}

// newView poses the problem that the present pins leave.
func (t *Tuner) newView() (*view, error) {
	v := &view{pins: t.pins()}
	space := optimize.Space{Start: optimize.Point{}}
	for i, g := range t.grids {
		v.base = append(v.base, g.Start)
		if v.pins[i] == "" {
			v.free = append(v.free, i)
			space.Dims = append(space.Dims, optimize.Dim{Len: g.Len, Ordered: g.Ordered, Value: g.Number})
			space.Start = append(space.Start, g.Start)
		}
	}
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

// Configure changes the options, and searches again.
func (t *Tuner) Configure(change func(*Options)) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.opts)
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
	t.paused = paused
	t.follow()
}

// Restart ends any pause and searches afresh from the best configuration.
func (t *Tuner) Restart() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.paused, t.override = false, nil
	if t.accord != nil {
		t.accord.Holding = false
	}
	t.view.search.Restart()
	t.follow()
}
