// Package everyday races small loops from outside dense grids, on graphs, bytes, hashes, tables
// and shapes, against the same loops in plain Go on goroutines.
package everyday

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

//go:generate go tool troikagen

// Suite holds each loop once.
var Suite = harness.Suite{Name: "everyday", Cases: cases(1 << 20)}

// loop sets up a race on data of about n elements.
type loop struct {
	name  string
	setUp func(r *race, n int)
}

func cases(n int) (cs []harness.Case) {
	for _, l := range slices.Concat(graphLoops, textLoops, hashLoops, tableLoops, shapeLoops, awkwardLoops, keyedLoops) {
		cs = append(cs, rig.OnCPU(l.name, func(b *harness.B, rt *hybrid.Runtime) error {
			r := &race{Rand: rand.New(rand.NewPCG(1, 2)), rt: rt, threads: b.Threads(), target: 0.9}
			if l.setUp(r, n); r.err != nil {
				return r.err
			}
			return r.run(b)
		}))
	}
	return cs
}

// race is one loop in two forms. Neither changes its own inputs, so both can be repeated.
type race struct {
	*rand.Rand
	rt      *hybrid.Runtime
	threads int
	err     error

	points int
	call   hybrid.Call
	before func() error // what each run of the call needs first, if anything
	plain  func()
	target float64 // over plain Go
	floats bool    // it has products that Go may fuse with sums

	// These give a checksum of each output.
	got  []func() (uint64, error)
	want []func() (uint64, error)
}

// runs is how many times a sample runs its loop.
const runs = 5

func (r *race) run(b *harness.B) error {
	if r.floats && rig.Fuses() {
		return harness.NotMeasured("this build of Go fuses multiply-adds")
	}
	loop := hybrid.NewFor(r.rt, "everyday")
	call := func() error {
		if r.before != nil {
			if err := r.before(); err != nil {
				return err
			}
		}
		return loop.Run(b.Context(), r.call)
	}
	contender := func(name string, once func() error, outputs []func() (uint64, error)) harness.Contender {
		work := func() (err error) {
			for i := 0; i < runs && err == nil; i++ {
				err = once()
			}
			return err
		}
		return harness.Timed(name, nil, work, func() (_ uint64, err error) {
			sums := make([]uint64, len(outputs))
			for i := 0; i < len(outputs) && err == nil; i++ {
				sums[i], err = outputs[i]()
			}
			return harness.Checksum(sums), err
		})
	}
	return b.Compare(harness.Comparison{
		Work: float64(runs*r.points) / 1e6, Unit: "Mpoint/s", Target: harness.AtLeast(r.target), Warm: harness.Pick(b, time.Second/2, 0),
		Troika: contender("Troika", call, r.got),
		Peers:  []harness.Contender{contender("plain Go", func() error { r.plain(); return nil }, r.want)},
	})
}

// made returns n elements.
func made[T any](n int, element func(i int) T) []T {
	data := make([]T, n)
	for i := range data {
		data[i] = element(i)
	}
	return data
}

// in returns an array with a copy of some data.
func in[T any](r *race, data []T, shape ...int) *hybrid.Array[T] {
	a, err := hybrid.FromSlice(r.rt, data, shape...)
	r.err = errors.Join(r.err, err)
	return a
}

// out returns an output of n elements for each form.
func out[T any](r *race, n int, shape ...int) (*hybrid.Array[T], []T) {
	got, want := make([]T, n), make([]T, n)
	a := in(r, got, shape...)
	r.got = append(r.got, func() (uint64, error) { err := a.Read(got); return harness.Checksum(got), err })
	r.want = append(r.want, func() (uint64, error) { return harness.Checksum(want), nil })
	return a, want
}

// each makes the plain form of a loop with no result, from its work on a part of the first axis.
func (r *race) each(n int, part func(lo, hi int)) {
	r.points, r.plain = n, func() { rig.Parallel(r.threads, 0, n, func(_, lo, hi int) { part(lo, hi) }) }
}

// joined is each for a loop with a result. It returns the variable for the call's.
func joined[T any](r *race, n int, join func(a, b T) T, part func(lo, hi int) T) *T {
	got, parts := make([]T, 1), make([]T, r.threads)
	r.points, r.plain = n, func() {
		rig.Parallel(r.threads, 0, n, func(i, lo, hi int) { parts[i] = part(lo, hi) })
		for _, p := range parts[1:] {
			parts[0] = join(parts[0], p)
		}
	}
	r.got = append(r.got, func() (uint64, error) { return harness.Checksum(got), nil })
	r.want = append(r.want, func() (uint64, error) { return harness.Checksum(parts[:1]), nil })
	return &got[0]
}

func add(a, b int) int { return a + b }

// firstLeast is joined for an argmin. The checksums are of the fields, since an Extremum may have padding.
func firstLeast[T float32 | int](r *race, n int, part func(lo, hi int) (least T, at int)) *hybrid.Extremum[T] {
	var got, want hybrid.Extremum[T]
	values, places := make([]T, r.threads), make([]int, r.threads)
	r.points, r.plain = n, func() {
		rig.Parallel(r.threads, 0, n, func(i, lo, hi int) { values[i], places[i] = part(lo, hi) })
		want.Value = slices.Min(values)
		want.At[0] = places[slices.Index(values, want.Value)]
	}
	checksum := func(e *hybrid.Extremum[T]) func() (uint64, error) {
		return func() (uint64, error) { return harness.Checksum([]T{e.Value}) ^ harness.Checksum(e.At[:]), nil }
	}
	r.got, r.want = append(r.got, checksum(&got)), append(r.want, checksum(&want))
	return &got
}

func all(n int) hybrid.Box1 { return hybrid.Range1(0, n) }

func rowsOf[T any](data []T, width int) [][]T { return slices.Collect(slices.Chunk(data, width)) }
