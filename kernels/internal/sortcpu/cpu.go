// Package sortcpu sorts, groups, filters, searches and sums on the host's processor, with
// its vector units where package simd has routines for them, and otherwise in plain Go.
//
// Memory that a caller can see holds keys, never ranks, whenever a routine here
// could stop, so a cancelled sort leaves a permutation.
package sortcpu

import (
	"unsafe"

	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/kernels/internal/sortcpu/internal/simd"
	"github.com/troika/troika/kernels/internal/sortkey"
)

// set is the instruction set in use. Tests change it.
var set = append(simd.Sets(), simd.None)[0]

// Pool runs work on several threads.
type Pool interface {
	// Cores returns the most threads that are worth using.
	Cores() int
	// Parallel calls do for each chunk, on up to that many threads. It may use
	// only the caller's, so no chunk may wait for another to begin.
	Parallel(chunks int, do func(chunk int))
}

// Serial is the Pool that has only the caller's thread.
type Serial struct{}

// Cores returns 1.
func (Serial) Cores() int { return 1 }

// Parallel does the chunks in order.
func (Serial) Parallel(chunks int, do func(chunk int)) {
	for i := range chunks {
		do(i)
	}
}

// grain is the fewest keys that are worth a thread.
const grain = 1 << 14

// threadsFor returns the number of threads to give n keys.
func threadsFor(p Pool, n int) int {
	if n < 2*grain {
		return 1
	}
	return min(p.Cores(), n/grain)
}

// cut returns the bounds of one of several even parts of n items.
func cut(n, parts, i int) (lo, hi int) { return n * i / parts, n * (i + 1) / parts }

// spread calls do on even parts of n items, one for each thread.
func spread(p Pool, n int, do func(lo, hi int)) {
	parts := threadsFor(p, n)
	if parts == 1 {
		do(0, n)
		return
	}
	p.Parallel(parts, func(i int) { do(cut(n, parts, i)) })
}

// Copy is the built-in copy, for slices of one length, on every thread.
func Copy[W sortkey.Word](p Pool, dst, src []W) {
	spread(p, len(src), func(lo, hi int) { copy(dst[lo:hi], src[lo:hi]) })
}

// Scratch returns n words on a cache line's boundary, and the means to free them.
func Scratch[W sortkey.Word](n int) (words []W, free func(), err error) {
	m, err := cpu.Alloc(n * sortkey.Bits[W]() / 8)
	if err != nil {
		return nil, nil, err
	}
	return unsafe.Slice((*W)(m.Data), n), m.Free, nil
}

// count is 1 if b holds. It compiles to no branch. It is generic because a plain
// function is not inlined into generic code that a distant package instantiates.
func count[B ~bool](b B) int {
	if b {
		return 1
	}
	return 0
}
