package programs

import (
	"errors"
	"math"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/kernels"
)

// raceRuns is the number of times that a routine runs in one sample.
const raceRuns = 8

// race is one of package kernels' routines beside loops in plain Go, which leave their result in want.
type race[T any] struct {
	name   string
	items  int
	target float64
	call   hybrid.Call
	got    *hybrid.Array[T]
	want   []T
	loops  []plainLoop // the target is set against the first
}

type plainLoop struct {
	name string
	run  func()
}

func (r race[T]) compare(b *harness.B, rt *hybrid.Runtime) error {
	loop, zeros := hybrid.NewFor(rt, "race"), make([]T, len(r.want))
	c := harness.Comparison{
		Name: r.name, Work: raceRuns * float64(r.items) / 1e9, Unit: "Gelem/s", Target: harness.AtLeast(r.target),
		Warm: harness.Pick(b, time.Second/4, time.Second/20),
		Troika: harness.Timed("Troika", func() error { return r.got.Write(zeros) },
			func() error { return loop.Repeat(b.Context(), raceRuns, r.call) },
			func() (uint64, error) {
				got, err := values(r.got)
				return harness.Checksum(got), err
			}),
	}
	for _, plain := range r.loops {
		c.Peers = append(c.Peers, harness.Timed(plain.name, func() error { clear(r.want); return nil },
			func() error {
				for range raceRuns {
					plain.run()
				}
				return nil
			}, func() (uint64, error) { return harness.Checksum(r.want), nil }))
	}
	return b.Compare(c)
}

// uniform returns n integers from 0 up to limit.
func uniform[T uint8 | int32](n, limit int) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = T(math.Floor((rig.Noise(1, i) - 1) * float64(limit)))
	}
	return all
}

// filter keeps half of n values, at random.
func filter(b *harness.B, rt *hybrid.Runtime, n int) error {
	host, flags, want, spare := make([]float32, n), make([]bool, n), make([]float32, n), make([]float32, n)
	for i := range host {
		host[i] = float32(rig.Noise(1, i))
		flags[i] = host[i] > 1.5
	}
	src, e1 := hybrid.FromSlice(rt, host)
	keep, e2 := hybrid.FromSlice(rt, flags)
	dst, e3 := hybrid.NewArray[float32](rt, n)
	if err := errors.Join(e1, e2, e3); err != nil {
		return err
	}
	plain := func() {
		parts := make([][]float32, b.Threads())
		rig.Parallel(len(parts), 0, n, func(part, lo, hi int) {
			kept := spare[lo:lo]
			if part == 0 {
				kept = want[:0]
			}
			for i, v := range host[lo:hi] {
				if flags[lo+i] {
					kept = append(kept, v)
				}
			}
			parts[part] = kept
		})
		for _, kept := range parts[1:] {
			parts[0] = append(parts[0], kept...)
		}
	}
	return race[float32]{items: n, target: 3, call: kernels.Filter(dst, src, keep, new(int)), got: dst, want: want,
		loops: []plainLoop{{"plain Go", plain}}}.compare(b, rt)
}

func groupBy(b *harness.B, rt *hybrid.Runtime, n, groups int) error {
	host, want := uniform[int32](n, groups), make([]int32, n)
	keys, e1 := hybrid.FromSlice(rt, host)
	order, e2 := hybrid.NewArray[int32](rt, n)
	starts, e3 := hybrid.NewArray[int32](rt, groups+1)
	if err := errors.Join(e1, e2, e3); err != nil {
		return err
	}
	plain := func() {
		parts := make([][]int32, b.Threads())
		rig.Parallel(len(parts), 0, n, func(part, lo, hi int) {
			counts := make([]int32, groups)
			for _, key := range host[lo:hi] {
				counts[key]++
			}
			parts[part] = counts
		})
		next := int32(0)
		for group := range groups {
			for _, counts := range parts {
				counts[group], next = next, next+counts[group]
			}
		}
		rig.Parallel(len(parts), 0, n, func(part, lo, hi int) {
			places := parts[part]
			for i, key := range host[lo:hi] {
				want[places[key]] = int32(lo + i)
				places[key]++
			}
		})
	}
	return race[int32]{items: n, target: 0.9, call: kernels.GroupBy(order, starts, keys), got: order, want: want,
		loops: []plainLoop{{"plain Go", plain}}}.compare(b, rt)
}

func scanInt32(b *harness.B, rt *hybrid.Runtime, n int) error {
	host, want := uniform[int32](n, 1000), make([]int32, n)
	src, e1 := hybrid.FromSlice(rt, host)
	dst, e2 := hybrid.NewArray[int32](rt, n)
	if err := errors.Join(e1, e2); err != nil {
		return err
	}
	scanPart := func(lo, hi int, sum int32) {
		to := want[lo:hi]
		for i, v := range host[lo:hi] {
			sum += v
			to[i] = sum
		}
	}
	twoPasses := func() {
		before := make([]int32, b.Threads()+1)
		rig.Parallel(b.Threads(), 0, n, func(part, lo, hi int) {
			sum := int32(0)
			for _, v := range host[lo:hi] {
				sum += v
			}
			before[part+1] = sum
		})
		for part := range b.Threads() {
			before[part+1] += before[part]
		}
		rig.Parallel(b.Threads(), 0, n, func(part, lo, hi int) { scanPart(lo, hi, before[part]) })
	}
	return race[int32]{items: n, target: 1, call: kernels.ScanCall(dst, src), got: dst, want: want,
		loops: []plainLoop{{"one Go loop", func() { scanPart(0, n, 0) }}, {"plain Go", twoPasses}}}.compare(b, rt)
}

func byteHistogram(b *harness.B, rt *hybrid.Runtime, n int) error {
	const bins = 256
	host, want := uniform[uint8](n, bins), make([]int64, bins)
	bytes, e1 := hybrid.FromSlice(rt, host)
	counts, e2 := hybrid.NewArray[int64](rt, bins)
	if err := errors.Join(e1, e2); err != nil {
		return err
	}
	plain := func() {
		parts := make([][bins]int64, b.Threads())
		rig.Parallel(len(parts), 0, n, func(part, lo, hi int) {
			var own [bins]int64
			for _, v := range host[lo:hi] {
				own[v]++
			}
			parts[part] = own
		})
		for part := range parts {
			for bin, count := range &parts[part] {
				want[bin] += count
			}
		}
	}
	return race[int64]{items: n, target: 1, call: kernels.Histogram(counts, bytes, 0, bins), got: counts, want: want,
		loops: []plainLoop{{"plain Go", plain}}}.compare(b, rt)
}
