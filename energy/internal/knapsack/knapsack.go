// Package knapsack picks one option from each group so that their gain is
// greatest and their weight within a budget.
package knapsack

import (
	"cmp"
	"slices"
	"sort"
)

// maxExtensions is the partial choices that Solve may extend by one option, in all.
const maxExtensions = 1_500_000

// An Option is one of a group's alternatives. Either number may be negative.
type Option struct{ Weight, Gain float64 }

// A step moves a group from one option on its convex hull to the next.
type step struct {
	Option
	group, to int
}

// A Problem is groups prepared for solving.
type Problem struct {
	groups   [][]Option
	frontier [][]int // each group's options that no other beats, by rising weight
	steps    []step  // by falling gain for weight
}

// New prepares groups, none of which may be empty.
func New(groups [][]Option) *Problem {
	p := &Problem{groups: groups}
	for g, options := range groups {
		order := make([]int, len(options))
		for i := range order {
			order[i] = i
		}
		order = nonDominated(order, func(i int) Option { return options[i] })
		p.frontier = append(p.frontier, order)
		var hull []step
		for i := 1; i < len(order); i++ {
			from, to := options[order[i-1]], options[order[i]]
			s := step{Option{to.Weight - from.Weight, to.Gain - from.Gain}, g, order[i]}
			for len(hull) > 0 && s.rate() > hull[len(hull)-1].rate() {
				s.Option, hull = s.plus(hull[len(hull)-1].Option), hull[:len(hull)-1]
			}
			hull = append(hull, s)
		}
		p.steps = append(p.steps, hull...)
	}
	slices.SortStableFunc(p.steps, func(a, b step) int { return cmp.Compare(b.rate(), a.rate()) })
	return p
}

func (o Option) rate() float64 { return o.Gain / o.Weight }

func (o Option) plus(other Option) Option {
	return Option{o.Weight + other.Weight, o.Gain + other.Gain}
}

// nonDominated keeps the items that gain more than every lighter one, by rising weight.
func nonDominated[T any](items []T, option func(T) Option) []T {
	slices.SortFunc(items, func(x, y T) int {
		a, b := option(x), option(y)
		if a.Weight != b.Weight {
			return cmp.Compare(a.Weight, b.Weight)
		}
		return cmp.Compare(b.Gain, a.Gain)
	})
	kept := items[:0]
	for _, item := range items {
		if len(kept) == 0 || option(item).Gain > option(kept[len(kept)-1]).Gain {
			kept = append(kept, item)
		}
	}
	return kept
}

// Greedy takes the steps that gain most for their weight, as long as they fit.
// If nothing fits it returns the lightest choice.
func (p *Problem) Greedy(budget float64) (choice []int, total Option) {
	for g, order := range p.frontier {
		choice, total = append(choice, order[0]), total.plus(p.groups[g][order[0]])
	}
	for _, s := range p.steps {
		from, to := p.groups[s.group][choice[s.group]], p.groups[s.group][s.to]
		if more := (Option{to.Weight - from.Weight, to.Gain - from.Gain}); total.Weight+more.Weight <= budget {
			choice[s.group], total = s.to, total.plus(more)
		}
	}
	return choice, total
}

// A partial is a choice for the groups decided so far.
type partial struct {
	Option
	bound          float64 // the most that any completion can gain
	parent, option int32
}

// Solve improves on Greedy by dynamic programming. It decides the groups with
// most at stake first, and drops partial choices that are beaten or whose bound
// is no better than Greedy's gain. That is exact, unless so many remain that
// only those with the best bounds can be kept.
func (p *Problem) Solve(budget float64) []int {
	choice, greedy := p.Greedy(budget)
	order, options := make([]int, len(p.groups)), 1
	for g := range order {
		order[g], options = g, options+len(p.frontier[g])
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(p.gainRange(b), p.gainRange(a)) })
	width := min(max(maxExtensions/options, 16), 1<<15)

	rest := relaxation{steps: slices.Clone(p.steps)}
	layers := [][]partial{{{}}}
	var next []partial
	for at, g := range order {
		rest.drop(p, g, order[at+1:])
		next = next[:0]
		for _, o := range p.frontier[g] {
			for i, from := range layers[at] {
				sum := from.plus(p.groups[g][o])
				more, fits := rest.gain(budget - sum.Weight)
				if !fits {
					break
				}
				if sum.Gain+more > greedy.Gain {
					next = append(next, partial{sum, sum.Gain + more, int32(i), int32(o)})
				}
			}
		}
		if len(next) == 0 {
			return choice
		}
		layers = append(layers, narrow(nonDominated(next, func(s partial) Option { return s.Option }), width))
	}
	best := len(layers[len(order)]) - 1
	for at, g := range slices.Backward(order) {
		s := layers[at+1][best]
		choice[g], best = int(s.option), int(s.parent)
	}
	return choice
}

func (p *Problem) gainRange(g int) float64 {
	order := p.frontier[g]
	return p.groups[g][order[len(order)-1]].Gain - p.groups[g][order[0]].Gain
}

// narrow copies up to width partials, in order. It takes the best bound of each
// run of neighbours, since the best of all would be nearly alike.
func narrow(all []partial, width int) []partial {
	if len(all) <= width {
		return slices.Clone(all)
	}
	kept := make([]partial, width)
	for i := range kept {
		kept[i] = slices.MaxFunc(all[i*len(all)/width:(i+1)*len(all)/width], func(a, b partial) int { return cmp.Compare(a.bound, b.bound) })
	}
	return kept
}

// A relaxation is the undecided groups, with fractions of a step allowed.
type relaxation struct {
	steps []step
	sums  []Option // before each step, and after the last
}

// drop takes a group out, which leaves the others.
func (r *relaxation) drop(p *Problem, group int, others []int) {
	r.steps = slices.DeleteFunc(r.steps, func(s step) bool { return s.group == group })
	var sum Option
	for _, g := range others {
		sum = sum.plus(p.groups[g][p.frontier[g][0]])
	}
	r.sums = append(r.sums[:0], sum)
	for _, s := range r.steps {
		sum = sum.plus(s.Option)
		r.sums = append(r.sums, sum)
	}
}

// gain bounds what the groups can gain within a budget.
func (r *relaxation) gain(budget float64) (gain float64, fits bool) {
	i := sort.Search(len(r.sums), func(i int) bool { return r.sums[i].Weight > budget }) - 1
	if i < 0 {
		return 0, false
	}
	if gain = r.sums[i].Gain; i < len(r.steps) {
		gain += (budget - r.sums[i].Weight) / r.steps[i].Weight * r.steps[i].Gain
	}
	return gain, true
}
