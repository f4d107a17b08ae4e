package hybrid_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// image is an array of a random pipeline. All but a margin of it holds values.
type image struct {
	*hybrid.Array[float64]
	margin int // -1 if none of it does
}

// pipeline is a random chain. One seed gives the same calls, whether or not its temporaries are real.
type pipeline struct {
	*rand.Rand
	ny, nx       int
	kept, temps  []*image
	flat, coarse *hybrid.Array[float64]
	results      [32][2]float64
	calls        []hybrid.Call
	names        []string
}

// newPipeline puts NaN in the arrays that stand for temporaries, so that a stray read shows.
func newPipeline(t *testing.T, rt *hybrid.Runtime, seed uint64, temporary bool) *pipeline {
	p := &pipeline{Rand: rand.New(rand.NewPCG(seed, 2))}
	if p.ny, p.nx = 48+2*p.IntN(100), 48+2*p.IntN(12); p.IntN(10) == 0 {
		p.ny, p.nx = 48, 1100
	}
	scratch := func(size int, shape ...int) *hybrid.Array[float64] {
		if temporary {
			return temp[float64](t, rt, shape...)
		}
		return from(t, rt, slices.Repeat([]float64{math.NaN()}, size), shape...)
	}
	size := p.ny * p.nx
	for range 3 {
		p.kept = append(p.kept, &image{from(t, rt, noise[float64](p.Uint64(), size), p.ny, p.nx), 0})
		p.temps = append(p.temps, &image{scratch(size, p.ny, p.nx), -1})
	}
	p.flat, p.coarse = scratch(size, size), scratch(size/4, p.ny/2, p.nx/2)
	for stages := 2 + p.IntN(6); len(p.names) < stages; {
		p.grow(p.temps, p.kept)
	}
	for _, from := range p.temps {
		if from.margin >= 0 {
			p.add("out", k.WideOver(p.inner(from.margin+3), p.kept[p.IntN(3)].Array, from.Array))
		}
	}
	if p.IntN(2) == 0 {
		p.add("swap", hybrid.Swap(p.kept[0].Array, p.kept[1].Array))
	}
	return p
}

func (p *pipeline) inner(margin int) hybrid.Box2 {
	return hybrid.Range2(margin, p.ny-margin, margin, p.nx-margin)
}

func (p *pipeline) add(name string, calls ...hybrid.Call) {
	p.calls, p.names = append(p.calls, calls...), append(p.names, name)
}

// grow may add a stage, which more often than not reads and writes temporaries.
func (p *pipeline) grow(temps, kept []*image) {
	all := slices.Concat(temps, temps, kept)
	dst, src := all[p.IntN(len(all))], all[p.IntN(len(all))]
	if dst == src || src.margin < 0 {
		return
	}
	wrote := func(margin int) hybrid.Box2 {
		if dst.margin < 0 || margin < dst.margin {
			dst.margin = margin
		}
		return p.inner(margin)
	}
	m, ny, nx, result := src.margin, p.ny, p.nx, &p.results[len(p.names)]
	switch kind := p.IntN(16); {
	case kind < 4:
		p.add("heat", k.HeatOver(wrote(m+1), dst.Array, src.Array, 0.2))
	case kind == 4 && dst.margin >= 0:
		p.add("wide", k.WideOver(wrote(max(m+3, dst.margin)), dst.Array, src.Array))
	case kind == 5 && m == 0:
		p.add("clamp", k.ClampOver(wrote(0), dst.Array, src.Array, &result[0], &result[1]))
	case kind == 6 && m == 0:
		p.add("torus", k.TorusOver(wrote(0), dst.Array, src.Array))
	case kind == 7 && m <= 1:
		src.margin = 0
		p.add("edges", k.WallsOver(hybrid.Range1(1, ny-1), src.Array),
			k.CopyRowOver(hybrid.Range1(0, nx), src.Array, 0, 1), k.CopyRowOver(hybrid.Range1(0, nx), src.Array, ny-1, ny-2))
	case kind == 8 && m <= 1:
		src.margin = 0
		p.add("lids", k.WallsOver(hybrid.Range1(1, ny-1), src.Array), k.LidsOver(hybrid.Range1(0, nx), src.Array))
	case kind == 9:
		p.add("relax", k.RelaxOver(p.inner(m+1).Checker(0), src.Array), k.RelaxOver(p.inner(m+1).Checker(1), src.Array))
	case kind == 10:
		p.add("flat", k.FlattenOver(p.inner(m), p.flat, src.Array, nx), k.FlatStencilOver(wrote(m+1), dst.Array, p.flat, nx))
	case kind == 11 && m == 0 && dst.margin >= 0:
		p.add("coarse", k.RestrictOver(hybrid.Range2(0, ny/2, 0, nx/2), p.coarse, src.Array), k.ProlongOver(p.inner(dst.margin), dst.Array, p.coarse))
	case kind == 12:
		p.add("total", k.TotalOver(p.inner(m), src.Array, &result[0]))
	case kind == 13:
		cut := m + 1 + p.IntN(ny-2*m-2)
		wrote(m + 1)
		p.add("halves", k.HeatOver(hybrid.Range2(cut, ny-m-1, m+1, nx-m-1), dst.Array, src.Array, 0.1),
			k.HeatOver(hybrid.Range2(m+1, cut, m+1, nx-m-1), dst.Array, src.Array, 0.2))
	case kind == 14 && dst.margin >= 0:
		n, lo := min(ny, nx), max(m, dst.margin)
		p.add("transpose", k.TransposeOver(hybrid.Range2(lo, n-lo, lo, n-lo), dst.Array, src.Array))
	case kind == 15 && p.IntN(2) == 0:
		p.add("do", hybrid.Do(func() error { return nil }))
	}
}

