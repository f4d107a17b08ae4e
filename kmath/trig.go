package kmath

import (
	"math"
	"math/bits"
)

// hugeAngle is where three float64 parts of π/2 give way to the table of 2/π.
const hugeAngle = 0x1p32

// Sin returns the sine of x, in radians. Its largest measured error, over the whole
// range of float64, is 0.71 ulp.
func Sin(x float64) float64 {
	quadrant, r, lo := reduceAngle(math.Abs(x))
	return flip(sinOfParts(quadrant, r, lo), math.Float64bits(x))
}

// Cos returns the cosine of x, in radians. Its largest measured error, over the whole
// range of float64, is 0.70 ulp.
func Cos(x float64) float64 {
	quadrant, r, lo := reduceAngle(math.Abs(x))
	return sinOfParts(quadrant+1, r, lo)
}

// Sincos returns Sin(x) and Cos(x), for little more than the price of one.
func Sincos(x float64) (sin, cos float64) {
	quadrant, r, lo := reduceAngle(math.Abs(x))
	sin, cos = sinCos(r, lo)
	if quadrant&1 != 0 {
		sin, cos = cos, -sin
	}
	return flip(sin, quadrant<<62^math.Float64bits(x)), flip(cos, quadrant<<62)
}

// Tan returns the tangent of x, in radians. Its largest measured error, over the whole
// range of float64, is 0.80 ulp.
func Tan(x float64) float64 {
	quadrant, r, lo := reduceAngle(math.Abs(x))
	n, nLo, d, dLo := sinCosParts(r, lo)
	if quadrant&1 != 0 { // the result is -cos/sin
		n, nLo, d, dLo = d, dLo, n, nLo
	}
	hi, lo := divideParts(n, nLo, d, dLo)
	return flip(hi+lo, quadrant<<63^math.Float64bits(x))
}

// reduceAngle writes a ≥ 0 as k π/2 + r + lo with |r| ≤ π/4. The two low bits of
// quadrant are those of k.
func reduceAngle(a float64) (quadrant uint64, r, lo float64) {
	rounded := math.FMA(a, 2/math.Pi, rounder)
	k := rounded - rounder
	mid, midLo := multiply(k, -halfPiMid)
	r, lo = addSmall(math.FMA(k, -halfPiHi, a), mid)
	quadrant, lo = math.Float64bits(rounded), lo+math.FMA(k, -halfPiLo, midLo)
	if a >= hugeAngle {
		quadrant, r, lo = reduceHugeAngle(a)
	}
	return quadrant, r, lo
}

// reduceHugeAngle is the reduction of Payne and Hanek. Of the bits of 2/π, the early
// ones add only whole turns to a·2/π and the late ones too little to matter, which
// leaves a window of 192.
func reduceHugeAngle(a float64) (quadrant uint64, r, lo float64) {
	mantissa := math.Float64bits(a)&(1<<52-1) | 1<<52
	first := math.Float64bits(a)>>52 - 1013 // the first bit of the window
	word, shift := min(first/64, 16), first%64
	w0, w1, w2, w3 := twoOverPi[word], twoOverPi[word+1], twoOverPi[word+2], twoOverPi[word+3]
	w0, w1, w2 = w0<<shift|w1>>(64-shift), w1<<shift|w2>>(64-shift), w2<<shift|w3>>(64-shift)

	// top and low are a·2/π modulo 4, with the point after two bits.
	under, _ := bits.Mul64(mantissa, w2)
	top, low := bits.Mul64(mantissa, w1)
	low, carry := bits.Add64(low, under, 0)
	top += mantissa*w0 + carry

	// The signed fraction of a quadrant, in three exact pieces of 42 bits.
	f, fLo := addSmall(
		float64(float64(int64(top<<2)>>22)*0x1p-42),
		float64(float64(int64(top&(1<<20-1)<<22|low>>42))*0x1p-84))
	fLo = math.FMA(float64(int64(low&(1<<42-1))), 0x1p-126, fLo)
	r, lo = multiply(f, halfPiHi)
	lo = math.FMA(fLo, halfPiHi, math.FMA(f, halfPiMid, lo))
	if a > math.MaxFloat64 {
		r = math.Float64frombits(nanBits)
	}
	return (top + 1<<61) >> 62, r, lo
}

// sinOfParts returns the sine of quadrant·π/2 + r + lo.
func sinOfParts(quadrant uint64, r, lo float64) float64 {
	result, cos := sinCos(r, lo)
	if quadrant&1 != 0 {
		result = cos
	}
	return flip(result, quadrant<<62)
}

// sinCos returns the sine and cosine of r+lo, for |r| ≤ π/4.
func sinCos(r, lo float64) (sin, cos float64) {
	sin, _, cos, _ = sinCosParts(r, lo)
	return sin, cos
}

func sinCosParts(r, lo float64) (sin, sinLo, cos, cosLo float64) {
	z := r * r
	lead, leadLo := multiplyAdd(-0.5*r, r, 1)
	sin, sinLo = addSmall(r, math.FMA(z*r, sinPoly(z), lo*lead))
	cos, cosLo = addSmall(lead, math.FMA(z*z, cosPoly(z), math.FMA(-r, lo, leadLo)))
	return sin, sinLo, cos, cosLo
}

// Sin32 returns the sine of x, in radians. It computes in float64, and its largest
// measured error is 0.63 ulp.
func Sin32(x float32) float32 {
	return flip32(float32(roughSin(float64(Abs32(x)))), math.Float32bits(x))
}

// Cos32 returns the cosine of x, in radians. It computes in float64, and its largest
// measured error is 0.63 ulp.
func Cos32(x float32) float32 { return float32(roughCos(float64(Abs32(x)))) }

// Sincos32 returns Sin32(x) and Cos32(x).
func Sincos32(x float32) (sin, cos float32) { return Sin32(x), Cos32(x) }

// Tan32 is Tan for float32. It computes in float64, and its largest measured error is 0.63 ulp.
func Tan32(x float32) float32 {
	a := float64(Abs32(x))
	return flip32(float32(roughSin(a)/roughCos(a)), math.Float32bits(x))
}

func roughSin(a float64) float64 {
	rounded := math.FMA(a, 1/math.Pi, rounder)
	result := sinOfHalfTurns(a, rounded-rounder, rounded)
	if a >= hugeAngle {
		result = sinOfParts(reduceHugeAngle(a))
	}
	return result
}

func roughCos(a float64) float64 {
	rounded := math.FMA(a, 1/math.Pi, 0.5) + rounder
	result := sinOfHalfTurns(a, rounded-rounder-0.5, rounded)
	if a >= hugeAngle {
		quadrant, r, lo := reduceHugeAngle(a)
		result = sinOfParts(quadrant+1, r, lo)
	}
	return result
}

// sinOfHalfTurns returns the sine of a - kπ to float32 accuracy, negated if the
// integer in the low bits of rounded is odd.
func sinOfHalfTurns(a, k, rounded float64) float64 {
	r := math.FMA(k, -2*halfPiMid, math.FMA(k, -2*halfPiHi, a))
	z := r * r
	return flip(math.FMA(z*r, sinWidePoly(z), r), math.Float64bits(rounded)<<63)
}
