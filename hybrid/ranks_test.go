package hybrid_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/comm"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// onRanks runs a program on each rank of a cluster within this process. A rank
// that fails closes its runtime, which fails the others.
func onRanks(t *testing.T, ranks int, options func(rank int) []hybrid.Option, program func(rt *hybrid.Runtime)) {
	var wg sync.WaitGroup
	for rank, network := range comm.Loopback(ranks) {
		wg.Go(func() {
			opts := []hybrid.Option{engine.WithNetwork(network), hybrid.WithDevices("cpu")}
			if options != nil {
				opts = append(opts, options(rank)...)
			}
			rt, err := openRuntime(opts...)
			require.NoError(t, err)
			defer rt.Close()
			program(rt)
			require.NoError(t, rt.Close())
		})
	}
	wg.Wait()
}

func clusterReport(rt *hybrid.Runtime) hybrid.ClusterReport {
	report, _ := rt.Report().Sections["cluster"].(hybrid.ClusterReport)
	return report
}

func withSims(devices string, sims ...*simdev.Device) []hybrid.Option {
	return []hybrid.Option{hybrid.WithDevices(devices), simdev.With(sims...)}
}

// Shares go down to no rows, and each rank has its own mix of devices.
func TestRandomChainsOnRanks(t *testing.T) {
	shrinkRanks(t)
	var mu sync.Mutex
	overlapped := int64(0)
	for seed := 0; seed < trials(120) && !t.Failed(); seed++ {
		r := rand.New(rand.NewPCG(uint64(seed), 21))
		ranks, settings := []int{1, 2, 2, 3, 3, 7}[seed%6], randomConstants(t, r)
		shares, devices := make([]float64, ranks), make([]string, ranks)
		for rank := range ranks {
			shares[rank] = []float64{0, 0.02, 1, 1, 1, 2}[r.IntN(6)]
			devices[rank] = []string{"cpu", "cpu", "sim:0", "cpu=1,sim=2", "cpu,sim"}[r.IntN(5)]
		}
		shares[r.IntN(ranks)] = 1
		options := func(rank int) []hybrid.Option { return withSims(devices[rank], &simdev.Device{}, &simdev.Device{}) }
		onRanks(t, ranks, options, func(rt *hybrid.Runtime) {
			if cluster := (*engine.Runtime)(rt).Cluster(); cluster != nil {
				cluster.SetShares(shares)
			}
			newWorld(t, rt, rand.New(rand.NewPCG(uint64(seed), 22))).check(rt, fmt.Sprint("seed ", seed, shares, devices, settings))
			mu.Lock()
			defer mu.Unlock()
			overlapped += clusterReport(rt).Overlapped
		})
	}
	require.Positive(t, overlapped)
}

func TestHalosGoOnceForSeveralSteps(t *testing.T) {
	shrink(t)
	t.Setenv("TROIKA_TUNE", "off") // the depth must not come from this machine's timings
	const ny, nx, steps = 2400, 16, 640
	for name, stencil := range map[string]func(next, u *hybrid.Array[float64]) hybrid.Call{
		"bounded": func(next, u *hybrid.Array[float64]) hybrid.Call {
			return k.HeatOver(hybrid.Range2(1, ny-1, 1, nx-1), next, u, 0.2)
		},
		"periodic": func(next, u *hybrid.Array[float64]) hybrid.Call {
			return k.TorusOver(hybrid.Range2(0, ny, 0, nx), next, u)
		},
	} {
		solve := func(rt *hybrid.Runtime) []float64 {
			u, next := from(t, rt, noise[float64](1, ny*nx), ny, nx), zeros[float64](t, rt, ny, nx)
			require.NoError(t, hybrid.NewFor(rt, name).Repeat(t.Context(), steps, stencil(next, u), hybrid.Swap(next, u)))
			return read(t, u)
		}
		want := solve(open(t, "cpu"))
		synctest.Test(t, func(t *testing.T) { // where no step is slow, so rounds are long
			onRanks(t, 3, nil, func(rt *hybrid.Runtime) {
				same(t, want, solve(rt), name)
				report := clusterReport(rt)
				require.Less(t, report.Exchanges, int64(steps/8), name)
				require.Equal(t, report.Exchanges, report.Overlapped, name)
				require.Positive(t, report.Overlapped, name)
				require.Less(t, report.Received, int64(1.2*2*steps*nx*8), "%s: a row a side for each step, and none of the output", name)
			})
		})
	}
}

func TestSlowRankGetsFewerRows(t *testing.T) {
	const ny, nx = 8200, 10
	t.Setenv("TROIKA_TUNE", "off")
	synctest.Test(t, func(t *testing.T) {
		options := func(rank int) []hybrid.Option {
			pace := []float64{1e-7, 2e-7, 1e-7}[rank]
			return withSims("sim:0", &simdev.Device{Seconds: func(_ *abi.Kernel, points int) float64 { return pace * float64(points) }})
		}
		onRanks(t, 3, options, func(rt *hybrid.Runtime) {
			u, next := zeros[float64](t, rt, ny, nx), zeros[float64](t, rt, ny, nx)
			step := k.HeatOver(hybrid.Range2(1, ny-1, 1, nx-1), next, u, 0.2)
			require.NoError(t, hybrid.NewFor(rt, "heat").Repeat(t.Context(), 60, step, hybrid.Swap(next, u)))
			require.InDeltaSlice(t, []float64{0.4, 0.2, 0.4}, clusterReport(rt).Shares, 0.01)
		})
	})
}

