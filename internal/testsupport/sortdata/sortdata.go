// Package sortdata makes the inputs with which sorts are tested and timed.
package sortdata

import (
	"math"
	"math/rand/v2"
	"slices"
	"unsafe"
)

// Key is a 32- or 64-bit number.
type Key interface {
	~int32 | ~uint32 | ~float32 | ~int64 | ~uint64 | ~float64 | ~int | ~uint
}

// Pattern is a shape of input.
type Pattern string

// The patterns.
const (
	Random    Pattern = "random"     // integers over their whole range, or floats from -1 to 1
	Sorted    Pattern = "sorted"     // random keys, in order
	Reversed  Pattern = "reversed"   // the same, backwards
	Few       Pattern = "few"        // eight distinct keys
	OrganPipe Pattern = "organ-pipe" // rising, then falling
	Zipf      Pattern = "zipf"       // key k with a chance of about 1/k
	Equal     Pattern = "equal"      // one key
	Sawtooth  Pattern = "sawtooth"   // many short rising runs
	Powers    Pattern = "powers"     // bits that are spread over every scale
	Clusters  Pattern = "clusters"   // a few groups that differ only in their lowest bits
	Sentinels Pattern = "sentinels"  // any bits, half of them NaNs, infinities, zeros and extreme integers
)

// Patterns lists them all.
var Patterns = []Pattern{Random, Sorted, Reversed, Few, OrganPipe, Zipf, Equal, Sawtooth, Powers, Clusters, Sentinels}

// Keys returns n keys, the same for the same arguments.
func Keys[K Key](p Pattern, n int, seed uint64) []K {
	r := rand.New(rand.NewPCG(seed, uint64(n)))
	random := func(int) K {
		if one := K(1); one/2 != 0 {
			return K(2*r.Float64() - 1)
		}
		return K(r.Uint64())
	}
	some, edges := fill(8, random), edges[K]()
	zipf := rand.NewZipf(r, 1.01, 1, uint64(n))
	keys := fill(n, map[Pattern]func(i int) K{
		Random: random, Sorted: random, Reversed: random,
		Few:       func(int) K { return some[r.IntN(len(some))] },
		OrganPipe: func(i int) K { return K(min(i, n-1-i)) },
		Zipf:      func(int) K { return K(zipf.Uint64()) },
		Equal:     func(int) K { return some[0] },
		Sawtooth:  func(i int) K { return K(i % 256) },
		Powers:    func(int) K { return FromBits[K](r.Uint64() >> (64 - r.IntN(8*int(unsafe.Sizeof(K(0)))))) },
		Clusters:  func(int) K { return FromBits[K](Bits(some[r.IntN(len(some))]) ^ r.Uint64N(64)) },
		Sentinels: func(int) K {
			if r.IntN(2) == 0 {
				return FromBits[K](r.Uint64())
			}
			return edges[r.IntN(len(edges))]
		},
	}[p])
	if p == Sorted || p == Reversed {
		slices.Sort(keys)
	}
	if p == Reversed {
		slices.Reverse(keys)
	}
	return keys
}

func fill[K Key](n int, f func(i int) K) []K {
	keys := make([]K, n)
	for i := range keys {
		keys[i] = f(i)
	}
	return keys
}

// edges returns the keys at which an order of floats or of integers could go wrong.
func edges[K Key]() (keys []K) {
	sign, infinity := uint64(1)<<63, math.Float64bits(math.Inf(1))
	if unsafe.Sizeof(K(0)) == 4 {
		sign, infinity = 1<<31, uint64(math.Float32bits(float32(math.Inf(1))))
	}
	for _, b := range []uint64{0, 1, infinity - 1, infinity, infinity + 1, sign - 2, sign - 1} {
		keys = append(keys, FromBits[K](b), FromBits[K](sign|b))
	}
	return keys
}

// FromBits returns the key that has the low bits of b.
func FromBits[K Key](b uint64) K {
	if unsafe.Sizeof(K(0)) == 4 {
		return *(*K)(unsafe.Pointer(new(uint32(b))))
	}
	return *(*K)(unsafe.Pointer(&b))
}

// Bits returns the bits of a key.
func Bits[K Key](key K) uint64 {
	if unsafe.Sizeof(key) == 4 {
		return uint64(*(*uint32)(unsafe.Pointer(&key)))
	}
	return *(*uint64)(unsafe.Pointer(&key))
}
