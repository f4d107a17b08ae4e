// Package streams times single calls that pass once over their arrays, where
// there is nothing to fuse and C is as fast as the memory allows.
package streams

import (
	_ "embed"
	"math"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

//go:generate go tool troikagen

//troika:kernel
func triad(i int, a, b, c []float64, k float64) { a[i] = b[i] + k*c[i] }

//troika:kernel
func axpy(i int, a, b []float64, k float64) { a[i] += k * b[i] }

//troika:kernel reduce=sum
func dot(i int, a, b []float64) float64 { return a[i] * b[i] }

//troika:kernel reduce=max
func gap(i int, a, b []float64) float64 { return math.Abs(a[i] - b[i]) }

//go:embed c/streams.c
var source string

var peer = &harness.Peer{File: "streams.c", Source: source}

type array = *hybrid.Array[float64]

type stream struct {
	name  string
	bytes float64 // for one element
	call  func(all hybrid.Box1, a, b, c array, result *float64) hybrid.Call
}

var streams = []stream{
	{"triad", 24, func(all hybrid.Box1, a, b, c array, _ *float64) hybrid.Call { return triadOver(all, a, b, c, 3) }},
	{"axpy", 24, func(all hybrid.Box1, a, b, _ array, _ *float64) hybrid.Call { return axpyOver(all, a, b, 3) }},
	{"dot", 16, func(all hybrid.Box1, a, b, _ array, sum *float64) hybrid.Call { return dotOver(all, a, b, sum) }},
	{"max", 16, func(all hybrid.Box1, a, b, _ array, most *float64) hybrid.Call { return gapOver(all, a, b, most) }},
}

// Suite holds each call twice: on 256 MB arrays and on 256 kB ones.
var Suite = harness.Suite{Name: "streams", Cases: cases(), Peers: []*harness.Peer{peer}}

func cases() (cs []harness.Case) {
	for _, s := range streams {
		cs = append(cs,
			rig.OnCPU(s.name, func(b *harness.B, rt *hybrid.Runtime) error { return s.run(b, rt, 1<<25, 12, true) }),
			rig.OnCPU(s.name+"-in-cache", func(b *harness.B, rt *hybrid.Runtime) error { return s.run(b, rt, 1<<15, 20000, false) }))
	}
	return cs
}

// run makes each call a Run of its own, so that none is fused with the next.
func (s stream) run(b *harness.B, rt *hybrid.Runtime, n, runs int, inMemory bool) (err error) {
	var arrays [3]array
	host := make([]float64, n)
	// Inputs have nine significant bits, so that a sum is exact in any order,
	// and C is free to choose its own.
	fill := func(seed int) error {
		for i := range host {
			host[i] = math.Floor(256*rig.Noise(seed, i)) / 256
		}
		return arrays[seed].Write(host)
	}
	for seed := range arrays {
		if arrays[seed], err = hybrid.NewArray[float64](rt, n); err != nil {
			return err
		}
		if err := fill(seed); err != nil {
			return err
		}
	}
	var result float64
	loop, call := hybrid.NewFor(rt, s.name), s.call(hybrid.Range1(0, n), arrays[0], arrays[1], arrays[2], &result)

	bytes := s.bytes * float64(n*runs)
	c := harness.Comparison{
		Work: bytes / 1e9, Unit: "GB/s", Target: harness.AtLeast(1), Warm: harness.Pick(b, time.Second, 0),
		Troika: harness.Timed("Troika",
			func() error { return fill(0) },
			func() error {
				for range runs {
					if err := loop.Run(b.Context(), call); err != nil {
						return err
					}
				}
				return nil
			},
			func() (uint64, error) {
				err := arrays[0].Read(host)
				return harness.Checksum(host, []float64{result}), err
			}),
		Peers: []harness.Contender{b.Peer("OpenMP C", peer, s.name, n, runs)},
	}
	if inMemory {
		c.Bytes = bytes
	}
	return b.Compare(c)
}
