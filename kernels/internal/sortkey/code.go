// Package sortkey holds what the CPU's and the accelerators' sorts and searches
// agree on: the order of keys, and the layout of a search tree.
//
// Algorithms are written for signed words of two widths. A [Code] maps the bits
// of any key, one to one, to a word whose order is the key's.
package sortkey

import "unsafe"

// Word is the bits of a key or of a value.
type Word interface{ int32 | int64 }

// Number is a 32- or 64-bit integer or float.
type Number interface {
	~int32 | ~uint32 | ~float32 | ~int64 | ~uint64 | ~float64 | ~int | ~uint | ~uintptr
}

// Code ranks the keys of one type. The zero Code is that of signed integers.
type Code[W Word] struct {
	Flip W // the bits to invert in a negative key
	Add  W // added next, with wraparound
}

// Bits returns the width of a word.
func Bits[W Word]() int { return 8 * int(unsafe.Sizeof(W(0))) }

// Min returns the least word.
func Min[W Word]() W { return W(-1) << (Bits[W]() - 1) }

// Max returns the greatest word.
func Max[W Word]() W { return ^Min[W]() }

// CodeOf returns the code of K, which is as wide as W.
func CodeOf[W Word, K Number]() Code[W] {
	var zero, one K = 0, 1
	switch {
	case one/2 != 0:
		// Flipping leaves the positive NaNs last. There is one for each nonzero
		// fraction, so adding that many carries them round to the front.
		fraction := 23
		if Bits[W]() == 64 {
			fraction = 52
		}
		return Code[W]{Flip: Max[W](), Add: W(1)<<fraction - 1}
	case zero-one > 0:
		return Code[W]{Add: Min[W]()}
	}
	return Code[W]{}
}

// Rank returns a key's place in the order.
func (c Code[W]) Rank(key W) W { return key ^ W(int64(key)>>63)&c.Flip + c.Add }

// Key undoes Rank.
func (c Code[W]) Key(rank W) W {
	rank -= c.Add
	return rank ^ W(int64(rank)>>63)&c.Flip
}

// Sought returns the lowest rank of the keys that cmp.Compare holds equal to
// key. It differs from Rank for NaNs and for positive zero.
func (c Code[W]) Sought(key W) W {
	switch {
	case c.Flip == 0:
		return key + c.Add
	case key&c.Flip > c.Flip-c.Add: // above infinity
		return Min[W]()
	case key == 0:
		return c.Add - 1
	}
	return c.Rank(key)
}

// Words returns the memory of numbers that are as wide as W.
func Words[W Word, K Number](numbers []K) []W {
	return unsafe.Slice((*W)(unsafe.Pointer(unsafe.SliceData(numbers))), len(numbers))
}
