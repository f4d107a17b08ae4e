package kmath

import "math"

// Gamma returns the gamma function of x. Its largest measured error is 0.74 ulp.
func Gamma(x float64) float64 {
	f, u, uLo := nearTwo(x)
	g, gLo := multiplyAdd(f, gammaPoly(f), 1)
	hi, lo := divideParts(g, gLo, u, uLo)
	result := hi + lo
	if x >= 2.5 {
		log, logLo := logFine(x)
		result = expOfParts(stirling(x, log, logLo))
	}
	if !(x > 0x1p-60 && x < 200) {
		switch {
		case x >= 200:
			result = math.Float64frombits(infBits)
		case math.Abs(x) <= 0x1p-60:
			result = 1 / x
		case x == math.Floor(x):
			result = math.Float64frombits(nanBits)
		case x < -0.5:
			if result = expOfParts(lgammaParts(x, true)); gammaIsNegative(x) {
				result = -result
			}
		}
	}
	return result
}

// Lgamma returns the natural logarithm of |Gamma(x)|, and the sign of Gamma(x), which is -1 or 1.
// Its largest measured error is 1.11 ulp. Below -1, where it crosses zero again and again,
// that is the error in units of 2⁻⁵² if the result lies between -1 and 1.
func Lgamma(x float64) (lgamma float64, sign int) {
	hi, lo := lgammaParts(x, false)
	lgamma, sign = hi+lo, 1
	if !(x > 0 && x < 0x1p1000) {
		switch {
		case !(math.Abs(x) <= math.MaxFloat64):
			lgamma = x
		case x <= 0 && x == math.Floor(x) || !(lgamma <= math.MaxFloat64):
			lgamma = math.Float64frombits(infBits)
		case x < 0 && gammaIsNegative(x):
			sign = -1
		}
	}
	return lgamma, sign
}

// gammaIsNegative needs a negative x.
func gammaIsNegative(x float64) bool {
	half := float64(0.5 * math.Floor(x))
	return half != math.Floor(half)
}

// lgammaParts returns log |Γ(x)|, for a finite x that is not a pole.
func lgammaParts(x float64, fine bool) (hi, lo float64) {
	reflected := x < -0.5
	a := x
	if reflected {
		a = -x
	}
	hi, lo = lgammaRight(a, fine)
	if reflected { // |Γ(-a)| Γ(a) = π / |a sin πa|
		sin, sinLo := sinOfPiTimes(math.Abs(a - math.RoundToEven(a)))
		over, overLo := divideParts(a, 0, 2*halfPiHi, 2*halfPiMid)
		d, dLo := multiplyParts(sin, sinLo, over, overLo)
		log, logLo := logInParts(d, fine)
		sum, err := add(hi, log)
		hi, lo = -sum, -(err + lo + logLo + dLo/d)
	}
	return hi, lo
}

// nearTwo finds |f| ≤ ½ such that Γ(x) = Γ(2+f) / (u+uLo), for x from -½ to 2½.
func nearTwo(x float64) (f, u, uLo float64) {
	f, u = x-1, x
	if x < 0.5 {
		f = x
		u, uLo = multiplyAdd(x, x, x)
	}
	if x >= 1.5 {
		f, u = x-2, 1
	}
	return f, u, uLo
}

// stirling returns log Γ(x) for x ≥ 2½, given log x. It is (x - ½) (log x - 1) + log √(2π) - ½ + a polynomial in 1/x.
func stirling(x, log, logLo float64) (hi, lo float64) {
	less, lessLo := addSmall(x, -0.5)
	lead, leadLo := multiplyParts(less, lessLo, log-1, logLo)
	w := 1 / x
	rest, restLo := multiplyAdd(w, stirlingPoly(w*w), stirlingHi)
	hi, lo = add(lead, rest)
	return hi, leadLo + (lo + (restLo + stirlingLo))
}

// lgammaRight is lgammaParts for x ≥ -½. Both of its formulas need one logarithm, which they share.
func lgammaRight(x float64, fine bool) (hi, lo float64) {
	f, u, uLo := nearTwo(x)
	if x >= 2.5 {
		u = x
	}
	log, logLo := logInParts(math.Abs(u), fine)
	near, nearLo := lgammaNearTwo(f)
	hi, lo = add(near, -log)
	lo += nearLo - (logLo + uLo/u)
	if large, largeLo := stirling(x, log, logLo); x >= 2.5 {
		return large, largeLo
	}
	return hi, lo
}

// logInParts is logFine if fine is set. Otherwise it is quicker, and good to about 56 bits.
func logInParts(x float64, fine bool) (hi, lo float64) {
	if fine {
		return logFine(x)
	}
	k, f := splitAnyLog(x)
	hi, lo = logNearOne(f)
	sum, err := addSmall(float64(k*ln2Short), hi)
	return sum, lo + math.FMA(k, ln2Rest, err)
}

// lgammaNearTwo returns log Γ(2+f), for |f| ≤ ½.
func lgammaNearTwo(f float64) (hi, lo float64) {
	c, cLo := multiplyAdd(f, lgammaPoly(f), lgammaSquareHi)
	slope, slopeLo := multiplyAdd(f, c, lgammaLinearHi)
	hi, lo = multiply(f, slope)
	return hi, math.FMA(f, math.FMA(f, cLo+lgammaSquareLo, slopeLo+lgammaLinearLo), lo)
}

// sinOfPiTimes returns sin πf, for f from 0 to ½.
func sinOfPiTimes(f float64) (hi, lo float64) {
	near, far := order(f, 0.5-f)
	sin, sinLo, cos, cosLo := sinCosParts(multiplyParts(near, 0, 2*halfPiHi, 2*halfPiMid))
	if f == far {
		return cos, cosLo
	}
	return sin, sinLo
}

// Gamma32 is Gamma for float32. It computes in float64, and its largest measured error is 0.54 ulp.
func Gamma32(x float32) float32 {
	a := float64(x)
	result := roughExp2(float64(roughLgamma(a) * math.Log2E))
	if notPositiveAndFinite(a) {
		result = Gamma(a)
	}
	return float32(result)
}

// Lgamma32 is Lgamma for float32. It computes in float64, and its largest measured error is 0.52 ulp.
func Lgamma32(x float32) (lgamma float32, sign int) {
	a := float64(x)
	result, sign := roughLgamma(a), 1
	if notPositiveAndFinite(a) {
		result, sign = Lgamma(a)
	}
	return float32(result), sign
}

// roughLgamma follows lgammaRight, for a positive x.
func roughLgamma(x float64) float64 {
	f, u, _ := nearTwo(x)
	if x >= 2.5 {
		u = x
	}
	log, w := float64(roughLog2(u)*math.Ln2), 1/x
	large := math.FMA(x-0.5, log-1, math.FMA(w, stirlingRoughPoly(w*w), stirlingHi))
	result := math.FMA(f, lgammaRoughPoly(f), -log)
	if x >= 2.5 {
		result = large
	}
	return result
}
