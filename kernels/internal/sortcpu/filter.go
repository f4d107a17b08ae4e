package sortcpu

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/troika/troika/kernels/internal/sortcpu/internal/simd"
)

// filterGrain is the fewest elements of a filter that are worth a thread.
const filterGrain = 1 << 16

// Filter counts the true elements of keep and, if dst has room for so many, copies those of src
// to its front, in order.
func Filter[T any](p Pool, dst, src []T, keep []bool) (kept int) {
	flags := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(keep))), len(keep))
	parts := min(p.Cores(), len(src)/filterGrain)
	if parts < 2 {
		if kept = countFlags(flags); kept <= len(dst) {
			pack(dst[:kept], src, flags)
		}
		return kept
	}
	starts := make([]int, parts+1)
	p.Parallel(parts, func(i int) {
		lo, hi := cut(len(src), parts, i)
		starts[i+1] = countFlags(flags[lo:hi])
	})
	for i := range parts {
		starts[i+1] += starts[i]
	}
	if starts[parts] <= len(dst) {
		p.Parallel(parts, func(i int) {
			lo, hi := cut(len(src), parts, i)
			pack(dst[starts[i]:starts[i+1]], src[lo:hi], flags[lo:hi])
		})
	}
	return starts[parts]
}

// wordFlags is the number of flags whose bits make a word.
const wordFlags = 64

// flagBits has a bit for each of the first wordFlags flags that is not zero.
func flagBits(flags []byte) (set uint64) {
	if len(flags) < wordFlags {
		for i, flag := range flags {
			set |= uint64(min(flag, 1)) << i
		}
		return set
	}
	const low, gather = 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	for i := 0; i < wordFlags; i += 8 {
		eight := binary.LittleEndian.Uint64(flags[i : i+8])
		tops := (eight&low + low | eight) &^ low // the top bit of each byte that is not zero
		set = set>>8 | tops*gather>>56<<56
	}
	return set
}

func countFlags(flags []byte) (n int) {
	if set != simd.None {
		return simd.CountFlags(set, flags)
	}
	for i := 0; i < len(flags); i += wordFlags {
		n += bits.OnesCount64(flagBits(flags[i:]))
	}
	return n
}

// pack fills dst, which is as long as the number of flags that are set.
func pack[T any](dst, src []T, flags []byte) {
	switch size := unsafe.Sizeof(*new(T)); {
	case set != simd.None && size == 4:
		simd.Filter(set, wordsOf[int32](dst), wordsOf[int32](src), flags)
	case set != simd.None && size == 8:
		simd.Filter(set, wordsOf[int64](dst), wordsOf[int64](src), flags)
	default:
		packByBits(dst, src, flags)
	}
}

// packByBits mispredicts one branch in a word of flags, where a plain loop may do so for every other flag.
func packByBits[T any](dst, src []T, flags []byte) {
	for first, n := 0, 0; first < len(src); first += wordFlags {
		kept, from := flagBits(flags[first:]), src[first:]
		if kept == 1<<wordFlags-1 {
			n += copy(dst[n:], from[:wordFlags])
			continue
		}
		for ; kept != 0; kept &= kept - 1 {
			dst[n] = from[bits.TrailingZeros64(kept)]
			n++
		}
	}
}

func wordsOf[W, T any](elements []T) []W {
	return unsafe.Slice((*W)(unsafe.Pointer(unsafe.SliceData(elements))), len(elements))
}
