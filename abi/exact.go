package abi

import (
	"math"
	"math/bits"
	"reflect"
	"unsafe"
)

// The accumulator of an integer bin is one word, which wraps as the bin would.
//
// That of a float bin is these counts followed by signed digits. Digit k weighs
// 2^(k*width) times the smallest subnormal. A digit uses its whole word, and
// carries only when that wraps, so additions commute and may be atomic. The top
// digits leave room for more than 2^64 of the largest float. The prelude's
// tk_bin functions keep the same layout.
const (
	countNaN = iota
	countPosInf
	countNegInf
	countCancel // negative numbers and +0: with any of them a zero total is +0
	firstDigit
)

// format describes a float type and its accumulator.
type format struct {
	fraction, exponent uint // bits of the float's fields
	width              uint // bits from one digit to the next
	words              int
}

const (
	words32 = firstDigit + 10
	words64 = firstDigit + 42
)

var (
	format32 = format{fraction: 23, exponent: 8, width: 32, words: words32}
	format64 = format{fraction: 52, exponent: 11, width: 52, words: words64}
)

func formatOf(kind reflect.Kind) *format {
	switch kind {
	case reflect.Float32:
		return &format32
	case reflect.Float64:
		return &format64
	}
	return nil
}

// BinWords returns how many int64 words accumulate one bin of the given kind.
// They start at zero. The View of a Bins array counts bins, not words.
func BinWords(kind reflect.Kind) int {
	if f := formatOf(kind); f != nil {
		return f.words
	}
	return 1
}

// AddFloat32 adds v exactly to the accumulator whose first word is bin.
// An integer needs no function: it is converted to int64 and added.
func AddFloat32(bin *int64, v float32) {
	format32.add(unsafe.Slice(bin, words32), uint64(math.Float32bits(v)))
}

// AddFloat64 adds v exactly to the accumulator whose first word is bin.
func AddFloat64(bin *int64, v float64) {
	format64.add(unsafe.Slice(bin, words64), math.Float64bits(v))
}

// MergeBins adds the accumulators in src to those in dst, which is as long.
func MergeBins(kind reflect.Kind, dst, src []int64) {
	f := formatOf(kind)
	if f == nil {
		for i, d := range src {
			dst[i] += d
		}
		return
	}
	for ; len(src) > 0; dst, src = dst[f.words:], src[f.words:] {
		for i, d := range src[:firstDigit] {
			dst[i] += d
		}
		for i := firstDigit; i < f.words; i++ {
			if src[i] != 0 {
				f.addDigit(dst[i:f.words], src[i])
			}
		}
	}
}

// SettleBins adds each accumulator in acc to its element in the run that starts
// at elems. A float becomes the exact sum, rounded once to nearest even. A bin
// that received nothing keeps its bits. acc is left as it was.
func SettleBins(kind reflect.Kind, elems unsafe.Pointer, acc []int64) {
	switch kind {
	case reflect.Float32:
		settleFloats[uint32](&format32, elems, acc)
	case reflect.Float64:
		settleFloats[uint64](&format64, elems, acc)
	case reflect.Int8, reflect.Uint8:
		settleInts[int8](elems, acc)
	case reflect.Int16, reflect.Uint16:
		settleInts[int16](elems, acc)
	case reflect.Int32, reflect.Uint32:
		settleInts[int32](elems, acc)
	default:
		settleInts[int64](elems, acc)
	}
}

func settleInts[T int8 | int16 | int32 | int64](elems unsafe.Pointer, acc []int64) {
	out := unsafe.Slice((*T)(elems), len(acc))
	for i, d := range acc {
		out[i] += T(d)
	}
}

func settleFloats[T uint32 | uint64](f *format, elems unsafe.Pointer, acc []int64) {
	out := unsafe.Slice((*T)(elems), len(acc)/f.words)
	var scratch [words64]int64
	for i := range out {
		bin := acc[i*f.words:][:f.words]
		var touched int64
		for _, d := range bin {
			touched |= d
		}
		if touched != 0 {
			sum := scratch[:copy(scratch[:], bin)]
			f.add(sum, uint64(out[i]))
			out[i] = T(f.round(sum))
		}
	}
}

