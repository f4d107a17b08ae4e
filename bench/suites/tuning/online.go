package tuning

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
)

// holding times a settled tuner round an empty function, with any searches that noise sets off.
func holding(b *harness.B) error {
	rt, err := hybrid.Open(hybrid.WithDevices("cpu"))
	if err != nil {
		return err
	}
	defer rt.Close()
	tuner := hybrid.NewTuner(rt, "empty", param.Int("batch", 1, 4096, 64), param.Choice("mode", "map", "sort", "scan"))
	n := harness.Pick(b, 1_000_000, 50_000)
	var rounds []float64
	for range 8 {
		began := time.Now()
		for range n {
			if err := tuner.Run(func() error { return nil }); err != nil {
				return err
			}
		}
		rounds = append(rounds, float64(time.Since(began))/float64(n))
	}
	b.Figure(harness.Figure{Value: harness.Median(rounds[1:]), Unit: "ns", Target: harness.AtMost(100), Note: "one Run of an empty function"})
	return nil
}

// online runs the search on a simulated program: 200 iterations of 5 ms at best,
// with 5% noise and four parameters. Only the search's own time is real.
func online(b *harness.B) error {
	const iterations, pace = 200, 5e-3
	size := optimize.Dim{Len: 4096, Ordered: true, Value: func(level int) float64 { return float64(level + 1) }}
	count := optimize.Dim{Len: 16, Ordered: true}
	space := optimize.Space{Dims: []optimize.Dim{size, count, count, {Len: 3}}, Start: optimize.Point{63, 8, 8, 0}}

	seeds := harness.Pick[uint64](b, 100, 5)
	var untuned, tuned, final float64
	var searching time.Duration
	for seed := range seeds {
		rng := rand.New(rand.NewPCG(seed, 0))
		bestSize, x, y, mode := math.Exp2(3+8*rng.Float64()), rng.IntN(16), rng.IntN(16), rng.IntN(3)
		cost := func(p optimize.Point) float64 {
			off := math.Log2(float64(p[0]+1) / bestSize)
			return (1 + off*off/20 + float64((p[1]-x)*(p[1]-x)+(p[2]-y)*(p[2]-y))/100) * (1 + 0.3*float64((p[3]+3-mode)%3))
		}
		search, err := optimize.NewOnline(space, optimize.Hints{}, seed)
		if err != nil {
			return err
		}
		began := time.Now()
		for range iterations {
			p := search.Ask()
			tuned += cost(p) / iterations
			search.Tell(p, optimize.Sample{Seconds: pace * cost(p) * math.Exp(0.05*rng.NormFloat64())})
		}
		searching += time.Since(began)
		untuned, final = untuned+cost(space.Start), final+cost(search.Best())
	}
	n := float64(seeds)
	b.Figure(harness.Figure{
		Name: "ask-and-tell", Value: 100 * searching.Seconds() / (n * iterations * pace), Unit: "%",
		Target: harness.AtMost(1), Note: "of a 5 ms iteration, mean over the first 200",
	})
	b.Figure(harness.Figure{
		Name: "whole-run", Value: tuned / n, Unit: "x best",
		Note: fmt.Sprintf("simulated, trials included; untuned %.2f, final choice %.3f", untuned/n, final/n),
	})
	return nil
}

// transposer transposes a matrix in tuned tiles. It returns the tile of its last
// iteration, then the best that it knows.
var transposer = &harness.Child{Name: "tuning-transpose", Run: func(_ context.Context, args []int) ([]float64, error) {
	rt, err := hybrid.Open(hybrid.WithDevices("cpu"))
	if err != nil {
		return nil, err
	}
	rows := param.Int("rows", 1, side, side, param.PowersOfTwo())
	columns := param.Int("columns", 1, side, side, param.PowersOfTwo())
	tuner, m := hybrid.NewTuner(rt, "transpose", rows, columns), newMatrices()
	var tile []float64
	for range args[0] {
		tile = []float64{float64(rows.Get()), float64(columns.Get())}
		err = errors.Join(err, tuner.Run(func() error { m.transpose(rows.Get(), columns.Get()); return nil }))
	}
	tuner.Pause(true)
	return append(tile, float64(rows.Get()), float64(columns.Get())), errors.Join(err, rt.Close())
}}

const side = 1024

type matrices struct{ from, to []float32 }

func newMatrices() matrices {
	return matrices{slices.Repeat([]float32{1}, side*side), slices.Repeat([]float32{2}, side*side)}
}

func (m matrices) transpose(rows, columns int) {
	for y0 := 0; y0 < side; y0 += rows {
		for x0 := 0; x0 < side; x0 += columns {
			for y := y0; y < y0+rows; y++ {
				for x := x0; x < x0+columns; x++ {
					m.to[x*side+y] = m.from[y*side+x]
				}
			}
		}
	}
}

// secondProcess times the tile that a second process uses in its third iteration
// against the one that the first process ended with. One iteration is too noisy
// to judge 3% by, so both tiles are timed here, in turns.
func secondProcess(b *harness.B) error {
	first, err := b.Spawn(transposer, nil, harness.Pick(b, 300, 60))
	if err != nil {
		return err
	}
	second, err := b.Spawn(transposer, nil, 3)
	if err != nil {
		return err
	}
	m, tuned, resumed := newMatrices(), first[2:], second[:2]
	// over is the median ratio of a tile's time to the tuned one's, in pairs of either order.
	over := func(tile []float64, pairs int) float64 {
		ratios := make([]float64, pairs)
		for k := range ratios {
			var seconds [2]float64
			for _, i := range [2]int{k % 2, 1 - k%2} {
				t, began := [2][]float64{tile, tuned}[i], time.Now()
				m.transpose(int(t[0]), int(t[1]))
				seconds[i] = time.Since(began).Seconds()
			}
			ratios[k] = seconds[0] / seconds[1]
		}
		return harness.Median(ratios)
	}
	b.Figure(harness.Figure{
		Value: over(resumed, harness.Pick(b, 300, 40)), Unit: "x tuned", Target: harness.AtMost(1.03),
		Note: fmt.Sprintf("transpose: tuned tile %v, third iteration's %v; untuned takes %.1fx", tuned, resumed, over([]float64{side, side}, 10)),
	})
	return nil
}
