package hybrid_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// keepRunners stops the collector, which would take away what a loop keeps from its last run.
func keepRunners(t *testing.T) {
	percent := debug.SetGCPercent(-1)
	t.Cleanup(func() { debug.SetGCPercent(percent) })
}

// runResized runs some chains, each always of one plan, on arrays and boxes that a seed
// picks, and returns all that they compute.
func runResized(t *testing.T, rt *hybrid.Runtime, name string, seed uint64) (results []float64) {
	r := rand.New(rand.NewPCG(seed, 31))
	ny, nx, bins := 3+r.IntN(1<<r.IntN(8)), 3+r.IntN(1<<r.IntN(7)), 1+r.IntN(9)
	array := func(shape ...int) *hybrid.Array[float64] {
		n := 1
		for _, length := range shape {
			n *= length
		}
		data := noise[float64](r.Uint64(), n)
		if r.IntN(3) == 0 {
			return wrap(t, rt, data, shape...)
		}
		return from(t, rt, data, shape...)
	}
	u, next, turned := array(ny, nx), array(ny, nx), array(nx, ny)
	line, shifted, sums := array(ny*nx), array(ny*nx), array(bins, 2)
	keys := make([]int, ny*nx)
	for i := range keys {
		keys[i] = r.IntN(bins)
	}
	inner, all := hybrid.Range2(1, 1+r.IntN(ny-1), 1, nx-1), hybrid.Range2(0, ny, 0, nx)
	total, by := 0.0, r.IntN(3)
	for _, calls := range [][]hybrid.Call{
		{k.HeatOver(inner, next, u, r.Float64()), hybrid.Swap(next, u)},
		{k.TorusOver(all, next, u), hybrid.Swap(next, u), k.RelaxOver(inner.Checker(r.IntN(2)), u)},
		{k.TotalOver(inner, u, &total), k.NudgeOver(all, u, &total), k.ScatterOver(inner, turned, u)},
		{k.FlattenOver(inner, line, u, nx), hybrid.Do(func() error { return nil }), k.ShiftByOver(hybrid.Range1(0, ny*nx-2), shifted, line, &by)},
		{k.TallyOver(hybrid.Range1(0, r.IntN(ny*nx)), zeros[int32](t, rt, bins), sums, from(t, rt, keys), shifted)},
	} {
		require.NoError(t, hybrid.NewFor(rt, name).Repeat(t.Context(), 1+r.IntN(6), calls...))
	}
	for _, a := range []*hybrid.Array[float64]{u, next, turned, shifted, sums} {
		results = append(results, read(t, a)...)
	}
	return append(results, total)
}

// What a loop keeps from one run must not show in the next, which has other sizes.
func TestOnePlanServesAnySizes(t *testing.T) {
	shrinkRanks(t)
	keepRunners(t)
	want, reference := make([][]float64, trials(36)), open(t, "cpu")
	for seed := range want {
		want[seed] = runResized(t, reference, fmt.Sprint("new ", seed), uint64(seed))
	}
	check := func(rt *hybrid.Runtime) {
		for seed := range want {
			same(t, want[seed], runResized(t, rt, "kept", uint64(seed)), "seed", seed)
		}
	}
	for _, devices := range []string{"cpu", "sim:0", "cpu=1,sim=2", "cpu,sim"} {
		check(open(t, devices, &simdev.Device{}, &simdev.Device{}))
	}
	onRanks(t, 3, func(rank int) []hybrid.Option {
		return withSims([]string{"cpu", "sim", "cpu=1,sim=1"}[rank], &simdev.Device{})
	}, check)
}

func TestRanksCancelInTimeAfterASmallerBox(t *testing.T) {
	const n, point = 4000, 5 * time.Microsecond
	keepRunners(t)
	simulate(t, 2, func(t *testing.T) {
		onRanks(t, 2, func(int) []hybrid.Option {
			return withSims("sim", &simdev.Device{Seconds: func(_ *abi.Kernel, points int) float64 { return float64(points) * point.Seconds() }})
		}, func(rt *hybrid.Runtime) {
			u, loop := from(t, rt, make([]float64, n)), hybrid.NewFor(rt, "grow")
			for _, points := range []int{n, 2} {
				require.NoError(t, loop.Repeat(context.Background(), 50, k.ShiftOver(hybrid.Range1(0, points), u, u, 0)))
			}

			ctx, cancel := context.WithTimeout(t.Context(), 120*time.Millisecond)
			defer cancel()
			require.ErrorIs(t, loop.Repeat(ctx, math.MaxInt, k.ShiftOver(hybrid.Range1(0, n), u, u, 0)), context.DeadlineExceeded)
			deadline, _ := ctx.Deadline()
			assert.LessOrEqual(t, time.Since(deadline), 200*time.Millisecond)
		})
	})
}
