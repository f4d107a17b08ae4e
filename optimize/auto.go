package optimize

import "slices"

const (
	maxModelAxes = 32  // beyond which a budget of hundreds cannot teach the model
	modelAlone   = 200 // results after which the model, which keeps only some, shares the work
	longAxis     = 64  // levels, beyond which the model's candidates seldom hit the very best one
)

// auto is the default strategy: the model, helped where it is weak.
type auto struct {
	*Search
	model, bandit, polish proposer
}

func newAuto(s *Search) proposer {
	if len(s.free) > maxModelAxes {
		return newBandit(s)
	}
	a := &auto{Search: s, model: newModel(s, thorough), bandit: newBandit(s)}
	if slices.ContainsFunc(s.axes, func(a axis) bool { return a.Ordered && a.Len > longAxis }) {
		a.polish = newDescent(s, firstStep/4)
	}
	return a
}

func (a *auto) propose() Point {
	var p Point
	switch n := len(a.seen); {
	case n >= modelAlone && n%2 == 0:
		p = a.bandit.propose()
	case a.polish != nil && n >= 2*thorough.opening && n%3 == 0:
		p = a.polish.propose()
	}
	if p == nil {
		p = a.model.propose()
	}
	return p
}
