package cflags

import (
	"math"
	"slices"
)

// An estimate is the ratio of two programs' times, from runs taken side by side.
type estimate struct {
	log, spread float64 // the logarithm of the ratio, and its standard error
	least       float64 // the lowest ratio of any pair
}

func median(xs []float64) float64 {
	sorted := slices.Sorted(slices.Values(xs))
	return (sorted[len(xs)/2] + sorted[(len(xs)-1)/2]) / 2
}

// compare estimates a's time over b's. It uses a trimmed mean and its winsorised
// variance, since a run that something else disturbed can be any amount too long.
func compare(a, b []float64) estimate {
	n := len(a)
	logs := make([]float64, n)
	for i := range logs {
		logs[i] = math.Log(a[i] / b[i])
	}
	slices.Sort(logs)
	cut := n / 5
	kept := logs[cut : n-cut]
	var mean, squares float64
	for _, x := range kept {
		mean += x / float64(len(kept))
	}
	if len(kept) < 2 {
		return estimate{mean, math.Inf(1), math.Exp(logs[0])}
	}
	for _, x := range logs {
		x = min(max(x, kept[0]), kept[len(kept)-1]) - mean
		squares += x * x
	}
	return estimate{mean, math.Sqrt(squares / float64(len(kept)*(len(kept)-1))), math.Exp(logs[0])}
}

func (e estimate) ratio() float64 { return math.Exp(e.log) }

// margin is how many standard errors make a difference real. The search makes hundreds of comparisons.
const margin = 2.5

func (e estimate) below(ratio float64) bool { return e.log+margin*e.spread < math.Log(ratio) }
func (e estimate) above(ratio float64) bool { return e.log-margin*e.spread > math.Log(ratio) }

// Ratios of times that the search acts on.
const (
	improvement = 0.997 // a challenger must be surely below this
	harmless    = 1.01  // dropping flags may cost this much
	realGain    = 0.99  // the result must be surely below this
)

// A rule says whether a duel is over, given the estimate from so many pairs of runs.
type rule func(e estimate, pairs int) bool

const minPairs, maxPairs = 7, 25

// challenge spends few runs on a loser, and enough on a possible winner to be sure.
// An early loser must have lost every pair, so that one disturbed run cannot sink a good build.
func challenge(e estimate, pairs int) bool {
	switch {
	case pairs < 2:
		return e.least > 1.5
	case pairs < 4:
		return e.least > 1.05
	case pairs < minPairs:
		return e.least > improvement
	}
	return e.ratio() > improvement || e.below(improvement) || pairs >= maxPairs
}

// rematch runs until it is clear whether a challenger that has won once is better.
func rematch(e estimate, pairs int) bool { return decided(e, pairs, improvement) }

// equivalence runs until it is clear whether a simpler build is as fast.
func equivalence(e estimate, pairs int) bool { return decided(e, pairs, harmless) }

func decided(e estimate, pairs int, ratio float64) bool {
	return pairs >= minPairs && (e.below(ratio) || e.above(ratio)) || pairs >= 2*maxPairs
}

// duel times a and b in pairs, swapping which goes first, until the rule is met.
func duel(a, b func() (float64, error), over rule) (estimate, int, error) {
	var times [2][]float64
	sides := [2]func() (float64, error){a, b}
	for pairs := 1; ; pairs++ {
		for _, side := range [2]int{1 - pairs%2, pairs % 2} {
			t, err := sides[side]()
			if err != nil {
				return estimate{}, pairs, err
			}
			times[side] = append(times[side], t)
		}
		if e := compare(times[0], times[1]); over(e, pairs) {
			return e, pairs, nil
		}
	}
}
