package kmath

import "math"

// All the logarithms write x as 2^k (1+f) with 1+f between √½ and √2, and use
// log(1+f) = 2 atanh(s) for s = f/(2+f).

// Log returns the natural logarithm of x. Its largest measured error is 0.74 ulp.
func Log(x float64) float64 {
	return finishLog(x, logOfParts(splitAnyLog(x)))
}

// Log2 returns the binary logarithm of x. Its largest measured error is 0.68 ulp.
func Log2(x float64) float64 {
	k, f := splitAnyLog(x)
	hi, lo := logNearOne(f)
	hi, lo = multiplyParts(hi, lo, log2EHi, log2ELo)
	sum, err := addSmall(k, hi)
	return finishLog(x, sum+(err+lo))
}

// Log10 returns the decimal logarithm of x. Its largest measured error is 0.63 ulp.
func Log10(x float64) float64 {
	const short = 0x1.34413509ep-2 // its product with an exponent is exact
	const rest = math.Ln2/math.Ln10 - short
	k, f := splitAnyLog(x)
	hi, lo := logNearOne(f)
	hi, lo = multiplyParts(hi, lo, log10EHi, log10ELo)
	sum, err := addSmall(float64(k*short), hi)
	return finishLog(x, sum+math.FMA(k, rest, err+lo))
}

// Log1p returns the natural logarithm of 1+x, and is accurate near zero too. Its largest measured error is 0.61 ulp.
func Log1p(x float64) float64 {
	u := 1 + x
	return finishLog(u, math.Copysign(logOfSum(u, x-(u-1), 0), x))
}

// finishLog returns result, unless x calls for a special value.
func finishLog(x, result float64) float64 {
	if notPositiveAndFinite(x) {
		result = x
		if x == 0 {
			result = math.Float64frombits(signBit | infBits)
		} else if x < 0 {
			result = math.Float64frombits(nanBits)
		}
	}
	return result
}

const rootHalfBits = 0x3fe6a09e667f3bcd

// splitLog returns k and f for a positive, normal x.
func splitLog(x float64) (k, f float64) {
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

// logNearOne returns log(1+f) to about 56 bits. lo is up to a twentieth of hi.
func logNearOne(f float64) (hi, lo float64) {
	s := f / (2 + f)
	z := s * s
	hi, lo = multiplyAdd(-0.5*f, f, f)
	return hi, math.FMA(s, math.FMA(z, logPoly(z), 0.5*f*f), lo)
}

// logOfSum returns log(u+uLo) + doublings·ln 2, for a positive, normal u.
func logOfSum(u, uLo, doublings float64) float64 {
	k, f := splitLog(u)
	twiceInverse := scale(2, rounder-k) // 2^-k itself may lie below the least exponent
	f, fLo := addSmall(f, float64(uLo*twiceInverse*0.5))
	hi, lo := logNearOne(f)
	k += doublings
	sum, err := addSmall(float64(k*ln2Short), hi)
	return sum + (lo + math.FMA(k, ln2Rest, math.FMA(fLo, 1-f, err)))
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

// Log232 is Log2 for float32. It computes in float64, and its largest measured error is 0.51 ulp.
func Log232(x float32) float32 { return float32(finishLog(float64(x), roughLog2(float64(x)))) }

// Log1032 is Log10 for float32. It computes in float64, and its largest measured error is 0.51 ulp.
func Log1032(x float32) float32 {
	return float32(finishLog(float64(x), roughLog2(float64(x))*(math.Ln2/math.Ln10)))
}

// Log1p32 is Log1p for float32. It computes in float64, and its largest measured error is 0.51 ulp.
func Log1p32(x float32) float32 {
	result := float32(roughLog(1 + float64(x)))
	if Abs32(x) < 0x1p-25 {
		result = x
	}
	return result
}

// roughLog2 needs a positive, normal x.
func roughLog2(x float64) float64 {
	k, f := splitLog(x)
	s := f / (2 + f)
	return math.FMA(s, log2Poly(s*s), k)
}

func roughLog(x float64) float64 { return finishLog(x, roughLog2(x)*math.Ln2) }
