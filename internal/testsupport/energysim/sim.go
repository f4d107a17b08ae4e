// Package energysim is simulated processors and an exact planner, for the tests
// and benchmarks of package energy.
package energysim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/troika/troika/energy"
)

// A Region is work that is partly bound by memory and partly by arithmetic.
type Region struct {
	Name               string
	Memory, Arithmetic float64 // seconds in one call at the highest frequency
	Calls              int64
}

// A Processor differs on purpose from the model that energy.Profile.Predict
// fits: memory and arithmetic overlap in part, its voltage has a floor, and it
// leaks more at a higher voltage.
type Processor struct {
	MHz             []int   // rising
	Static, Dynamic float64 // watts at the highest frequency
}

// NewProcessor draws a processor with a number of frequencies.
func NewProcessor(rng *rand.Rand, levels int) Processor {
	p := Processor{Static: 15 + 45*rng.Float64(), Dynamic: 50 + 70*rng.Float64()}
	top := 2600 + 100*rng.IntN(12)
	for i := range levels {
		p.MHz = append(p.MHz, top-(levels-1-i)*(top-1200)/max(levels-1, 1))
	}
	return p
}

// NewProgram draws regions, with calls of 1 ms to 1 s. The first is bound by
// memory and the second by arithmetic.
func NewProgram(rng *rand.Rand, n int) (regions []Region) {
	for i := range n {
		call, memory := math.Pow(10, -3*rng.Float64()), rng.Float64()
		if i < 2 {
			memory = 0.9 - 0.85*float64(i)
		}
		calls := int64(math.Ceil((0.1 + 2*rng.Float64()) / call))
		regions = append(regions, Region{fmt.Sprint("region ", i), call * memory, call * (1 - memory), calls})
	}
	return regions
}

// Call returns the time and the power of one call.
func (p Processor) Call(r Region, mhz int) (seconds, watts float64) {
	speed := float64(mhz) / float64(slices.Max(p.MHz))
	arithmetic := r.Arithmetic / speed
	seconds = r.Memory + arithmetic - 0.2*min(r.Memory, arithmetic)
	volts := max(0.45+0.55*speed, 0.72)
	return seconds, p.Static*(0.6+0.4*volts) + p.Dynamic*volts*volts*speed*(0.6+0.4*arithmetic/seconds)
}

// Row returns a region's true totals at a frequency.
func (p Processor) Row(r Region, mhz int) energy.Row {
	seconds, watts := p.Call(r, mhz)
	seconds *= float64(r.Calls)
	return energy.Row{Region: r.Name, MHz: mhz, Seconds: seconds, Joules: seconds * watts, Calls: r.Calls}
}

// Profile returns the true rows at some frequencies.
func (p Processor) Profile(regions []Region, mhz []int) (profile energy.Profile) {
	for _, r := range regions {
		for _, f := range mhz {
			profile = append(profile, p.Row(r, f))
		}
	}
	return profile
}

// BestSingle returns the fewest joules that one frequency for the whole program
// gives within a slowdown. It pays for no switch.
func (p Processor) BestSingle(regions []Region, slowdown float64) float64 {
	best, limit := math.Inf(1), math.Inf(1)
	for _, f := range slices.Backward(p.MHz) {
		var total energy.Total
		for _, row := range p.Profile(regions, []int{f}) {
			total.Seconds, total.Joules = total.Seconds+row.Seconds, total.Joules+row.Joules
		}
		if limit = min(limit, total.Seconds*(1+slowdown/100)); total.Seconds <= limit {
			best = min(best, total.Joules)
		}
	}
	return best
}

// Rough returns a profile with no physics in it: each region has frequencies of
// its own, sizes span four decades, and a lower frequency may be faster or use more.
func Rough(rng *rand.Rand, regions, levels int) (profile energy.Profile) {
	for r := range regions {
		size, calls := math.Pow(10, 2-4*rng.Float64()), 1+rng.Int64N(500)
		for level := range levels {
			depth := float64(level) / float64(levels)
			profile = append(profile, energy.Row{
				Region: fmt.Sprint("r, ", r), MHz: 4000 - 200*level - rng.IntN(100), Calls: calls,
				Seconds: size * (1 + depth*rng.Float64() + 0.03*rng.Float64()), Joules: 80 * size * (1 - depth*(rng.Float64()-0.2)/2),
			})
		}
	}
	return profile
}
