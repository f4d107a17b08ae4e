// Package ref is the arithmetic that an oracle adds to plain Go. It shares no
// code with the translator or the runtime.
package ref

import (
	"math"
	"math/big"
	"unsafe"
)

// Float is any floating-point type.
type Float interface{ ~float32 | ~float64 }

// Number is any integer or floating-point type.
type Number interface {
	Float | ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

// Round returns x. The call stops Go from fusing the operation that made it.
//
//go:noinline
func Round[T Number](x T) T { return x }

// Mul is *p *= x, rounded.
func Mul[T Number](p *T, x T) { *p = Round(*p * x) }

// Div is *p /= x, rounded. Go may turn a division into a product, and fuse that.
func Div[T Number](p *T, x T) { *p = Round(*p / x) }

func isFloat[T Number]() bool { return T(1)/2 != 0 }

// Convert is To(x), except that a float saturates an integer and NaN gives 0.
func Convert[To, From Number](x From) To {
	if isFloat[To]() || !isFloat[From]() {
		return To(x)
	}
	var zero To
	width, least := 8*int(unsafe.Sizeof(zero)), int64(0)
	if zero-1 < 0 {
		width--
		least = -1 << width
	}
	switch f := float64(x); {
	case math.IsNaN(f):
		return 0
	case f >= math.Ldexp(1, width):
		return To(uint64(1)<<width - 1)
	case f <= float64(least):
		return To(least)
	}
	return To(x)
}

// exactBits holds any sum of float64s without rounding.
const exactBits = 2200

// bin is the sum of the finite terms, and that of the others.
type bin struct {
	finite  big.Float
	special float64
	store   func()
}

var bins = map[unsafe.Pointer]*bin{}

func (b *bin) add(x float64) {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		b.special += x
	} else {
		b.finite.Add(&b.finite, big.NewFloat(x))
	}
}

// Add notes that x is to be added to *p. Neither it nor [Settle] is safe for concurrent use.
func Add[T Float](p *T, x T) {
	b := bins[unsafe.Pointer(p)]
	if b == nil {
		b = new(bin)
		b.finite.SetPrec(exactBits).Neg(&b.finite) // -0 is the identity
		b.add(float64(*p))
		b.store = func() {
			if b.special != 0 {
				*p = T(b.special)
			} else if narrow, _ := b.finite.Float32(); unsafe.Sizeof(x) == 4 {
				*p = T(narrow)
			} else {
				wide, _ := b.finite.Float64()
				*p = T(wide)
			}
		}
		bins[unsafe.Pointer(p)] = b
	}
	b.add(float64(x))
}

// Sub is Add of -x.
func Sub[T Float](p *T, x T) { Add(p, -x) }

// Settle stores the exact sum of each bin, rounded once.
func Settle() {
	for _, b := range bins {
		b.store()
	}
	clear(bins)
}
