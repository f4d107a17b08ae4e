package place

import (
	"math"
	"slices"
)

// Giving each task in turn to whichever site ends it first wastes a site on work
// that it does badly, while work that suits it waits. The shortest division of
// all the work is a linear programme. Its dual is a price on each site's time,
// at which every kind goes where it is cheapest and all sites end together.
const (
	sharpness     = 32 // a site that is 10% dearer gets a twentieth of the share
	maxPriceSteps = 128
	levelWithin   = 0.9997 // prices have settled once none falls to less than this part in a step
	tieRatio      = 1.02   // costs within it count as equal
	minPrice      = 1e-6
)

// reprice raises the prices of overloaded sites until the loads are level,
// unless little has changed since it last did.
func (b *Board[T]) reprice() {
	if b.repriceIn > 0 && len(b.prices) == len(b.Sites) {
		return
	}
	if len(b.prices) != len(b.Sites) {
		b.prices = slices.Repeat([]float64{1}, len(b.Sites))
	}
	kinds, loads := b.expected[:min(len(b.expected), maxKinds)], make([]float64, len(b.Sites))
	for range maxPriceSteps {
		clear(loads)
		for _, k := range kinds {
			b.divide(k)
			for site, share := range k.shares {
				loads[site] += k.leftWork * share * b.unitSeconds(k, site)
			}
		}
		longest, level := slices.Max(loads), true
		for site := 0; site < len(loads) && longest > 0; site++ {
			lowered := max(b.prices[site]*(1-(1-loads[site]/longest)*1.5/sharpness), minPrice)
			level = level && lowered > levelWithin*b.prices[site]
			b.prices[site] = lowered
		}
		top := slices.Max(b.prices)
		for site := range b.prices {
			b.prices[site] /= top
		}
		if level {
			break
		}
	}
	b.repriceIn = 0
	for _, k := range kinds {
		b.repriceIn += k.left
	}
	b.repriceIn = 4 + b.repriceIn/16
}

func (b *Board[T]) cost(k *Kind[T], site int) float64 {
	if !k.Paces[site].known() {
		return math.Inf(1)
	}
	return b.prices[site] * b.unitSeconds(k, site)
}

func (b *Board[T]) cheapest(k *Kind[T]) float64 {
	least := math.Inf(1)
	for site := range b.Sites {
		least = min(least, b.cost(k, site))
	}
	return least
}

// divide shares a kind among the sites, nearly all to the cheapest.
func (b *Board[T]) divide(k *Kind[T]) {
	k.shares = k.shares[:0]
	least, sum := b.cheapest(k), 0.0
	if math.IsInf(least, 1) {
		return
	}
	for site := range b.Sites {
		share := least / b.cost(k, site)
		for power := 1; power < sharpness; power *= 2 {
			share *= share
		}
		k.shares, sum = append(k.shares, share), sum+share
	}
	for site := range k.shares {
		k.shares[site] /= sum
	}
}

// relativeCost returns a kind's cost at a site over its least anywhere. It is 0 if
// the site has yet to time the kind, and 1 for all that are near enough to tie.
func (b *Board[T]) relativeCost(k *Kind[T], site int) float64 {
	switch {
	case len(b.prices) != len(b.Sites):
		return 1
	case !k.Paces[site].known():
		return 0
	}
	return max(b.cost(k, site)/b.cheapest(k)/tieRatio, 1)
}
