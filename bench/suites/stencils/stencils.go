// Package stencils times stencils of other shapes than the examples', all out
// of cache and on odd sizes, against OpenMP C.
package stencils

import (
	_ "embed"
	"fmt"
	"slices"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

//go:embed c/stencils.c
var source string

var peer = &harness.Peer{File: "stencils.c", Source: source}

// stencil is a chain over arrays of one shape. Array i starts as noise with
// seed i, and the result is array 0.
type stencil[T float32 | float64] struct {
	name         string
	shape        shape
	arrays       int
	bytes, flops float64 // for one cell in one step
	chain        func(s shape, a []*hybrid.Array[T]) []hybrid.Call
}

type shape []int

func (s shape) inner2(halo int) hybrid.Box2 {
	return hybrid.Range2(halo, s[0]-halo, halo, s[1]-halo)
}

func (s shape) inner3(halo int) hybrid.Box3 {
	return hybrid.Range3(halo, s[0]-halo, halo, s[1]-halo, halo, s[2]-halo)
}

type (
	doubles = []*hybrid.Array[float64]
	singles = []*hybrid.Array[float32]
	calls   = []hybrid.Call
)

var stencils = []interface{ asCase(shrink int) harness.Case }{
	stencil[float64]{"1d", shape{30_000_001}, 2, 16, 4, func(s shape, a doubles) calls {
		return calls{lineOver(hybrid.Range1(1, s[0]-1), a[1], a[0]), hybrid.Swap(a[1], a[0])}
	}},
	stencil[float64]{"radius-4", shape{5001, 6007}, 2, 16, 21, func(s shape, a doubles) calls {
		return calls{starOver(s.inner2(4), a[1], a[0]), hybrid.Swap(a[1], a[0])}
	}},
	stencil[float32]{"float32-9-point", shape{6007, 9001}, 2, 8, 11.0 / 2, func(s shape, a singles) calls {
		return calls{blurOver(s.inner2(1), a[1], a[0]), hybrid.Swap(a[1], a[0])}
	}},
	stencil[float64]{"three-levels", shape{5003, 4099}, 3, 24, 9, func(s shape, a doubles) calls {
		return calls{waveOver(s.inner2(1), a[2], a[0], a[1]), hybrid.Swap(a[1], a[0]), hybrid.Swap(a[0], a[2])}
	}},
	stencil[float64]{"coefficients", shape{3001, 5009}, 4, 32, 13, func(s shape, a doubles) calls {
		return calls{conductOver(s.inner2(1), a[1], a[0], a[2], a[3]), hybrid.Swap(a[1], a[0])}
	}},
	stencil[float64]{"fdtd-in-place", shape{4001, 4003}, 3, 72, 11, func(s shape, a doubles) calls {
		return calls{magneticOver(hybrid.Range2(0, s[0]-1, 0, s[1]-1), a[1], a[2], a[0]), electricOver(s.inner2(1), a[0], a[1], a[2])}
	}},
	stencil[float64]{"boundary-calls", shape{10007, 3001}, 2, 16, 9, func(s shape, a doubles) calls {
		ny, nx := s[0], s[1]
		return calls{
			insulateOver(hybrid.Range2(0, 1, 1, nx-1), a[0], 1, 0),
			insulateOver(hybrid.Range2(ny-1, ny, 1, nx-1), a[0], -1, 0),
			insulateOver(hybrid.Range2(1, ny-1, 0, 1), a[0], 0, 1),
			insulateOver(hybrid.Range2(1, ny-1, nx-1, nx), a[0], 0, -1),
			advectOver(s.inner2(1), a[1], a[0]), hybrid.Swap(a[1], a[0]),
		}
	}},
	stencil[float64]{"3d-27-point", shape{301, 283, 331}, 2, 16, 28, func(s shape, a doubles) calls {
		return calls{cubeOver(s.inner3(1), a[1], a[0]), hybrid.Swap(a[1], a[0])}
	}},
	stencil[float32]{"3d-seismic", shape{311, 349, 373}, 3, 16, 19.0 / 2, func(s shape, a singles) calls {
		return calls{seismicOver(s.inner3(2), a[1], a[0], a[2]), hybrid.Swap(a[1], a[0])}
	}},
}

// Suite holds a case for each stencil, and their mean.
var Suite = harness.Suite{
	Name:  "stencils",
	Cases: cases(1),
	Peers: []*harness.Peer{peer},
}

// cases divides every length by shrink.
func cases(shrink int) []harness.Case {
	var each []harness.Case
	for _, s := range stencils {
		each = append(each, s.asCase(shrink))
	}
	return append(each, harness.Case{Name: "geometric-mean", Run: func(b *harness.B) error {
		return b.Mean("stencils", each, harness.Figure{Unit: "× OpenMP C", Target: harness.AtLeast(2), Note: fmt.Sprint(len(each), " stencils")})
	}})
}

func (s stencil[T]) asCase(shrink int) harness.Case {
	s.shape = slices.Clone(s.shape)
	for axis := range s.shape {
		s.shape[axis] /= shrink
	}
	return rig.OnCPU(s.name, s.run)
}

func (s stencil[T]) run(b *harness.B, rt *hybrid.Runtime) (err error) {
	steps := harness.Pick(b, 60, 16)
	size, args := 1, []any{s.name, steps}
	for _, n := range s.shape {
		size, args = size*n, append(args, n)
	}
	arrays := make([]*hybrid.Array[T], s.arrays)
	inputs := make([][]T, s.arrays)
	for seed := range arrays {
		if arrays[seed], err = hybrid.NewArray[T](rt, s.shape...); err != nil {
			return err
		}
		inputs[seed] = make([]T, size)
		for i := range size {
			inputs[seed][i] = T(rig.Noise(seed, i))
		}
	}
	loop, chain, result := hybrid.NewFor(rt, s.name), s.chain(s.shape, arrays), make([]T, size)

	cells := float64(size * steps)
	return b.Compare(harness.Comparison{
		Work: cells / 1e9, Unit: "Gcell/s", Bytes: s.bytes * cells, Flops: s.flops * cells,
		Troika: harness.Timed("Troika",
			func() error {
				for i, a := range arrays {
					if err := a.Write(inputs[i]); err != nil {
						return err
					}
				}
				return nil
			},
			func() error { return loop.Repeat(b.Context(), steps, chain...) },
			func() (uint64, error) {
				err := arrays[0].Read(result)
				return harness.Checksum(result), err
			}),
		Peers:  []harness.Contender{b.Peer("OpenMP C", peer, args...)},
		Rounds: harness.Pick(b, 3, 1), Warm: harness.Pick(b, 2*time.Second, 0),
	})
}
