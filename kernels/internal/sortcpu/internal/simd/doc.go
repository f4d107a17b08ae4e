// Package simd holds the AVX-512 and AVX2 routines for sorting, searching, filtering and
// prefix sums.
//
// The algorithms are written once, in the headers that routines.h lists, on the
// vector operations of avx512.h or avx2.h. Each C file compiles them for one
// instruction set and one width of key.
package simd

// MinKeys is the fewest keys that Partition and Bounds accept.
const MinKeys = 1024

// MergeWindow is the fewest keys that Merge takes.
const MergeWindow = 32

// Room is scratch memory with which Sort is faster on long ranges.
type Room [256*1600 + 32768]byte

// Set is an instruction set.
type Set int

// The instruction sets. None has no routines here.
const (
	None Set = iota
	AVX512
	AVX2
)

func (s Set) String() string { return [...]string{"portable", "avx512", "avx2"}[s] }
