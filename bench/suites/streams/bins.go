package streams

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

// deposit shares a particle's charge among the four nodes round it.
//
//troika:kernel accumulate=nodes
func deposit(i int, nodes [][]float64, px, py, charge []float64) {
	x, y := int(px[i]), int(py[i])
	right, up := px[i]-float64(x), py[i]-float64(y)
	lower, upper := charge[i]*(1-up), charge[i]*up
	nodes[y][x] += lower * (1 - right)
	nodes[y][x+1] += lower * right
	nodes[y+1][x] += upper * (1 - right)
	nodes[y+1][x+1] += upper * right
}

//troika:kernel
func wave(y, x int, old, u [][]float32) {
	old[y][x] = 2*u[y][x] - old[y][x] + 0.2*(u[y][x-1]+u[y][x+1]+u[y-1][x]+u[y+1][x]-4*u[y][x])
}

//troika:kernel accumulate=u
func inject(i int, u [][]float32, sy, sx []int32, amplitude []float32) {
	u[sy[i]][sx[i]] += amplitude[i]
}

//troika:kernel accumulate=largest
func labelMax(i int, largest []float32, labels []int32, values []float32) {
	largest[labels[i]] = max(largest[labels[i]], values[i])
}

// Bins times calls that accumulate against plain Go on goroutines, each with an array of its own.
var Bins = harness.Suite{Name: "bins", Cases: binCases(1)}

// binCases divides the sizes by shrink.
func binCases(shrink int) []harness.Case {
	return []harness.Case{
		rig.OnCPU("deposit", func(b *harness.B, rt *hybrid.Runtime) error { return runDeposit(b, rt, 1_000_000/shrink, 257/shrink) }),
		rig.OnCPU("sources", func(b *harness.B, rt *hybrid.Runtime) error { return runSources(b, rt, 1500/shrink, 16) }),
		rig.OnCPU("shot", func(b *harness.B, rt *hybrid.Runtime) error { return runShot(b, rt, 4500/shrink) }),
		rig.OnCPU("label-max", func(b *harness.B, rt *hybrid.Runtime) error { return runLabelMax(b, rt, 1<<22/shrink, 1000) }),
		rig.OnCPU("few-counts", func(b *harness.B, rt *hybrid.Runtime) error {
			return runFew(b, rt, 200_000/shrink, 1_000_000/shrink, harness.AtLeast(0.9), addCountsOver)
		}),
		rig.OnCPU("few-sums", func(b *harness.B, rt *hybrid.Runtime) error {
			return runFew(b, rt, 200_000/shrink, 1_000_000/shrink, harness.Target{}, addSumsOver)
		}),
	}
}

// inputs makes arrays, and keeps the first error.
type inputs struct {
	rt  *hybrid.Runtime
	err error
}

func arrayOf[T any](in *inputs, data []T, shape ...int) (a *hybrid.Array[T]) {
	if in.err == nil {
		a, in.err = hybrid.FromSlice(in.rt, data, shape...)
	}
	return a
}

// uniform returns numbers from 0 up to scale, with all their bits in use.
func uniform[T int32 | float32 | float64](seed uint64, n int, scale float64) []T {
	r, data := rand.New(rand.NewPCG(seed, 1)), make([]T, n)
	for i := range data {
		data[i] = T(r.Float64() * scale)
	}
	return data
}

// agrees is a contender's check, where they need not all have the same bits.
func agrees[T int32 | float32 | float64](got, want []T, tolerance float64) (uint64, error) {
	for i, w := range want {
		if !(math.Abs(float64(got[i]-w)) <= tolerance*max(1, math.Abs(float64(w)))) {
			return 0, fmt.Errorf("element %d is %v, not %v", i, got[i], w)
		}
	}
	return 1, nil
}

func holds[T int32 | float32 | float64](a *hybrid.Array[T], want []T, tolerance float64) func() (uint64, error) {
	return func() (uint64, error) {
		got := make([]T, len(want))
		if err := a.Read(got); err != nil {
			return 0, err
		}
		return agrees(got, want, tolerance)
	}
}

// plainGo returns the contender that runs a step some times on a result, and what that leaves there.
func plainGo[T int32 | float32 | float64](steps int, step func(result []T), start []T) (harness.Contender, []T) {
	result := slices.Clone(start)
	run := func() error {
		for range steps {
			step(result)
		}
		return nil
	}
	_ = run()
	want := slices.Clone(result)
	reset := func() error {
		copy(result, start)
		return nil
	}
	return harness.Timed("plain Go", reset, run, func() (uint64, error) { return agrees(result, want, 0) }), want
}

func privateCopies[T any](n int) [][]T {
	copies := make([][]T, runtime.GOMAXPROCS(0))
	for i := range copies {
		copies[i] = make([]T, n)
	}
	return copies
}

