package energy

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/troika/troika/energy/internal/knapsack"
	"github.com/troika/troika/optimize"
)

// DefaultSwitch is the time that one change of frequency is taken to cost.
const DefaultSwitch = 10 * time.Microsecond

const (
	frontSeeds  = 48
	generations = 60
	// rounding is the part of the baseline's time that sums of floats may be off
	// by. Without it 1.07 s would be more than 7% over 1 s.
	rounding = 1e-14
)

// A Total is the time and energy of all regions under one choice of frequencies.
type Total struct {
	Seconds float64 `json:"seconds"`
	Joules  float64 `json:"joules"`
}

// A Plan is a frequency for each region. Make one with [NewPlan].
type Plan struct {
	MHz   map[string]int `json:"plan"`
	Total                // switches included

	Slowdown float64  `json:"-"` // the bound, in percent
	Baseline Total    `json:"-"` // with every region at its highest frequency
	Regions  []Choice `json:"-"` // by name
	Front    []Total  `json:"-"` // the best trades of time for energy that were found, fastest first
}

// A Choice is a region's row in a plan, and its row in the baseline.
type Choice struct {
	Row      // whose Seconds include the switches
	Baseline Row

	rows []Row // all, likewise, from the highest frequency down
}

// PlanOptions adjust [NewPlan].
type PlanOptions struct {
	// Slowdown is the percentage by which the plan may be slower than the baseline.
	Slowdown float64
	// Switch is the time of one change of frequency. A region below its highest
	// pays two for each call. Nil means [DefaultSwitch].
	Switch *time.Duration
}

func checkSlowdown(percent float64) error {
	if !(percent >= 0) || math.IsInf(percent, 0) {
		return fmt.Errorf("energy: %w: the slowdown is %v; give a percentage of 0 or more", ErrInvalid, percent)
	}
	return nil
}

// NewPlan picks the frequencies that use the fewest joules within the slowdown.
// The same profile and options always give the same plan.
//
// NSGA-II finds the front of time against energy. It is seeded with greedy plans
// along the whole front, and with one that dynamic programming has polished for the bound.
func NewPlan(profile Profile, opts PlanOptions) (*Plan, error) {
	switchTime := *cmp.Or(opts.Switch, new(DefaultSwitch))
	if switchTime < 0 {
		return nil, fmt.Errorf("energy: %w: the time of a switch is %v, which is negative", ErrInvalid, switchTime)
	}
	if err := checkSlowdown(opts.Slowdown); err != nil {
		return nil, err
	}
	regions, err := profile.regions()
	if err != nil {
		return nil, err
	}
	p := &Plan{MHz: map[string]int{}, Slowdown: opts.Slowdown}
	groups := make([][]knapsack.Option, len(regions))
	for g, rows := range regions {
		for i := range rows {
			if i > 0 {
				rows[i].Seconds += 2 * switchTime.Seconds() * rows[i].calls()
			}
			groups[g] = append(groups[g], knapsack.Option{Weight: rows[i].Seconds - rows[0].Seconds, Gain: rows[0].Joules - rows[i].Joules})
		}
		p.Baseline = Total{p.Baseline.Seconds + rows[0].Seconds, p.Baseline.Joules + rows[0].Joules}
	}
	budget := p.Baseline.Seconds * (opts.Slowdown/100 + rounding)
	front, err := search(groups, budget)
	if err != nil {
		return nil, fmt.Errorf("energy: %w", err)
	}
	best := make(optimize.Point, len(regions)) // the baseline
	for _, s := range front {
		if s.Costs[0] <= budget && s.Costs[1] < 0 {
			best = s.Point
		}
		p.Front = append(p.Front, Total{p.Baseline.Seconds + s.Costs[0], p.Baseline.Joules + s.Costs[1]})
	}
	for g, rows := range regions {
		row := rows[best[g]]
		p.MHz[row.Region], p.Regions = row.MHz, append(p.Regions, Choice{row, rows[0], rows})
		p.Total = Total{p.Seconds + row.Seconds, p.Joules + row.Joules}
	}
	return p, nil
}

// search returns the front of added seconds against added joules, fastest first.
func search(groups [][]knapsack.Option, budget float64) ([]optimize.Solution, error) {
	costs := func(p optimize.Point) (c [2]float64) {
		for g, level := range p {
			c[0], c[1] = c[0]+groups[g][level].Weight, c[1]-groups[g][level].Gain
		}
		return c
	}
	space := optimize.Space{Start: make(optimize.Point, len(groups))}
	for _, options := range groups {
		space.Dims = append(space.Dims, optimize.Dim{Len: len(options), Ordered: true})
	}
	problem := knapsack.New(groups)
	// The solver adds in another order, so it keeps a little short of the budget
	// if its answer turns out to be over.
	polished := optimize.Point(problem.Solve(budget))
	if costs(polished)[0] > budget {
		polished = problem.Solve(budget * (1 - 1e-9))
	}
	seeds := []optimize.Point{polished}
	_, slowest := problem.Greedy(math.Inf(1))
	for i := range frontSeeds + 1 {
		seed, _ := problem.Greedy(slowest.Weight * math.Pow(float64(i)/frontSeeds, 2))
		seeds = append(seeds, seed)
	}
	front, err := optimize.Pareto(space, costs, optimize.ParetoOptions{Generations: generations, Seeds: seeds})
	if err != nil {
		return nil, err
	}
	// Crowding may have thinned out the very plan that was polished.
	mine := optimize.Solution{Point: polished, Costs: costs(polished)}
	beats := func(a, b optimize.Solution) bool { return a.Costs[0] <= b.Costs[0] && a.Costs[1] <= b.Costs[1] }
	if !slices.ContainsFunc(front, func(s optimize.Solution) bool { return beats(s, mine) }) {
		front = append(slices.DeleteFunc(front, func(s optimize.Solution) bool { return beats(mine, s) }), mine)
		slices.SortFunc(front, func(a, b optimize.Solution) int { return cmp.Compare(a.Costs[0], b.Costs[0]) })
	}
	return front, nil
}
