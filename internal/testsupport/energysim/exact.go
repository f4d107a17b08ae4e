package energysim

import (
	"cmp"
	"math"
	"slices"

	"github.com/troika/troika/energy"
)

// Exact returns the fewest joules of any plan within a slowdown, and the most
// seconds that such a plan may take. It shares no code with the planner.
//
// It lists every unbeaten plan that uses at most ceiling, and returns infinity
// if there is none. A partial plan is dropped only on proof: at any price on
// time, the rest must cost at least the sum of each region's cheapest row.
func Exact(profile energy.Profile, slowdown, ceiling float64) (joules, limit float64) {
	regions := withSwitches(profile)
	slices.SortFunc(regions, func(a, b []energy.Total) int { return cmp.Compare(b[0].Joules, a[0].Joules) })
	for _, rows := range regions {
		limit += rows[0].Seconds
	}
	limit *= 1 + slowdown/100 + 1e-13

	fair := fairPrice(regions, limit)
	prices := []float64{fair, 0}
	for step := 0.005; step < 20; step *= 1.5 {
		prices = append(prices, fair*math.Exp(step), fair*math.Exp(-step))
	}
	plans := []energy.Total{{}}
	for i, rows := range regions {
		floors := make([]float64, len(prices)) // of the regions after this one
		for k, price := range prices {
			for _, later := range regions[i+1:] {
				floors[k] += cost(cheapest(later, price), price)
			}
		}
		var longer []energy.Total
		for _, plan := range plans {
		next:
			for _, row := range rows {
				t := energy.Total{Seconds: plan.Seconds + row.Seconds, Joules: plan.Joules + row.Joules}
				for k, price := range prices {
					if cost(t, price)+floors[k] > (ceiling+price*limit)*(1+1e-12) || t.Seconds > limit {
						continue next
					}
				}
				longer = append(longer, t)
			}
		}
		plans = front(longer)
	}
	if plans == nil {
		return math.Inf(1), limit
	}
	return plans[len(plans)-1].Joules, limit
}

func cost(t energy.Total, price float64) float64 { return t.Joules + price*t.Seconds }

func cheapest(rows []energy.Total, price float64) energy.Total {
	return slices.MinFunc(rows, func(a, b energy.Total) int { return cmp.Compare(cost(a, price), cost(b, price)) })
}

// fairPrice is the lowest price on time at which the cheapest rows meet the limit.
func fairPrice(regions [][]energy.Total, limit float64) float64 {
	lo, hi := 0.0, 1e9
	for range 80 {
		price, seconds := (lo+hi)/2, 0.0
		for _, rows := range regions {
			seconds += cheapest(rows, price).Seconds
		}
		if seconds > limit {
			lo = price
		} else {
			hi = price
		}
	}
	return hi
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
