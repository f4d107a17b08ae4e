package kmath

import "math"

// All the logarithms write x as 2^k (1+f) with 1+f between √½ and √2, and use
// log(1+f) = 2 atanh(s) for s = f/(2+f).

// Log returns the natural logarithm of x. Its largest measured error is 0.74 ulp.
func Log(x float64) float64 {
	k, f := splitAnyLog(x)
	result := logOfParts(k, f)
	if math.Float64bits(x)-1 >= infBits-1 { // not positive and finite
		result = x
		if x == 0 {
			result = math.Float64frombits(signBit | infBits)
		} else if x < 0 {
			result = math.Float64frombits(nanBits)
		}
	}
	return result
}

// splitLog returns k and f for a positive, normal x.
func splitLog(x float64) (k, f float64) {
	const rootHalfBits, twoTo52Bits = 0x3fe6a09e667f3bcd, 0x433 << 52
	shifted := math.Float64bits(x) + (oneBits - rootHalfBits)
	k = math.Float64frombits(twoTo52Bits|shifted>>52) - (0x1p52 + 1023)
	return k, math.Float64frombits(shifted&(1<<52-1)+rootHalfBits) - 1
}

// splitAnyLog is splitLog for subnormal numbers too.
func splitAnyLog(x float64) (k, f float64) {
	k, f = splitLog(x)
	if x < minNormal {
		k, f = splitLog(x * 0x1p64)
		k -= 64
	}
	return k, f
}

// ln 2 in two parts, the first short enough for its product with an exponent to be exact.
const (
	ln2Short = 0x1.62e42fefp-1
	ln2Rest  = math.Ln2 - ln2Short
)

func logOfParts(k, f float64) float64 {
	// Since 2s = f - f²/2 + s f²/2, the rounding error of s reaches only small terms.
	s := f / (2 + f)
	z, half := s*s, float64(0.5*f*f)
	small := math.FMA(s, math.FMA(z, logPoly(z), half), k*ln2Rest)
	return math.FMA(k, ln2Short, f+math.FMA(-0.5*f, f, small))
}

// logFine returns log(x) as hi+lo to about 66 bits, for a positive, finite x.
func logFine(x float64) (hi, lo float64) {
	k, f := splitAnyLog(x)
	d, dLo := addSmall(2, f)
	inverse := 1 / d
	s := float64(f * inverse)
	sLo := float64(math.FMA(-s, dLo, math.FMA(-s, d, f)) * inverse)

	// 2 atanh(s) = 2s + s³ c, where c = 2/3 + s² p.
	z, zLo := multiply(s, s)
	cube, cubeLo := multiply(z, s)
	cubeLo = math.FMA(zLo, s, cubeLo)
	p := logFinePoly(z)
	c := math.FMA(z, p, twoThirdsHi)
	cLo := math.FMA(z, p, twoThirdsHi-c) + math.FMA(zLo, p, twoThirdsLo)
	tail, lo := multiply(cube, c)
	lo = math.FMA(cube, cLo, math.FMA(cubeLo, c, lo))
	// The derivative of 2 atanh(s) is 2/(1-z).
	lo = math.FMA(2*sLo, math.FMA(z, 1+z, 1), lo)

	sum, err := addSmall(float64(k*ln2Short), float64(2*s))
	hi, err2 := addSmall(sum, tail)
	return addSmall(hi, math.FMA(k, ln2Rest, lo+(err+err2)))
}

// Log32 returns the natural logarithm of x. Its largest measured error is 0.84 ulp.
func Log32(x float32) float32 {
	const rootHalfBits, twoTo23Bits = 0x3f3504f3, 150 << 23
	normal, bias := x, float32(0x1p23+127)
	if x < minNormal32 {
		normal, bias = x*0x1p32, 0x1p23+127+32
	}
	shifted := math.Float32bits(normal) + (oneBits32 - rootHalfBits)
	k := math.Float32frombits(twoTo23Bits|shifted>>23) - bias
	f := math.Float32frombits(shifted&(1<<23-1)+rootHalfBits) - 1

	s := f / (2 + f)
	z, half := s*s, float32(0.5*f*f)
	small := float32(s*(float32(z*logPoly32(z))+half)) + float32(k*ln2Lo32)
	result := float32(k*ln2Hi32) + (f + (small - half))
	if math.Float32bits(x)-1 >= infBits32-1 { // not positive and finite
		result = x
		if x == 0 {
			result = math.Float32frombits(signBit32 | infBits32)
		} else if x < 0 {
			result = math.Float32frombits(nanBits32)
		}
	}
	return result
}
