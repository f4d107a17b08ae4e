//go:build cgo && amd64

package simd

/*
#cgo noescape ts_sort
#cgo nocallback ts_sort
#cgo noescape ts_partition
#cgo nocallback ts_partition
#cgo noescape ts_bounds
#cgo nocallback ts_bounds
#cgo noescape ts_monotone
#cgo nocallback ts_monotone
#cgo noescape ts_descend
#cgo nocallback ts_descend
#cgo noescape ts_merge
#cgo nocallback ts_merge
#cgo noescape ts_count_flags
#cgo nocallback ts_count_flags
#cgo noescape ts_filter
#cgo nocallback ts_filter
#cgo noescape ts_total
#cgo nocallback ts_total
#cgo noescape ts_prefix
#cgo nocallback ts_prefix
#include "simd.h"

uint8_t troika_sort_lanes8[256][8], troika_sort_lanes4[16][8];

// Sets are numbers and memory is char, so that cgo has no pointers to check.
static const ts_routines *const sets[] = {&troika_sort_avx512_32, &troika_sort_avx512_64, &troika_sort_avx2_32, &troika_sort_avx2_64};

static size_t ts_sort(int set, char *keys, size_t n, int64_t flip, int64_t add, int depth, char *room) {
  return sets[set]->sort(keys, n, (ts_code){flip, add}, depth, room);
}
static size_t ts_partition(int set, char *keys, size_t n, ts_code code, int64_t pivot) {
  return sets[set]->partition(keys, n, code, pivot);
}
static ts_range ts_bounds(int set, char *keys, size_t n, ts_code code) { return sets[set]->bounds(keys, n, code); }
static bool ts_monotone(int set, char *keys, size_t n, ts_code code) { return sets[set]->monotone(keys, n, code); }
static void ts_descend(int set, char *keys, size_t n, ts_code code, char *nodes, ts_level *levels, size_t height,
                       char *wanted, int64_t *at, size_t count) {
  sets[set]->descend(keys, n, code, nodes, levels, height, wanted, at, count);
}
static bool ts_merge(int set, char *keys, size_t n, ts_code code, size_t from, char *wanted, int64_t *at, size_t count) {
  return sets[set]->merge(keys, n, code, from, wanted, at, count);
}
static size_t ts_count_flags(int set, uint8_t *flags, size_t n) { return sets[set]->count_flags(flags, n); }
static void ts_filter(int set, char *dst, size_t room, char *src, uint8_t *flags, size_t n) { sets[set]->filter(dst, room, src, flags, n); }
static int64_t ts_total(int set, char *src, size_t n) { return sets[set]->total(src, n); }
static void ts_prefix(int set, char *dst, char *src, size_t n, int64_t start) { sets[set]->prefix(dst, src, n, start); }
*/
import "C"

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/troika/troika/kernels/internal/sortkey"
)

// The sizes agree.
var (
	_ [C.TS_ROOM]byte   = Room{}
	_ [C.TS_WINDOW]byte = [MergeWindow]byte{}
)

func init() {
	for mask := range C.troika_sort_lanes8 {
		listLanes(&C.troika_sort_lanes8[mask], mask, 1)
	}
	for mask := range C.troika_sort_lanes4 {
		listLanes(&C.troika_sort_lanes4[mask], mask, 2)
	}
}

// listLanes lists the parts of the lanes that mask names, and then the others.
func listLanes(row *[8]C.uint8_t, mask, parts int) {
	list := row[:0]
	for _, named := range []int{1, 0} {
		for part := range row {
			if mask>>(part/parts)&1 == named {
				list = append(list, C.uint8_t(part))
			}
		}
	}
}

// Sets returns the instruction sets that this processor has, best first.
func Sets() (sets []Set) {
	x := &cpu.X86
	if !x.HasAVX2 || !x.HasBMI1 || !x.HasBMI2 || !x.HasPOPCNT {
		return nil
	}
	if x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL {
		sets = append(sets, AVX512)
	}
	return append(sets, AVX2)
}

