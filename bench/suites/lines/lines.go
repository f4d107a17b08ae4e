// Package lines times tridiagonal solves along each axis of a cube, as an implicit diffusion
// step makes them. Each is written twice: with inner loops, and as ordered kernels.
package lines

import (
	_ "embed"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

//go:embed c/lines.c
var source string

var peer = &harness.Peer{File: "lines.c", Source: source}

// Suite holds each axis alone and a whole step, in both styles.
var Suite = harness.Suite{Name: "lines", Cases: cases(192, 4), Peers: []*harness.Peer{peer}}

// cube holds n cells along each axis, between walls that no solve changes.
type cube struct {
	n       int
	u, c, k *hybrid.Array[float64]
}

// style returns the calls that solve along the axis x, y or z.
type style func(q cube, axis rune) []hybrid.Call

func innerLoops(q cube, axis rune) []hybrid.Call {
	face := hybrid.Range2(1, q.n+1, 1, q.n+1)
	switch axis {
	case 'x':
		return []hybrid.Call{solveXOver(face, q.u, q.c, q.k, q.n)}
	case 'y':
		return []hybrid.Call{solveYOver(face, q.u, q.c, q.k, q.n)}
	}
	return []hybrid.Call{solveZOver(face, q.u, q.c, q.k, q.n)}
}

func ordered(q cube, axis rune) []hybrid.Call {
	n := q.n
	all := hybrid.Range3(1, n+1, 1, n+1, 1, n+1)
	switch axis {
	case 'x':
		return []hybrid.Call{eliminateXOver(all, q.u, q.c, q.k), substituteXOver(hybrid.Range3(1, n+1, 1, n+1, 1, n).Reverse(2), q.u, q.c)}
	case 'y':
		return []hybrid.Call{eliminateYOver(all, q.u, q.c, q.k), substituteYOver(hybrid.Range3(1, n+1, 1, n, 1, n+1).Reverse(1), q.u, q.c)}
	}
	return []hybrid.Call{eliminateZOver(all, q.u, q.c, q.k), substituteZOver(hybrid.Range3(1, n, 1, n+1, 1, n+1).Reverse(0), q.u, q.c)}
}

// problem is a step that solves along some axes, and the speed that it should have over C's.
type problem struct {
	axes   string
	target float64
}

func cases(n, steps int) (cs []harness.Case) {
	for _, p := range []problem{{"x", 1.3}, {"y", 1}, {"z", 1}, {"xyz", 1.3}} {
		add := func(name string, s style) {
			cs = append(cs, rig.OnCPU(name, func(b *harness.B, rt *hybrid.Runtime) error { return p.run(b, rt, s, n, steps) }))
		}
		add("loops-"+p.axes, innerLoops)
		add("ordered-"+p.axes, ordered)
	}
	return cs
}

func newCube(rt *hybrid.Runtime, n int) (q cube, err error) {
	q.n = n
	for seed, a := range []**hybrid.Array[float64]{&q.u, &q.c, &q.k} {
		if *a, err = hybrid.FromSlice(rt, q.start(seed), n+2, n+2, n+2); err != nil {
			break
		}
	}
	return q, err
}

// start returns what u, c or k starts with, for a seed of 0, 1 or 2.
func (q cube) start(seed int) []float64 {
	side := q.n + 2
	data := make([]float64, side*side*side)
	for i := range data {
		data[i] = scales[seed] * rig.Noise(seed, i)
	}
	return data
}

func (p problem) run(b *harness.B, rt *hybrid.Runtime, s style, n, steps int) error {
	q, err := newCube(rt, n)
	if err != nil {
		return err
	}
	start, host := q.start(0), make([]float64, q.u.Len())
	var step []hybrid.Call
	for _, axis := range p.axes {
		step = append(step, s(q, axis)...)
	}
	loop := hybrid.NewFor(rt, "lines-"+p.axes)
	return b.Compare(harness.Comparison{
		Work: float64(n*n*n*steps*len(p.axes)) / 1e6, Unit: "Mcell/s",
		Target: harness.AtLeast(p.target), Warm: harness.Pick(b, 2*time.Second, 0),
		Troika: harness.Timed("Troika",
			func() error { return q.u.Write(start) },
			func() error { return loop.Repeat(b.Context(), steps, step...) },
			func() (uint64, error) {
				err := q.u.Read(host)
				return harness.Checksum(host), err
			}),
		Peers: []harness.Contender{b.Peer("OpenMP C", peer, p.axes, n, steps)},
	})
}

// scales multiplies the noise that u, c and k start with.
var scales = [3]float64{1, 0, 1}