func TestAccumulationsAndWholeAxisReadsOnRanks(t *testing.T) {
	const n, bins = 5000, 37
	solve := func(rt *hybrid.Runtime) ([]int32, []float64, []int) {
		keys, ones := make([]int, n), make([]int, n)
		for i := range keys {
			keys[i], ones[i] = i*i%bins, 1+i%3
		}
		counts, sums := zeros[int32](t, rt, bins), zeros[float64](t, rt, bins, 2)
		at, in, out, all := from(t, rt, keys), from(t, rt, ones), zeros[int](t, rt, n), hybrid.Range1(0, n)
		require.NoError(t, hybrid.NewFor(rt, "tally").Repeat(t.Context(), 3,
			k.TallyOver(all, counts, sums, at, from(t, rt, noise[float64](3, n))),
			k.NudgeOver(hybrid.Range2(0, bins, 0, 2), sums, new(0.5)),
			k.GatherOver(all, out, in, at), hybrid.Swap(in, out)))
		return read(t, counts), read(t, sums), read(t, in)
	}
	counts, sums, gathered := solve(open(t, "cpu"))
	for _, ranks := range []int{2, 3, 7} {
		onRanks(t, ranks, nil, func(rt *hybrid.Runtime) {
			c, s, g := solve(rt)
			same(t, counts, c)
			same(t, sums, s)
			same(t, gathered, g)
		})
	}
}

// Some of these have more ranks than rows, and one is cut along its second axis.
func TestOwnedRows(t *testing.T) {
	shrinkRanks(t)
	for _, shape := range [][]int{{3, 3, 2}, {3, 130, 33}, {120, 4, 5}, {3, 0, 2}} {
		for _, ranks := range []int{1, 2, 7} {
			data := noise[float32](5, shape[0]*shape[1]*shape[2])
			var mu sync.Mutex
			visits := make([]int, len(data))
			onRanks(t, ranks, nil, func(rt *hybrid.Runtime) {
				a, b, written := zeros[float32](t, rt, shape...), zeros[float32](t, rt, shape...), 0
				require.NoError(t, a.WriteOwned(func(at int, run []float32) error {
					written += copy(run, data[at:])
					return nil
				}))
				require.LessOrEqual(t, written, len(data)/min(ranks, 3)+shape[0]*shape[2])
				require.NoError(t, a.ReadOwned(func(at int, run []float32) error {
					same(t, data[at:][:len(run)], run)
					mu.Lock()
					defer mu.Unlock()
					for i := range run {
						visits[at+i]++
					}
					return nil
				}))
				var encoded bytes.Buffer
				require.NoError(t, a.Encode(&encoded))
				require.NoError(t, b.Decode(&encoded))
				require.Zero(t, encoded.Len())
				part := make([]float32, len(data)/2)
				require.NoError(t, b.ReadAt(part, len(data)/3))
				same(t, data[len(data)/3:][:len(part)], part)
				require.ErrorIs(t, b.ReadAt(make([]float32, 1), len(data)), hybrid.ErrInvalid)
				if len(data) == 0 {
					return
				}

				require.NoError(t, hybrid.NewFor(rt, "planes").Run(t.Context(), k.PlanesOver(hybrid.Range2(1, shape[1]-1, 1, shape[2]), b, a)))
				want := slices.Clone(data)
				next, f := rowsOf(rowsOf(want, shape[2]), shape[1]), rowsOf(rowsOf(data, shape[2]), shape[1])
				for i := range (shape[1] - 2) * (shape[2] - 1) {
					k.Planes(1+i/(shape[2]-1), 1+i%(shape[2]-1), next, f)
				}
				same(t, want, read(t, b))
			})
			same(t, slices.Repeat([]int{1}, len(data)), visits)
		}
	}
}

func TestRanksOnOneHostShareItsGPUs(t *testing.T) {
	none := func() ([]device.Found, error) { return nil, nil }
	for want, seat := range map[string][2]int{"[sim:0 sim:2]": {0, 2}, "[sim:1]": {1, 2}, "[sim:2]": {5, 7}} {
		rt, err := openRuntime(append(withSims("", &simdev.Device{}, &simdev.Device{}, &simdev.Device{}),
			engine.WithDriver(device.CUDA, none), engine.WithDriver(device.OpenCL, none), engine.WithHostShare(seat[0], seat[1]))...)
		require.NoError(t, err)
		require.NoError(t, rt.WaitDevices(t.Context()))
		var used []string
		for _, d := range rt.Report().Devices[1:] {
			if d.Used {
				used = append(used, d.ID)
			}
		}
		require.Equal(t, want, fmt.Sprint(used))
		require.NoError(t, rt.Close())
	}
}
