// Package halide times stencils and image pipelines, as plain Go kernels, against Halide under
// the fastest of several schedules.
package halide

import (
	"fmt"
	"math"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

//go:generate go tool troikagen

// work is what a case does, but for its type.
type work struct {
	name       string
	side, rank int
	steps      int // of a stencil, or passes of a pipeline
	pipeline   bool
	target     float64

	// schedules are the best that a search found, with and without AVX-512. c/stencils.h and
	// c/pipelines.h explain their settings.
	schedules []string
}

type problem[T element] struct {
	work
	chain func(*grids[T]) calls
}

type anyProblem interface {
	asCase(resize func(*work)) harness.Case
}

const adams = "auto=Adams2019"

var named = []anyProblem{
	problem[float64]{work{"heat", 8192, 2, 120, false, 1.7, []string{
		"fuse=20 rows=2 width=1024 length=2048", "fuse=10 rows=4 width=2048 length=2048 lanes=4 avx2=1",
	}}, heatChain},
	problem[float64]{work{"laplace", 400, 3, 48, false, 1.6, []string{"fuse=6 width=50 avx2=1", "fuse=8 width=100 lanes=16"}}, laplaceChain},
	problem[float32]{work{"acoustic", 384, 3, 24, false, 1.5, []string{"fuse=4 width=64 lanes=8 avx2=1", "fuse=3 width=96"}}, acousticChain},
	problem[float32]{work{"harris", 4096, 2, 40, true, 1.2, []string{"kept=3", "kept=3 length=1023"}}, harrisChain},
}

// others are judged by their geometric mean, and none may fall under leastRatio.
var others = []anyProblem{
	problem[float64]{work{"plate", 5003, 2, 96, false, leastRatio, []string{
		"fuse=6 rows=2 width=1251 length=2502", "fuse=8 width=2502 length=2502 avx2=1", "fuse=4 auto=Mullapudi2016",
	}}, plateChain},
	problem[float32]{work{"19-point", 333, 3, 48, false, leastRatio, []string{"fuse=6 width=84 rows=2", "fuse=6 width=84 rows=2 lanes=8 avx2=1"}}, nineteenChain},
	problem[uint8]{work{"life", 10007, 2, 96, false, leastRatio, []string{
		"fuse=8 width=2502 length=1251", "fuse=12 width=5004 length=1251 lanes=32 avx2=1",
	}}, lifeChain},
	problem[uint16]{work{"box-blur", 7001, 2, 40, true, leastRatio, []string{"length=256", adams}}, boxBlurChain},
	problem[float32]{work{"unsharp", 4507, 2, 40, true, leastRatio, []string{"length=256", adams}}, unsharpChain},
	problem[uint8]{work{"opening", 9001, 2, 40, true, leastRatio, []string{"length=256", "lanes=32 avx2=1", adams}}, openingChain},
}

const leastRatio, meanRatio = 0.9, 1.3

// Suite holds the cases, and the mean of the others.
var Suite = harness.Suite{Name: "halide", Cases: cases(func(*work) {}), Peers: []*harness.Peer{peer}}

func cases(resize func(*work)) (all []harness.Case) {
	for _, p := range append(named, others...) {
		all = append(all, p.asCase(resize))
	}
	return append(all, harness.Case{Name: "geometric-mean", Run: func(b *harness.B) error {
		return b.Mean("halide", all[len(named):len(named)+len(others)], harness.Figure{
			Unit: "× Halide", Target: harness.AtLeast(meanRatio), Note: fmt.Sprint(len(others), " other stencils and pipelines"),
		})
	}})
}

func (p problem[T]) asCase(resize func(*work)) harness.Case {
	resize(&p.work)
	return rig.OnCPU(p.name, p.run)
}

func (p problem[T]) run(b *harness.B, rt *hybrid.Runtime) error {
	g := &grids[T]{rt: rt, side: p.side, rank: p.rank, inputs: map[*hybrid.Array[T]][]T{}}
	chain := p.chain(g)
	if g.err != nil {
		return g.err
	}
	loop, result := hybrid.NewFor(rt, p.name), make([]T, g.points())
	halide := &rival{b: b, args: []any{p.name, p.side, p.steps}, schedules: p.schedules, want: new(fingerprint)}
	if b.Quick {
		halide.schedules = p.schedules[:1]
	}
	runs, steps := 1, p.steps
	if p.pipeline { // a Repeat could keep the image in the cache from pass to pass
		runs, steps = steps, runs
	}
	return b.Compare(harness.Comparison{
		Work: float64(g.points()*p.steps) / 1e9, Unit: "Gcell/s",
		Troika: harness.Timed("Troika", g.reset,
			func() (err error) {
				for i := 0; i < runs && err == nil; i++ {
					err = loop.Repeat(b.Context(), steps, chain...)
				}
				return err
			},
			func() (uint64, error) {
				err := g.result.Read(result)
				*halide.want = fingerprintOf(result)
				return math.Float64bits(halide.want.sum), err
			}),
		Peers:  []harness.Contender{{Name: "Halide", Run: halide.sample}},
		Target: harness.AtLeast(p.target), Rounds: harness.Pick(b, 3, 1), Warm: harness.Pick(b, 3*time.Second, 0), Plot: true,
	})
}
