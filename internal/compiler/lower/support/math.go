// Package support is inlined in place of functions of the standard library, and of complex division.
//
// The standard library's own source uses assembly and unsafe and changes from
// release to release. These are in kernel Go, on top of the few functions that
// are operators of the intermediate form. They are compiled only to be tested.
package support

import (
	"math"
	"math/bits"
)

const (
	signBit  = 1 << 63
	infBits  = 0x7ff << 52
	fraction = 1<<52 - 1
)

// Inf is math.Inf.
func Inf(sign int) float64 { return math.Float64frombits(infBits | uint64(sign)&signBit) }

// NaN is math.NaN.
func NaN() float64 { return math.Float64frombits(0x7ff8000000000001) }

// IsNaN is math.IsNaN.
func IsNaN(f float64) bool { return f != f }

// IsInf is math.IsInf.
func IsInf(f float64, sign int) bool {
	return sign >= 0 && f > math.MaxFloat64 || sign <= 0 && f < -math.MaxFloat64
}

// Signbit is math.Signbit.
func Signbit(x float64) bool { return int64(math.Float64bits(x)) < 0 }

// Copysign is math.Copysign.
func Copysign(f, sign float64) float64 {
	return math.Float64frombits(math.Float64bits(f)&^signBit | math.Float64bits(sign)&signBit)
}

// Round is math.Round.
func Round(x float64) float64 {
	// Adding a half itself would round the float just below 0.5 up to 1.
	return math.Trunc(x + Copysign(0.5-0x1p-54, x))
}

// Max is math.Max, which unlike the built-in prefers +Inf to NaN.
func Max(x, y float64) float64 {
	m := max(x, y)
	if x > math.MaxFloat64 || y > math.MaxFloat64 {
		m = Inf(1)
	}
	return m
}

// Min is math.Min, which unlike the built-in prefers -Inf to NaN.
func Min(x, y float64) float64 {
	m := min(x, y)
	if x < -math.MaxFloat64 || y < -math.MaxFloat64 {
		m = Inf(-1)
	}
	return m
}

// Dim is math.Dim.
func Dim(x, y float64) float64 { return max(x-y, 0) }

// Modf is math.Modf.
func Modf(f float64) (float64, float64) {
	whole := math.Trunc(f)
	return whole, Copysign(f-whole, f)
}

func ordinary(x float64) bool { return x != 0 && math.Abs(x) <= math.MaxFloat64 }

// split returns m and e such that |x| = m * 2^(e-53) and 2^52 <= m < 2^53, for ordinary x.
func split(x float64) (uint64, int) {
	b := math.Float64bits(x) &^ signBit
	shift := max(bits.LeadingZeros64(b)-11, 0) // not 0 for a subnormal
	b <<= uint(shift)
	return b&fraction | 1<<52, int(b>>52) - shift - 1022
}

// Frexp is math.Frexp.
func Frexp(f float64) (float64, int) {
	if !ordinary(f) {
		return f, 0
	}
	m, e := split(f)
	return Copysign(math.Float64frombits(m&fraction|1022<<52), f), e
}

// Ldexp is math.Ldexp.
func Ldexp(frac float64, exp int) float64 {
	f, e := Frexp(frac)
	e = min(max(e+min(max(exp, -4000), 4000), -1200), 1200)
	// The first product is exact, so a subnormal result is rounded once.
	return f * power(e>>1) * power(e-e>>1)
}

func power(e int) float64 { return math.Float64frombits(uint64(e+1023) << 52) }

// Mod is math.Mod.
func Mod(x, y float64) float64 {
	if y == 0 || IsNaN(y) || IsNaN(x) || IsInf(x, 0) {
		return NaN()
	}
	if math.Abs(x) < math.Abs(y) {
		return x
	}
	mx, ex := split(x)
	my, ey := split(y)
	mx %= my
	for left := ex - ey; left > 0; left -= 11 {
		mx = mx << uint(min(left, 11)) % my
	}
	return Copysign(Ldexp(float64(mx), ey-53), x)
}

// Remainder is math.Remainder.
func Remainder(x, y float64) float64 {
	y = math.Abs(y)
	r := Mod(math.Abs(x), y+y) // y+y may overflow, and then x is small enough already
	if r > y-r {
		if r -= y; r >= y-r {
			r -= y
		}
	}
	if Signbit(x) {
		r = -r
	}
	return r
}

// Logb is math.Logb.
func Logb(x float64) float64 {
	switch {
	case x == 0:
		return Inf(-1)
	case !ordinary(x):
		return math.Abs(x)
	}
	return float64(Ilogb(x))
}

// Ilogb is math.Ilogb.
func Ilogb(x float64) int {
	switch {
	case x == 0:
		return math.MinInt32
	case !ordinary(x):
		return math.MaxInt32
	}
	_, e := split(x)
	return e - 1
}

// Nextafter is math.Nextafter.
func Nextafter(x, y float64) float64 {
	switch b := math.Float64bits(x); {
	case IsNaN(x) || IsNaN(y):
		return NaN()
	case x == y:
		return x
	case x == 0:
		return Copysign(math.SmallestNonzeroFloat64, y)
	case (x < y) == (x < 0):
		return math.Float64frombits(b - 1)
	default:
		return math.Float64frombits(b + 1)
	}
}

// Nextafter32 is math.Nextafter32.
func Nextafter32(x, y float32) float32 {
	switch b := math.Float32bits(x); {
	case x == y:
		return x
	case !(x < y || x > y): // one is NaN
		return float32(NaN())
	case x == 0:
		return math.Float32frombits(math.Float32bits(y)&(1<<31) | 1)
	case (x < y) == (x < 0):
		return math.Float32frombits(b - 1)
	default:
		return math.Float32frombits(b + 1)
	}
}
