// Package pricing values options by following random paths of a share's price.
package pricing

import (
	"context"
	"math"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/kmath"
)

//go:generate go tool troikagen

// Option is a call on a share whose price is a geometric Brownian motion.
type Option struct {
	Spot, Strike, Rate, Volatility, Years float64
	Dates                                 int // on which the price is taken; even
}

// Sample is an option at the money, observed about weekly.
var Sample = Option{Spot: 100, Strike: 100, Rate: 0.05, Volatility: 0.2, Years: 1, Dates: 52}

// path returns what the option pays on one path: if it is struck on the average
// price, if on the last, and the square of the first.
//
//troika:kernel reduce=sum,sum,sum
func path(i int, o Option, batch *int) (asian, european, square float64) {
	dt := o.Years / float64(o.Dates)
	drift, spread := (o.Rate-o.Volatility*o.Volatility/2)*dt, o.Volatility*math.Sqrt(dt)
	price, sum := o.Spot, 0.0
	for pair := range o.Dates / 2 {
		a, b := kmath.Normal2(uint64(*batch), uint64(pair), uint64(i))
		price *= kmath.Exp(drift + spread*a)
		sum += price
		price *= kmath.Exp(drift + spread*b)
		sum += price
	}
	asian = max(sum/float64(o.Dates)-o.Strike, 0)
	return asian, max(price-o.Strike, 0), asian * asian
}

// Pricer follows paths in batches.
type Pricer struct {
	option       Option
	paths, done  int // in a batch, and batches so far
	batch, total struct{ asian, european, square float64 }
	loop         *hybrid.For
}

// New returns a pricer with so many paths in a batch.
func New(rt *hybrid.Runtime, o Option, paths int) *Pricer {
	return &Pricer{option: o, paths: paths, loop: hybrid.NewFor(rt, "options")}
}

// Reset forgets the paths so far.
func (p *Pricer) Reset(context.Context) error {
	*p = Pricer{option: p.option, paths: p.paths, loop: p.loop}
	return nil
}

// Cells returns the number of prices in a batch.
func (p *Pricer) Cells() int { return p.paths * p.option.Dates }

// Advance follows that many more batches.
func (p *Pricer) Advance(ctx context.Context, batches int) error {
	b, t := &p.batch, &p.total
	return p.loop.Repeat(ctx, batches,
		pathOver(hybrid.Range1(0, p.paths), p.option, &p.done, &b.asian, &b.european, &b.square),
		hybrid.Do(func() error {
			t.asian, t.european, t.square = t.asian+b.asian, t.european+b.european, t.square+b.square
			p.done++
			return nil
		}))
}

// Prices returns the values of the two options, and the standard error of the first.
func (p *Pricer) Prices() (asian, european, stdErr float64) {
	n, t := float64(max(p.done*p.paths, 1)), p.total
	discount, mean := kmath.Exp(-p.option.Rate*p.option.Years), t.asian/n
	return discount * mean, discount * t.european / n, discount * math.Sqrt(max(t.square/n-float64(mean*mean), 0)/n)
}
