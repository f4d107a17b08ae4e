package energysim

import (
	"cmp"
	"math"
	"slices"

	"github.com/troika/troika/energy"
)

// Exact returns the fewest joules of any plan, and the most seconds that a plan
// may take. It shares no code with the planner.
//
// With a price on time, each row has a regret: its cost over its region's
// cheapest. A plan within the limit uses at least floor + its regrets. So once
// every plan of regret up to g has been listed, one that uses no more than
// floor + g is the best there is.
func Exact(profile energy.Profile, slowdown float64) (joules, limit float64) {
	regions := withSwitches(profile)
	baseline := 0.0
	for _, rows := range regions {
		limit, baseline = limit+rows[0].Seconds, baseline+rows[0].Joules
	}
	limit *= 1 + slowdown/100 + 1e-13

	price, lo := 1e9, 0.0
	cost := func(t energy.Total, price float64) float64 { return t.Joules + price*t.Seconds }
	cheapest := func(rows []energy.Total, price float64) energy.Total {
		return slices.MinFunc(rows, func(a, b energy.Total) int { return cmp.Compare(cost(a, price), cost(b, price)) })
	}
	for range 80 {
		mid, seconds := (lo+price)/2, 0.0
		for _, rows := range regions {
			seconds += cheapest(rows, mid).Seconds
		}
		if seconds > limit {
			lo = mid
		} else {
			price = mid
		}
	}
	for regret := 1e-9 * baseline; ; regret = 2*regret + 1e-300 {
		plans, floor := []energy.Total{{}}, 0.0
		for _, rows := range regions {
			floor += cost(cheapest(rows, price), price)
			var longer []energy.Total
			for _, plan := range plans {
				for _, row := range rows {
					if t := (energy.Total{Seconds: plan.Seconds + row.Seconds, Joules: plan.Joules + row.Joules}); t.Seconds <= limit && cost(t, price) <= floor+regret {
						longer = append(longer, t)
					}
				}
			}
			plans = front(longer)
		}
		if n := len(plans); n > 0 && plans[n-1].Joules <= floor-price*limit+regret {
			return plans[n-1].Joules, limit
		}
	}
}

// front keeps the plans that use less than every faster one.
func front(plans []energy.Total) (kept []energy.Total) {
	slices.SortFunc(plans, func(a, b energy.Total) int { return cmp.Compare(a.Seconds, b.Seconds) })
	least := math.Inf(1)
	for _, plan := range plans {
		if plan.Joules < least {
			kept, least = append(kept, plan), plan.Joules
		}
	}
	return kept
}

// withSwitches returns each region's totals, the highest frequency first.
func withSwitches(profile energy.Profile) (regions [][]energy.Total) {
	sorted := slices.SortedFunc(slices.Values(profile), func(a, b energy.Row) int {
		return cmp.Or(cmp.Compare(a.Region, b.Region), cmp.Compare(b.MHz, a.MHz))
	})
	for i, row := range sorted {
		if i == 0 || row.Region != sorted[i-1].Region {
			regions = append(regions, nil)
		} else {
			row.Seconds += 20e-6 * float64(max(row.Calls, 1))
		}
		regions[len(regions)-1] = append(regions[len(regions)-1], energy.Total{Seconds: row.Seconds, Joules: row.Joules})
	}
	return regions
}
