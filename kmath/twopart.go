package kmath

import "math"

// Where 53 bits are too few, a number is kept in two parts, as the sum of x and a much smaller xLo.

// addSmall returns a+b rounded and the error of that rounding. It needs |a| ≥ |b|,
// or a to be a multiple of the last place of b.
func addSmall(a, b float64) (sum, err float64) {
	sum = a + b
	return sum, (a - sum) + b
}

// multiply returns a*b rounded and the error of that rounding.
func multiply(a, b float64) (product, err float64) {
	product = float64(a * b)
	return product, math.FMA(a, b, -product)
}

// add is addSmall for any a and b.
func add(a, b float64) (sum, err float64) {
	sum = a + b
	back := sum - a
	return sum, (a - (sum - back)) + (b - back)
}

// multiplyAdd returns a*b + c rounded and the error of that rounding. The result must lie within
// a factor of two of c, or c must be a multiple of its last place and not much larger.
func multiplyAdd(a, b, c float64) (sum, err float64) {
	sum = math.FMA(a, b, c)
	return sum, math.FMA(a, b, c-sum)
}

// multiplyParts returns (a+aLo) (b+bLo).
func multiplyParts(a, aLo, b, bLo float64) (product, lo float64) {
	product, lo = multiply(a, b)
	return product, math.FMA(a, bLo, math.FMA(aLo, b, lo))
}

// divideParts returns (n+nLo) / (d+dLo).
func divideParts(n, nLo, d, dLo float64) (quotient, lo float64) {
	inverse := 1 / d
	quotient = float64(n * inverse)
	return quotient, float64(math.FMA(-quotient, dLo, math.FMA(-quotient, d, n)+nLo) * inverse)
}

// squareRoot returns the square root of x.
func squareRoot(x, xLo float64) (root, lo float64) {
	root = math.Sqrt(x)
	return root, (math.FMA(-root, root, x) + xLo) / math.FMA(2, root, minNormal) // never 0/0
}