func runDeposit(b *harness.B, rt *hybrid.Runtime, particles, n int) error {
	const steps = 20
	px, py, charge := uniform[float64](1, particles, float64(n-1)), uniform[float64](2, particles, float64(n-1)), uniform[float64](3, particles, 1)
	start, private := make([]float64, n*n), privateCopies[float64](n*n)
	peer, want := plainGo(steps, func(nodes []float64) {
		rig.Parallel(len(private), 0, particles, func(part, lo, hi int) {
			own, px, py, charge, n := private[part], px[lo:hi], py[lo:hi], charge[lo:hi], n
			for i, q := range charge {
				x, y := int(px[i]), int(py[i])
				right, up := px[i]-float64(x), py[i]-float64(y)
				lower, upper, at := q*(1-up), q*up, y*n+x
				own[at] += lower * (1 - right)
				own[at+1] += lower * right
				own[at+n] += upper * (1 - right)
				own[at+n+1] += upper * right
			}
		})
		rig.Parallel(len(private), 0, n*n, func(_, lo, hi int) {
			for _, own := range private {
				for i, v := range own[lo:hi] {
					nodes[lo+i] += v
				}
				clear(own[lo:hi])
			}
		})
	}, start)

	in := &inputs{rt: rt}
	nodes := arrayOf(in, start, n, n)
	call := depositOver(hybrid.Range1(0, particles), nodes, arrayOf(in, px), arrayOf(in, py), arrayOf(in, charge))
	if in.err != nil {
		return in.err
	}
	loop := hybrid.NewFor(rt, "deposit")
	return b.Compare(harness.Comparison{
		Work: float64(particles*steps) / 1e6, Unit: "Mparticle/s", Target: harness.AtLeast(1), Warm: harness.Pick(b, time.Second, 0),
		Troika: harness.Timed("Troika", func() error { return nodes.Write(start) },
			func() error { return loop.Repeat(b.Context(), steps, call) }, holds(nodes, want, 1e-12)),
		Peers: []harness.Contender{peer}, Note: "Troika's sums are exact, and Go's are not",
	})
}

func runSources(b *harness.B, rt *hybrid.Runtime, n, sources int) error {
	const steps = 128
	first, second := uniform[float32](1, n*n, 1), uniform[float32](2, n*n, 1)
	sy, sx, amplitude := uniform[int32](3, sources, float64(n)), uniform[int32](4, sources, float64(n)), uniform[float32](5, sources, 1)
	in := &inputs{rt: rt}
	u, old := arrayOf(in, first, n, n), arrayOf(in, second, n, n)
	step, swap := waveOver(hybrid.Range2(1, n-1, 1, n-1), old, u), hybrid.Swap(old, u)
	add := injectOver(hybrid.Range1(0, sources), old, arrayOf(in, sy), arrayOf(in, sx), arrayOf(in, amplitude))
	if in.err != nil {
		return in.err
	}
	plain := func(sources int) []float32 {
		now, before := slices.Clone(first), slices.Clone(second)
		for range steps {
			rig.Parallel(runtime.GOMAXPROCS(0), 1, n-1, func(_, lo, hi int) {
				for y := lo; y < hi; y++ {
					for i := y*n + 1; i < y*n+n-1; i++ {
						before[i] = float32(2*now[i]) - before[i] + float32(0.2*(now[i-1]+now[i+1]+now[i-n]+now[i+n]-float32(4*now[i])))
					}
				}
			})
			for i := range sources {
				before[int(sy[i])*n+int(sx[i])] += amplitude[i]
			}
			now, before = before, now
		}
		return now
	}
	contender := func(name string, want []float32, calls ...hybrid.Call) harness.Contender {
		loop := hybrid.NewFor(rt, name)
		reset := func() error { return errors.Join(u.Write(first), old.Write(second)) }
		return harness.Timed(name, reset, func() error { return loop.Repeat(b.Context(), steps, calls...) }, holds(u, want, 0))
	}
	alone, warm := contender("wave alone", plain(0), step, swap), harness.Pick(b, 2*time.Second, 0)
	for began := time.Now(); time.Since(began) < warm; { // it has a tuner too
		if _, err := alone.Run(); err != nil {
			return err
		}
	}
	return b.Compare(harness.Comparison{
		Work: float64(n*n*steps) / 1e9, Unit: "Gcell/s", Target: harness.AtLeast(0.9), Warm: warm,
		Troika: contender("Troika", plain(sources), step, add, swap), Peers: []harness.Contender{alone},
	})
}

func runLabelMax(b *harness.B, rt *hybrid.Runtime, n, groups int) error {
	const steps = 20
	labels, values := uniform[int32](1, n, float64(groups)), uniform[float32](2, n, 1)
	start, private := make([]float32, groups), privateCopies[float32](groups)
	peer, want := plainGo(steps, func(largest []float32) {
		rig.Parallel(len(private), 0, n, func(part, lo, hi int) {
			own, values := private[part], values[lo:hi]
			copy(own, start)
			for i, label := range labels[lo:hi] {
				if v := values[i]; v > own[label] { // quicker than max, which minds NaNs
					own[label] = v
				}
			}
		})
		for _, own := range private {
			for label, v := range own {
				largest[label] = max(largest[label], v)
			}
		}
	}, start)

	in := &inputs{rt: rt}
	largest := arrayOf(in, start)
	call := labelMaxOver(hybrid.Range1(0, n), largest, arrayOf(in, labels), arrayOf(in, values))
	if in.err != nil {
		return in.err
	}
	loop := hybrid.NewFor(rt, "label-max")
	return b.Compare(harness.Comparison{
		Work: float64(n*steps) / 1e9, Unit: "Gvalue/s", Target: harness.AtLeast(1.2), Warm: harness.Pick(b, time.Second, 0),
		Troika: harness.Timed("Troika", func() error { return largest.Write(start) },
			func() error { return loop.Repeat(b.Context(), steps, call) }, holds(largest, want, 0)),
		Peers: []harness.Contender{peer},
	})
}
