package tune

import "slices"

// An Accord is what the tuners of several processes have agreed to run next. One of them
// searches, and proposes it. Under an accord, values change only with the next one, so that
// all change together.
type Accord struct {
	Levels, Best []int // for every parameter
	Holding      bool
}

// Propose returns what the tuner would do if it were alone.
func (t *Tuner) Propose() Accord {
	t.mu.Lock()
	defer t.mu.Unlock()
	return Accord{t.view.expand(t.proposed()), t.view.expand(t.proposedBest()), t.atRest()}
}

// Abide follows an accord from now on or, given nil, the tuner's own search.
func (t *Tuner) Abide(a *Accord) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.accord = a
	t.follow()
}

// reopenAccord keeps any accord legal in a new view, in the same way in every process. So it
// comes before the view has recalled anything.
func (t *Tuner) reopenAccord(v *view) {
	if t.accord == nil {
		return
	}
	levels := t.accord.Levels
	if levels == nil || !t.legal(levels) {
		levels = v.expand(v.search.Best())
	}
	t.accord = &Accord{Levels: levels}
}

// strays reports whether the running configuration is the accord's, and not one that the search has asked for.
func (t *Tuner) strays() bool { return t.accord != nil && !slices.Equal(t.running, t.proposed()) }