func TestRandomPipelinesGiveTheBitsOfWholeArrays(t *testing.T) {
	shrink(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	whole := open(t, "cpu")
	for devices, seeds := range map[string]uint64{"cpu": 150, "sim:0": 5, "cpu=1,sim=2": 20} {
		if testing.Short() {
			seeds /= 5
		}
		for seed := range seeds {
			t.Run(fmt.Sprint(devices, "/", seed), func(t *testing.T) {
				want, steps := newPipeline(t, whole, seed, false), 1+int(seed%3*4)
				require.NoError(t, hybrid.NewFor(whole, "whole").Repeat(t.Context(), steps, want.calls...))

				t.Setenv("TROIKA_PARAMS", fmt.Sprintf("piped.tile_rows=%d,piped.threads=%d", 1<<want.IntN(5), 1+want.IntN(4)))
				var sims []*simdev.Device
				if strings.Contains(devices, "sim") {
					sims = []*simdev.Device{{}, {}}
				}
				rt := open(t, devices, sims...)
				got := newPipeline(t, rt, seed, true)
				require.NoError(t, hybrid.NewFor(rt, "piped").Repeat(t.Context(), steps, got.calls...), got.names)
				for i := range want.kept {
					same(t, read(t, want.kept[i].Array), read(t, got.kept[i].Array), got.names)
				}
				require.Equal(t, want.results, got.results, got.names)
			})
		}
	}
}

func TestRandomPipelinesOnRanksAndAsTasks(t *testing.T) {
	shrinkRanks(t)
	const seeds, steps = 12, 5
	whole := open(t, "cpu")
	var want [seeds][]float64
	for seed := range want {
		p := newPipeline(t, whole, uint64(seed), false)
		require.NoError(t, hybrid.NewFor(whole, "whole").Repeat(t.Context(), steps, p.calls...))
		want[seed] = read(t, p.kept[0].Array)

		p, queue := newPipeline(t, whole, uint64(seed), true), hybrid.NewTask(whole, "tasks")
		for range steps {
			require.NoError(t, queue.Submit(t.Context(), p.calls...))
		}
		require.NoError(t, queue.Wait(t.Context()))
		same(t, want[seed], read(t, p.kept[0].Array), p.names)
	}
	onRanks(t, 3, nil, func(rt *hybrid.Runtime) {
		for seed := range want {
			p := newPipeline(t, rt, uint64(seed), true)
			require.NoError(t, hybrid.NewFor(rt, "ranks").Repeat(t.Context(), steps, p.calls...))
			same(t, want[seed], read(t, p.kept[0].Array), p.names)
		}
	})
}