func routines[W sortkey.Word](s Set) C.int { return C.int(2*int(s-AVX512) + sortkey.Bits[W]()/64) }

func memory[W sortkey.Word](words []W) *C.char {
	return (*C.char)(unsafe.Pointer(unsafe.SliceData(words)))
}

func code[W sortkey.Word](c sortkey.Code[W]) C.ts_code {
	return C.ts_code{flip: C.int64_t(c.Flip), add: C.int64_t(c.Add)}
}

// Sort sorts keys, trusting sampled pivots for depth levels. It returns the
// total length of the ranges that it partitioned. room may be nil.
func Sort[W sortkey.Word](s Set, keys []W, c sortkey.Code[W], depth int, room *Room) int {
	return int(C.ts_sort(routines[W](s), memory(keys), C.size_t(len(keys)), C.int64_t(c.Flip), C.int64_t(c.Add), C.int(depth),
		(*C.char)(unsafe.Pointer(room))))
}

// Partition moves the keys that rank up to pivot to the front, and counts them.
// The pivot is below the greatest word.
func Partition[W sortkey.Word](s Set, keys []W, c sortkey.Code[W], pivot W) int {
	return int(C.ts_partition(routines[W](s), memory(keys), C.size_t(len(keys)), code(c), C.int64_t(pivot)))
}

// Bounds returns the least and greatest ranks.
func Bounds[W sortkey.Word](s Set, keys []W, c sortkey.Code[W]) (least, most W) {
	r := C.ts_bounds(routines[W](s), memory(keys), C.size_t(len(keys)), code(c))
	return W(r.least), W(r.most)
}

// Monotone sorts at least MinKeys keys if they only rise or only fall, and
// reports whether they did.
func Monotone[W sortkey.Word](s Set, keys []W, c sortkey.Code[W]) bool {
	return bool(C.ts_monotone(routines[W](s), memory(keys), C.size_t(len(keys)), code(c)))
}

// Descend looks up wanted in a tree of at least one level.
func Descend[W sortkey.Word](s Set, keys []W, c sortkey.Code[W], nodes []W, levels []sortkey.Level, wanted []W, at []int) {
	C.ts_descend(routines[W](s), memory(keys), C.size_t(len(keys)), code(c), memory(nodes),
		(*C.ts_level)(unsafe.Pointer(&levels[0])), C.size_t(len(levels)),
		memory(wanted), (*C.int64_t)(unsafe.Pointer(unsafe.SliceData(at))), C.size_t(len(wanted)))
}

// Merge looks up wanted among at least MergeWindow keys, of which those before from are below
// the first lookup. It stops and returns false if the lookups do not rise.
func Merge[W sortkey.Word](s Set, keys []W, c sortkey.Code[W], from int, wanted []W, at []int) bool {
	return bool(C.ts_merge(routines[W](s), memory(keys), C.size_t(len(keys)), code(c), C.size_t(from),
		memory(wanted), (*C.int64_t)(unsafe.Pointer(unsafe.SliceData(at))), C.size_t(len(wanted))))
}

// CountFlags counts the bytes that are not zero.
func CountFlags(s Set, flags []byte) int {
	return int(C.ts_count_flags(routines[int32](s), (*C.uint8_t)(unsafe.SliceData(flags)), C.size_t(len(flags))))
}

// Filter fills dst with the words of src whose flags are not zero, of which there are len(dst).
func Filter[W sortkey.Word](s Set, dst, src []W, flags []byte) {
	C.ts_filter(routines[W](s), memory(dst), C.size_t(len(dst)), memory(src), (*C.uint8_t)(unsafe.SliceData(flags)), C.size_t(len(src)))
}

// Total returns the sum of src.
func Total[W sortkey.Word](s Set, src []W) W {
	return W(C.ts_total(routines[W](s), memory(src), C.size_t(len(src))))
}

// Prefix sets dst[i] to start + src[0] + … + src[i].
func Prefix[W sortkey.Word](s Set, dst, src []W, start W) {
	C.ts_prefix(routines[W](s), memory(dst), memory(src), C.size_t(len(src)), C.int64_t(start))
}
