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

func (p problem) run(b *harness.B, rt *hybrid.Runtime, s style, n, steps int) (err error) {
	q, side := cube{n: n}, n+2
	host := make([]float64, side*side*side)
	fill := func(a *hybrid.Array[float64], seed int, scale float64) error {
		for i := range host {
			host[i] = scale * rig.Noise(seed, i)
		}
		return a.Write(host)
	}
	for seed, a := range []**hybrid.Array[float64]{&q.u, &q.c, &q.k} {
		if *a, err = hybrid.NewArray[float64](rt, side, side, side); err != nil {
			return err
		}
		if err := fill(*a, seed, scales[seed]); err != nil {
			return err
		}
	}
	var step []hybrid.Call
	for _, axis := range p.axes {
		step = append(step, s(q, axis)...)
	}
	loop := hybrid.NewFor(rt, "lines-"+p.axes)
	return b.Compare(harness.Comparison{
		Work: float64(n*n*n*steps*len(p.axes)) / 1e6, Unit: "Mcell/s",
		Target: harness.AtLeast(p.target), Warm: harness.Pick(b, 2*time.Second, 0),
		Troika: harness.Timed("Troika",
			func() error { return fill(q.u, 0, scales[0]) },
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
