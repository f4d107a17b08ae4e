// Package ordered times loops whose points depend on each other.
package ordered

import (
	_ "embed"
	"errors"
	"slices"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

//go:embed c/ordered.c
var source string

var peer = &harness.Peer{File: "ordered.c", Source: source}

// A loop makes a comparison of some size.
type loop struct {
	name  string
	size  int
	build func(e *env, n int) harness.Comparison
}

var loops = []loop{
	{"gauss-seidel", 4096, repeatedSweeps},
	{"gauss-seidel-once", 4096, sweeps},
	{"smith-waterman", 8192, alignment},
	{"triangular-solve", 1 << 20, triangularSolve},
	{"permutation", 1 << 22, permutation},
	{"heavy-scatter", 1 << 17, heavyScatter},
	{"scaled-rows", 1 << 20, scaledRows},
	{"cell-lists", 1 << 20, cellLists},
}

// Suite holds the loops' cases.
var Suite = harness.Suite{Name: "ordered", Cases: cases(func(l loop) int { return l.size }), Peers: []*harness.Peer{peer}}

func cases(size func(loop) int) (all []harness.Case) {
	for _, l := range loops {
		all = append(all, rig.OnCPU(l.name, func(b *harness.B, rt *hybrid.Runtime) error {
			e := &env{b: b, rt: rt, loop: hybrid.NewFor(rt, l.name)}
			c := l.build(e, size(l))
			if e.err != nil {
				return e.err
			}
			c.Warm = harness.Pick(b, time.Second, 0)
			return b.Compare(c)
		}))
	}
	return all
}

// runs is how often a sample makes its call.
const runs = 8

// env is what a comparison is built with. It keeps the errors in making arrays.
type env struct {
	b     *harness.B
	rt    *hybrid.Runtime
	loop  *hybrid.For
	steps int // of one Repeat, if more than 1
	err   error
}

func array[T any](e *env, data []T, shape ...int) *hybrid.Array[T] {
	a, err := hybrid.FromSlice(e.rt, data, shape...)
	e.err = errors.Join(e.err, err)
	return a
}

func fill[T any](n int, element func(i int) T) []T {
	data := make([]T, n)
	for i := range data {
		data[i] = element(i)
	}
	return data
}

func noise(seed, n int) []float64 { return fill(n, func(i int) float64 { return rig.Noise(seed, i) }) }

// troika times some calls, which leave their result in out.
func troika[T int32 | float64](e *env, out *hybrid.Array[T], start []T, calls ...hybrid.Call) harness.Contender {
	result, steps := slices.Clone(start), max(e.steps, 1)
	return harness.Timed("Troika",
		func() error { return out.Write(start) },
		func() (err error) {
			for run := 0; run < runs && err == nil; run += steps {
				err = e.loop.Repeat(e.b.Context(), steps, calls...)
			}
			return err
		},
		func() (uint64, error) {
			err := out.Read(result)
			return harness.Checksum(result), err
		})
}

func repeatedSweeps(e *env, n int) harness.Comparison {
	e.steps = runs
	return sweeps(e, n)
}

// sweeps gives each sweep a run of its own, unless e.steps is set.
func sweeps(e *env, n int) harness.Comparison {
	start := noise(0, n*n)
	u := array(e, start, n, n)
	return harness.Comparison{
		Work: float64(runs*(n-2)*(n-2)) / 1e9, Unit: "Gcell/s", Target: harness.AtLeast(4),
		Troika: troika(e, u, start, gaussSeidelOver(hybrid.Range2(1, n-1, 1, n-1), u)),
		Peers:  []harness.Contender{e.b.Peer("serial C", peer, "gauss-seidel", n, runs)},
	}
}

func alignment(e *env, n int) harness.Comparison {
	letters := func(seed int) *hybrid.Array[uint8] {
		return array(e, fill(n, func(i int) uint8 { return uint8(4 * rig.Noise(seed, i)) }))
	}
	start := make([]int32, (n+1)*(n+1))
	h := array(e, start, n+1, n+1)
	return harness.Comparison{
		Work: float64(runs*n*n) / 1e9, Unit: "Gcell/s", Target: harness.AtLeast(2),
		Troika: troika(e, h, start, alignOver(hybrid.Range2(1, n+1, 1, n+1), h, letters(1), letters(2))),
		Peers:  []harness.Contender{e.b.Peer("OpenMP C", peer, "smith-waterman", n, runs)},
	}
}
