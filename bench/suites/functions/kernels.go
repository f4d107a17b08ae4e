package functions

import "github.com/troika/troika/kmath"

// Each function has a kernel of its own, as it would in a program. They share one signature.

//troika:kernel
func exp(i int, out, x, _ []float64) { out[i] = kmath.Exp(x[i]) }

//troika:kernel
func exp2(i int, out, x, _ []float64) { out[i] = kmath.Exp2(x[i]) }

//troika:kernel
func expm1(i int, out, x, _ []float64) { out[i] = kmath.Expm1(x[i]) }

//troika:kernel
func log(i int, out, x, _ []float64) { out[i] = kmath.Log(x[i]) }

//troika:kernel
func log2(i int, out, x, _ []float64) { out[i] = kmath.Log2(x[i]) }

//troika:kernel
func log10(i int, out, x, _ []float64) { out[i] = kmath.Log10(x[i]) }

//troika:kernel
func log1p(i int, out, x, _ []float64) { out[i] = kmath.Log1p(x[i]) }

//troika:kernel
func sin(i int, out, x, _ []float64) { out[i] = kmath.Sin(x[i]) }

//troika:kernel
func cos(i int, out, x, _ []float64) { out[i] = kmath.Cos(x[i]) }

//troika:kernel
func tan(i int, out, x, _ []float64) { out[i] = kmath.Tan(x[i]) }

//troika:kernel
func asin(i int, out, x, _ []float64) { out[i] = kmath.Asin(x[i]) }

//troika:kernel
func acos(i int, out, x, _ []float64) { out[i] = kmath.Acos(x[i]) }

//troika:kernel
func atan(i int, out, x, _ []float64) { out[i] = kmath.Atan(x[i]) }

//troika:kernel
func sinh(i int, out, x, _ []float64) { out[i] = kmath.Sinh(x[i]) }

//troika:kernel
func cosh(i int, out, x, _ []float64) { out[i] = kmath.Cosh(x[i]) }

//troika:kernel
func tanh(i int, out, x, _ []float64) { out[i] = kmath.Tanh(x[i]) }

//troika:kernel
func asinh(i int, out, x, _ []float64) { out[i] = kmath.Asinh(x[i]) }

//troika:kernel
func acosh(i int, out, x, _ []float64) { out[i] = kmath.Acosh(x[i]) }

//troika:kernel
func atanh(i int, out, x, _ []float64) { out[i] = kmath.Atanh(x[i]) }

//troika:kernel
func cbrt(i int, out, x, _ []float64) { out[i] = kmath.Cbrt(x[i]) }

//troika:kernel
func erf(i int, out, x, _ []float64) { out[i] = kmath.Erf(x[i]) }

//troika:kernel
func erfc(i int, out, x, _ []float64) { out[i] = kmath.Erfc(x[i]) }

//troika:kernel
func gamma(i int, out, x, _ []float64) { out[i] = kmath.Gamma(x[i]) }

//troika:kernel
func pow(i int, out, x, y []float64) { out[i] = kmath.Pow(x[i], y[i]) }

//troika:kernel
func atan2(i int, out, x, y []float64) { out[i] = kmath.Atan2(x[i], y[i]) }

//troika:kernel
func hypot(i int, out, x, y []float64) { out[i] = kmath.Hypot(x[i], y[i]) }

//troika:kernel
func sincos(i int, out, x, _ []float64) {
	sin, cos := kmath.Sincos(x[i])
	out[i] = sin * cos
}

//troika:kernel
func lgamma(i int, out, x, _ []float64) { out[i], _ = kmath.Lgamma(x[i]) }

//troika:kernel
func expOf32(i int, out, x, _ []float32) { out[i] = kmath.Exp32(x[i]) }

//troika:kernel
func exp2Of32(i int, out, x, _ []float32) { out[i] = kmath.Exp232(x[i]) }

//troika:kernel
func expm1Of32(i int, out, x, _ []float32) { out[i] = kmath.Expm132(x[i]) }

//troika:kernel
func logOf32(i int, out, x, _ []float32) { out[i] = kmath.Log32(x[i]) }

//troika:kernel
func log2Of32(i int, out, x, _ []float32) { out[i] = kmath.Log232(x[i]) }

//troika:kernel
func log10Of32(i int, out, x, _ []float32) { out[i] = kmath.Log1032(x[i]) }

//troika:kernel
func log1pOf32(i int, out, x, _ []float32) { out[i] = kmath.Log1p32(x[i]) }

//troika:kernel
func sinOf32(i int, out, x, _ []float32) { out[i] = kmath.Sin32(x[i]) }

//troika:kernel
func cosOf32(i int, out, x, _ []float32) { out[i] = kmath.Cos32(x[i]) }

//troika:kernel
func tanOf32(i int, out, x, _ []float32) { out[i] = kmath.Tan32(x[i]) }

//troika:kernel
func asinOf32(i int, out, x, _ []float32) { out[i] = kmath.Asin32(x[i]) }

//troika:kernel
func acosOf32(i int, out, x, _ []float32) { out[i] = kmath.Acos32(x[i]) }

//troika:kernel
func atanOf32(i int, out, x, _ []float32) { out[i] = kmath.Atan32(x[i]) }

//troika:kernel
func sinhOf32(i int, out, x, _ []float32) { out[i] = kmath.Sinh32(x[i]) }

//troika:kernel
func coshOf32(i int, out, x, _ []float32) { out[i] = kmath.Cosh32(x[i]) }

//troika:kernel
func tanhOf32(i int, out, x, _ []float32) { out[i] = kmath.Tanh32(x[i]) }

//troika:kernel
func asinhOf32(i int, out, x, _ []float32) { out[i] = kmath.Asinh32(x[i]) }

//troika:kernel
func acoshOf32(i int, out, x, _ []float32) { out[i] = kmath.Acosh32(x[i]) }

//troika:kernel
func atanhOf32(i int, out, x, _ []float32) { out[i] = kmath.Atanh32(x[i]) }

//troika:kernel
func cbrtOf32(i int, out, x, _ []float32) { out[i] = kmath.Cbrt32(x[i]) }

//troika:kernel
func erfOf32(i int, out, x, _ []float32) { out[i] = kmath.Erf32(x[i]) }

//troika:kernel
func erfcOf32(i int, out, x, _ []float32) { out[i] = kmath.Erfc32(x[i]) }

//troika:kernel
func gammaOf32(i int, out, x, _ []float32) { out[i] = kmath.Gamma32(x[i]) }

//troika:kernel
func powOf32(i int, out, x, y []float32) { out[i] = kmath.Pow32(x[i], y[i]) }

//troika:kernel
func atan2Of32(i int, out, x, y []float32) { out[i] = kmath.Atan232(x[i], y[i]) }

//troika:kernel
func hypotOf32(i int, out, x, y []float32) { out[i] = kmath.Hypot32(x[i], y[i]) }

//troika:kernel
func sincosOf32(i int, out, x, _ []float32) {
	sin, cos := kmath.Sincos32(x[i])
	out[i] = sin * cos
}

//troika:kernel
func lgammaOf32(i int, out, x, _ []float32) { out[i], _ = kmath.Lgamma32(x[i]) }