// add adds the float with the given bits to bin.
func (f *format) add(bin []int64, v uint64) {
	sign := -int64(v >> (f.fraction + f.exponent))
	e := uint32(v>>f.fraction) & (1<<f.exponent - 1)
	m := v & (1<<f.fraction - 1)
	if e == 1<<f.exponent-1 {
		if m != 0 {
			bin[countNaN]++
		} else {
			bin[countPosInf-sign]++
		}
		return
	}
	if e != 0 {
		m |= 1 << f.fraction
		e--
	}
	if (sign != 0) == (m != 0) {
		bin[countCancel]++
	}
	digits, shift := bin[firstDigit+e/uint32(f.width):], uint(e%uint32(f.width))
	if f.fraction+f.width > 63 {
		f.addDigit(digits[1:], (int64(m>>(f.width-shift))^sign)-sign)
		m &= 1<<(f.width-shift) - 1
	}
	f.addDigit(digits, (int64(m<<shift)^sign)-sign)
}

// addDigit adds d to the first digit, and carries on while words wrap.
func (f *format) addDigit(digits []int64, d int64) {
	for i, old := range digits {
		sum := old + d
		digits[i] = sum
		if (old^sum)&(d^sum) >= 0 {
			return
		}
		d = (d>>63 | 1) << (64 - f.width)
	}
}

// round returns the bits of the float nearest to bin's total. It spoils bin.
func (f *format) round(bin []int64) uint64 {
	inf := uint64(1<<f.exponent-1) << f.fraction
	minus := uint64(1) << (f.fraction + f.exponent)
	switch {
	case bin[countNaN] != 0, bin[countPosInf] != 0 && bin[countNegInf] != 0:
		return inf | 1<<(f.fraction-1)
	case bin[countPosInf] != 0:
		return inf
	case bin[countNegInf] != 0:
		return minus | inf
	}
	// Few digits are ever used. Keep those, and one above for the carry.
	digits, below := bin[firstDigit:], 0
	for len(digits) > 2 && digits[len(digits)-1]|digits[len(digits)-2] == 0 {
		digits = digits[:len(digits)-1]
	}
	for len(digits) > 2 && digits[0] == 0 {
		digits, below = digits[1:], below+int(f.width)
	}
	var sign uint64
	f.normalise(digits)
	if digits[len(digits)-1] < 0 {
		sign = minus
		for i := range digits {
			digits[i] = -digits[i]
		}
		f.normalise(digits)
	}
	top := len(digits) - 1
	for top > 0 && digits[top] == 0 {
		top--
	}
	if digits[top] == 0 && bin[countCancel] == 0 {
		return minus
	} else if digits[top] == 0 {
		return 0
	}
	length := below + top*int(f.width) + bits.Len64(uint64(digits[top]))

	// Keep the mantissa and one more bit; the rest only breaks a tie.
	drop := max(length-int(f.fraction)-1, 0)
	var m, sticky uint64
	for i, d := range digits[:top+1] {
		if at := below + i*int(f.width) - drop + 1; at >= 0 {
			m |= uint64(d) << at
		} else {
			m |= uint64(d) >> -at
			sticky |= uint64(d) & (1<<-at - 1)
		}
	}
	if m&1 != 0 && (sticky != 0 || m&2 != 0) {
		m += 2
	}
	// The mantissa's leading bit, and any carry out of it, add to the exponent.
	return sign | min(uint64(drop)<<f.fraction+m>>1, inf)
}

// normalise brings every digit but the last into [0, 2^width).
func (f *format) normalise(digits []int64) {
	mask := int64(1)<<f.width - 1
	var carry int64
	last := len(digits) - 1
	for i, d := range digits[:last] {
		low := d&mask + carry
		digits[i], carry = low&mask, d>>f.width+low>>f.width
	}
	digits[last] += carry
}
