package kmath

import "math"

// Hypot returns the square root of x² + y², with no needless overflow or underflow. Its largest measured error is 1.03 ulp.
func Hypot(x, y float64) float64 {
	small, big := order(math.Abs(x), math.Abs(y))
	result := math.Sqrt(math.FMA(big, big, small*small))
	if !(result > 0x1p-450 && result < 0x1p450) {
		factor, back := 0x1p600, 0x1p-600
		if big > 1 {
			factor, back = back, factor
		}
		a, b := small*factor, big*factor
		result = float64(math.Sqrt(math.FMA(b, b, a*a)) * back)
		if small > math.MaxFloat64 || big > math.MaxFloat64 { // even beside a NaN
			result = math.Float64frombits(infBits)
		}
	}
	return result
}

// Hypot32 is Hypot for float32. It computes in float64, and its largest measured error is 0.51 ulp.
func Hypot32(x, y float32) float32 {
	a, b := float64(x), float64(y)
	result := float32(math.Sqrt(math.FMA(a, a, b*b)))
	if Abs32(x) > math.MaxFloat32 || Abs32(y) > math.MaxFloat32 { // even beside a NaN
		result = math.Float32frombits(infBits32)
	}
	return result
}

// Cbrt returns the cube root of x. Its largest measured error is 0.51 ulp.
func Cbrt(x float64) float64 {
	a := math.Abs(x)
	result := cubeRoot(a)
	if !(a > 0x1p-900 && a <= math.MaxFloat64) {
		result = float64(cubeRoot(a*0x1p300) * 0x1p-100)
		if notPositiveAndFinite(a) {
			result = a
		}
	}
	return flip(result, math.Float64bits(x))
}

// cubeRoot takes one step of Newton's method, whose residual must not underflow.
func cubeRoot(a float64) float64 {
	y := roughInverseCbrt(a)
	root := float64(a * (y * y))
	square, squareLo := multiply(root, root)
	return math.FMA(math.FMA(-squareLo, root, math.FMA(-square, root, a)), y*y*(1.0/3), root)
}

// roughInverseCbrt returns 1/∛a, for a positive, normal a.
func roughInverseCbrt(a float64) float64 {
	// The high word of a float is nearly linear in its logarithm. That gives a guess within 3.5%.
	const offset = rounder + 4.0/3*(1023-0.0495)*0x1p20
	high := math.Float64frombits(twoTo52Bits|math.Float64bits(a)>>32) - 0x1p52
	y := math.Float64frombits(math.Float64bits(math.FMA(high, -1.0/3, offset)) << 32)
	return y * cbrtPoly(a*y*(y*y))
}

// Cbrt32 is Cbrt for float32. It computes in float64, and its largest measured error is 0.52 ulp.
func Cbrt32(x float32) float32 {
	a := float64(Abs32(x))
	y := roughInverseCbrt(a)
	result := a * (y * y)
	if notPositiveAndFinite(a) {
		result = a
	}
	return flip32(float32(result), math.Float32bits(x))
}
