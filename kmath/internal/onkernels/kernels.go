// Package onkernels calls every function of kmath from a kernel, so that its tests
// can compare the translations with the Go.
package onkernels

import "github.com/troika/troika/kmath"

//go:generate go tool troikagen

//troika:kernel
func double(i int, out [][]float64, x, y []float64) {
	out[0][i] = kmath.Exp(x[i])
	out[1][i] = kmath.Log(x[i])
	out[2][i] = kmath.Sin(x[i])
	out[3][i] = kmath.Cos(x[i])
	out[4][i] = kmath.Tanh(x[i])
	out[5][i] = kmath.Erf(x[i])
	out[6][i] = kmath.Pow(x[i], y[i])
}

//troika:kernel
func single(i int, out [][]float32, x, y []float32) {
	out[0][i] = kmath.Exp32(x[i])
	out[1][i] = kmath.Log32(x[i])
	out[2][i] = kmath.Sin32(x[i])
	out[3][i] = kmath.Cos32(x[i])
	out[4][i] = kmath.Tanh32(x[i])
	out[5][i] = kmath.Erf32(x[i])
	out[6][i] = kmath.Pow32(x[i], y[i])
	out[7][i] = kmath.Sqrt32(kmath.Abs32(x[i]))
}

//troika:kernel
func random(i int, out [][]float64, seed uint64) {
	out[0][i] = kmath.Uniform(seed, uint64(i), 1<<40)
	out[1][i] = float64(kmath.Uniform32(seed, 1<<40, uint64(i)))
	out[2][i] = kmath.Normal(seed, uint64(i), 0)
	out[3][i], out[4][i] = kmath.Uniform2(seed, uint64(i), 1)
}
