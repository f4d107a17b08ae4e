package kernels

import (
	"runtime"
	"sync/atomic"

	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/kernels/internal/sortcpu"
	"github.com/troika/troika/kernels/internal/sortkey"
	"github.com/troika/troika/kernels/internal/sortplan"
)

const (
	// A thread scans a tile of four lanes at a time. It stays in the cache
	// between its two passes, and the lanes' additions do not wait for each other.
	laneBlocks = 8
	lane       = laneBlocks * scanBlock
	tile       = 4 * lane
)

// scanOnHost scans held arrays. In a scan in place, some leading blocks may be done already.
func scanOnHost[T Summable](rt *direct.Runtime, dst, src *direct.Array, done int) error {
	if err := src.Gather(); err != nil {
		return err
	}
	to, from := sortplan.Held[T](dst).Words, sortplan.Held[T](src).Words
	if done > 0 {
		scanSerially(to[done:], from[done:], to[done-1])
	} else {
		scanSlices(rt, to, from)
	}
	dst.Wrote(nil)
	return nil
}

// scanSlices passes over memory once. Threads take tiles in order, and each
// hands on its carry as soon as it has its totals.
func scanSlices[T Summable](rt *direct.Runtime, dst, src []T) {
	tiles := len(src) / tile
	if tiles < 2 || rt.Cores() == 1 {
		scanSerially(dst, src, 0)
		return
	}
	var (
		taken, carried atomic.Int64
		carry          T
	)
	rt.Parallel(min(rt.Cores(), tiles), func(int) {
		for i := taken.Add(1) - 1; i < int64(tiles); i = taken.Add(1) - 1 {
			to, from := (*[tile]T)(dst[i*tile:]), (*[tile]T)(src[i*tile:])
			var carries [4 * laneBlocks]T
			totalTile(&carries, from)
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
			scanTile(to, from, &carries)
		}
	})
	scanSerially(dst[tiles*tile:], src[tiles*tile:], carry)
}

func scanSerially[T Summable](dst, src []T, carry T) {
	if isInteger[T]() {
		scanIntegers(dst, src, carry)
		return
	}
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

// blockSpan spans a block of the first lane and the same block of the other three.
const blockSpan = 3*lane + scanBlock

func totalTile[T Summable](totals *[4 * laneBlocks]T, src *[tile]T) {
	if isInteger[T]() { // they add in any order, so the tile is one block
		totals[0] = totalIntegers(src[:])
		return
	}
	for block := range laneBlocks {
		from := (*[blockSpan]T)(src[block*scanBlock:])
		var a, b, c, d T
		for i := range scanBlock {
			a, b, c, d = a+from[i], b+from[i+lane], c+from[i+2*lane], d+from[i+3*lane]
		}
		totals[block], totals[block+laneBlocks], totals[block+2*laneBlocks], totals[block+3*laneBlocks] = a, b, c, d
	}
}

func scanTile[T Summable](dst, src *[tile]T, carries *[4 * laneBlocks]T) {
	if isInteger[T]() {
		scanIntegers(dst[:], src[:], carries[0])
		return
	}
	for block := range laneBlocks {
		to, from := (*[blockSpan]T)(dst[block*scanBlock:]), (*[blockSpan]T)(src[block*scanBlock:])
		p, q, r, s := carries[block], carries[block+laneBlocks], carries[block+2*laneBlocks], carries[block+3*laneBlocks]
		var a, b, c, d T
		for i := range scanBlock {
			a, b, c, d = a+from[i], b+from[i+lane], c+from[i+2*lane], d+from[i+3*lane]
			to[i], to[i+lane], to[i+2*lane], to[i+3*lane] = p+a, q+b, r+c, s+d
		}
	}
}

func isInteger[T Summable]() bool { return T(1)/2 == 0 }

func totalIntegers[T Summable](src []T) T {
	if is32[T]() {
		return T(sortcpu.Total(sortkey.Words[int32](src)))
	}
	return T(sortcpu.Total(sortkey.Words[int64](src)))
}

func scanIntegers[T Summable](dst, src []T, carry T) {
	if is32[T]() {
		sortcpu.Prefix(sortkey.Words[int32](dst), sortkey.Words[int32](src), int32(carry))
	} else {
		sortcpu.Prefix(sortkey.Words[int64](dst), sortkey.Words[int64](src), int64(carry))
	}
}
