package kernels

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/kernels/internal/sortplan"
)

const (
	// A thread scans a stretch of four strands at a time. It stays in the cache
	// between its two passes, and the strands' additions do not wait for each other.
	strandBlocks = 8
	strand       = strandBlocks * scanBlock
	stretch      = 4 * strand
)

// scanOnHost scans arrays that the host has, and reports whether it dealt with
// the call. Moving them to a device would take longer than the scan.
func scanOnHost[T Summable](ctx context.Context, rt direct.Runtime, dst, src *hybrid.Array[T]) (bool, error) {
	if mayStay, err := begin(ctx, rt); err != nil || !mayStay || rt.Clustered() {
		return err != nil, err
	}
	arrays := []any{dst, src}
	if dst == src {
		arrays = arrays[:1]
	}
	held, release, err := rt.Hold(ctx, 1, arrays...)
	if err != nil { // a loop tells an overlap that does harm from one that does not
		return !errors.Is(err, hybrid.ErrOverlap), err
	}
	defer release()
	to, from := held[0], held[len(held)-1]
	if !from.Current(nil) {
		return false, nil
	}
	if err := from.Gather(); err != nil {
		return true, err
	}
	scanSlices(rt, sortplan.Held[T](to).Words, sortplan.Held[T](from).Words)
	to.Wrote(nil)
	return true, nil
}

// scanSlices passes over memory once. Threads take stretches in order, and each
// hands on its carry as soon as it has its totals.
func scanSlices[T Summable](rt direct.Runtime, dst, src []T) {
	stretches := len(src) / stretch
	if stretches < 2 || runtime.GOMAXPROCS(0) == 1 {
		scanSerially(dst, src, 0)
		return
	}
	var (
		taken, carried atomic.Int64
		carry          T
	)
	rt.Parallel(min(runtime.GOMAXPROCS(0), stretches), func(int) {
		for i := taken.Add(1) - 1; i < int64(stretches); i = taken.Add(1) - 1 {
			to, from := (*[stretch]T)(dst[i*stretch:]), (*[stretch]T)(src[i*stretch:])
			var carries [4 * strandBlocks]T
			totalStretch(&carries, from)
			for spins := 1; carried.Load() != i; spins++ {
				if spins%4096 == 0 {
					runtime.Gosched()
				}
			}
			sum := carry
			for j, total := range carries {
				carries[j], sum = sum, sum+total
			}
			carry = sum
			carried.Store(i + 1)
			scanStretch(to, from, &carries)
		}
	})
	scanSerially(dst[stretches*stretch:], src[stretches*stretch:], carry)
}

func scanSerially[T Summable](dst, src []T, carry T) {
	for len(src) > 0 {
		n := min(len(src), scanBlock)
		var sum T
		to := dst[:n]
		for i, v := range src[:n] {
			sum += v
			to[i] = carry + sum
		}
		dst, src, carry = dst[n:], src[n:], carry+sum
	}
}

// abreast spans a block of the first strand and the same block of the other three.
const abreast = 3*strand + scanBlock

func totalStretch[T Summable](totals *[4 * strandBlocks]T, src *[stretch]T) {
	for block := range strandBlocks {
		from := (*[abreast]T)(src[block*scanBlock:])
		var a, b, c, d T
		for i := range scanBlock {
			a, b, c, d = a+from[i], b+from[i+strand], c+from[i+2*strand], d+from[i+3*strand]
		}
		totals[block], totals[block+strandBlocks], totals[block+2*strandBlocks], totals[block+3*strandBlocks] = a, b, c, d
	}
}

func scanStretch[T Summable](dst, src *[stretch]T, carries *[4 * strandBlocks]T) {
	for block := range strandBlocks {
		to, from := (*[abreast]T)(dst[block*scanBlock:]), (*[abreast]T)(src[block*scanBlock:])
		p, q, r, s := carries[block], carries[block+strandBlocks], carries[block+2*strandBlocks], carries[block+3*strandBlocks]
		var a, b, c, d T
		for i := range scanBlock {
			a, b, c, d = a+from[i], b+from[i+strand], c+from[i+2*strand], d+from[i+3*strand]
			to[i], to[i+strand], to[i+2*strand], to[i+3*strand] = p+a, q+b, r+c, s+d
		}
	}
}
