// Package onkernels calls every function of kmath from a kernel, so that its tests
// can compare the translations with the Go.
package onkernels

import "github.com/troika/troika/kmath"

//go:generate go tool troikagen

//troika:kernel
func exponential(i int, out [][]float64, x, y []float64) {
	out[0][i] = kmath.Exp(x[i])
	out[1][i] = kmath.Exp2(x[i])
	out[2][i] = kmath.Expm1(x[i])
	out[3][i] = kmath.Log(x[i])
	out[4][i] = kmath.Log2(x[i])
	out[5][i] = kmath.Log10(x[i])
	out[6][i] = kmath.Log1p(x[i])
	out[7][i] = kmath.Pow(x[i], y[i])
	out[8][i] = kmath.Cbrt(x[i])
	out[9][i] = kmath.Hypot(x[i], y[i])
}

//troika:kernel
func exponential32(i int, out [][]float32, x, y []float32) {
	out[0][i] = kmath.Exp32(x[i])
	out[1][i] = kmath.Exp232(x[i])
	out[2][i] = kmath.Expm132(x[i])
	out[3][i] = kmath.Log32(x[i])
	out[4][i] = kmath.Log232(x[i])
	out[5][i] = kmath.Log1032(x[i])
	out[6][i] = kmath.Log1p32(x[i])
	out[7][i] = kmath.Pow32(x[i], y[i])
	out[8][i] = kmath.Cbrt32(x[i])
	out[9][i] = kmath.Hypot32(x[i], y[i])
}

//troika:kernel
func circular(i int, out [][]float64, x, y []float64) {
	out[0][i] = kmath.Sin(x[i])
	out[1][i] = kmath.Cos(x[i])
	out[2][i] = kmath.Tan(x[i])
	out[3][i] = kmath.Asin(x[i])
	out[4][i] = kmath.Acos(x[i])
	out[5][i] = kmath.Atan(x[i])
	out[6][i] = kmath.Atan2(x[i], y[i])
	out[7][i], out[8][i] = kmath.Sincos(x[i])
}

//troika:kernel
func circular32(i int, out [][]float32, x, y []float32) {
	out[0][i] = kmath.Sin32(x[i])
	out[1][i] = kmath.Cos32(x[i])
	out[2][i] = kmath.Tan32(x[i])
	out[3][i] = kmath.Asin32(x[i])
	out[4][i] = kmath.Acos32(x[i])
	out[5][i] = kmath.Atan32(x[i])
	out[6][i] = kmath.Atan232(x[i], y[i])
	out[7][i], out[8][i] = kmath.Sincos32(x[i])
}

//troika:kernel
func hyperbolic(i int, out [][]float64, x, _ []float64) {
	out[0][i] = kmath.Sinh(x[i])
	out[1][i] = kmath.Cosh(x[i])
	out[2][i] = kmath.Tanh(x[i])
	out[3][i] = kmath.Asinh(x[i])
	out[4][i] = kmath.Acosh(x[i])
	out[5][i] = kmath.Atanh(x[i])
}

//troika:kernel
func hyperbolic32(i int, out [][]float32, x, _ []float32) {
	out[0][i] = kmath.Sinh32(x[i])
	out[1][i] = kmath.Cosh32(x[i])
	out[2][i] = kmath.Tanh32(x[i])
	out[3][i] = kmath.Asinh32(x[i])
	out[4][i] = kmath.Acosh32(x[i])
	out[5][i] = kmath.Atanh32(x[i])
}

//troika:kernel
func special(i int, out [][]float64, x, _ []float64) {
	out[0][i] = kmath.Erf(x[i])
	out[1][i] = kmath.Erfc(x[i])
	out[2][i] = kmath.Gamma(x[i])
	lgamma, sign := kmath.Lgamma(x[i])
	out[3][i], out[4][i] = lgamma, float64(sign)
}

//troika:kernel
func special32(i int, out [][]float32, x, _ []float32) {
	out[0][i] = kmath.Erf32(x[i])
	out[1][i] = kmath.Erfc32(x[i])
	out[2][i] = kmath.Gamma32(x[i])
	lgamma, sign := kmath.Lgamma32(x[i])
	out[3][i], out[4][i] = lgamma, float32(sign)
	out[5][i] = kmath.Sqrt32(kmath.Abs32(x[i]))
}

//troika:kernel
func random(i int, out [][]float64, seed uint64) {
	out[0][i] = kmath.Uniform(seed, uint64(i), 1<<40)
	out[1][i] = float64(kmath.Uniform32(seed, 1<<40, uint64(i)))
	out[2][i] = kmath.Normal(seed, uint64(i), 0)
	out[3][i], out[4][i] = kmath.Uniform2(seed, uint64(i), 1)
}
