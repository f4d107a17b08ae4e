package sortcpu

import (
	"context"

	"github.com/troika/troika/kernels/internal/sortkey"
)

// Radix sorts keys stably, a byte at a time from the lowest, and moves values
// with them unless that is nil. It takes one copy of both as scratch, and skips
// the bytes in which no ranks differ.
func Radix[W, V sortkey.Word](ctx context.Context, p Pool, keys []W, values []V, c sortkey.Code[W]) error {
	spareKeys, free, err := Scratch[W](len(keys))
	if err != nil {
		return err
	}
	defer free()
	spareValues, free, err := Scratch[V](len(values))
	if err != nil {
		return err
	}
	defer free()

	from, to := pairs[W, V]{keys, values}, pairs[W, V]{spareKeys, spareValues}
	least, most := bounds(keys, c)
	c.Add -= least // ranks now count up from 0, as unsigned numbers
	home := true
	for shift := 0; shift < sortkey.Bits[W]() && uint64(most-least)>>shift != 0; shift += 8 {
		if err = ctx.Err(); err != nil {
			break
		}
		if from.distribute(p, to, c, shift) {
			from, to, home = to, from, !home
		}
	}
	if !home {
		Copy(p, keys, from.keys)
		Copy(p, values, from.values)
	}
	return err
}

// pairs is keys with as many values, or with none.
type pairs[W, V sortkey.Word] struct {
	keys   []W
	values []V
}

// distribute copies pairs in the order of one byte of their ranks. It reports
// false, and copies nothing, if that byte is the same in all.
func (from pairs[W, V]) distribute(p Pool, to pairs[W, V], c sortkey.Code[W], shift int) bool {
	n := len(from.keys)
	next := make([][256]int, threadsFor(p, n))
	p.Parallel(len(next), func(i int) {
		lo, hi := cut(n, len(next), i)
		counts, c, shift := &next[i], c, shift&63
		for _, key := range from.keys[lo:hi] {
			counts[uint8(c.Rank(key)>>shift)]++
		}
	})
	total := 0
	for digit := range 256 {
		start := total
		for i := range next {
			next[i][digit], total = total, total+next[i][digit]
		}
		if total-start == n {
			return false
		}
	}
	p.Parallel(len(next), func(i int) {
		lo, hi := cut(n, len(next), i)
		if len(from.values) > 0 {
			deal(to.values, from.values[lo:hi], from.keys[lo:hi], c, shift, next[i])
		}
		deal(to.keys, from.keys[lo:hi], from.keys[lo:hi], c, shift, next[i])
	})
	return true
}

// deal appends each word to the run in dst of its key's digit. Words are held
// back and written a few cache lines at a time, since there are more runs than
// the processor can keep open.
func deal[T, W sortkey.Word](dst, words []T, keys []W, c sortkey.Code[W], shift int, next [256]int) {
	const hold = 32
	var held [256][hold]T
	var counts [256]uint32
	for i, key := range keys[:len(words)] {
		digit := uint8(c.Rank(key) >> (shift & 63))
		n := counts[digit]
		held[digit][n%hold], counts[digit] = words[i], n+1
		if n%hold == hold-1 {
			next[digit] += copy(dst[next[digit]:], held[digit][:])
		}
	}
	for digit, n := range counts {
		copy(dst[next[digit]:], held[digit][:n%hold])
	}
}
