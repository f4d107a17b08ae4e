package tuning

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/hybrid"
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
