package support

import (
	"fmt"
	"math"
	"math/bits"
	"math/cmplx"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var pairs = [][2]any{
	{Inf, math.Inf}, {NaN, math.NaN}, {IsNaN, math.IsNaN}, {IsInf, math.IsInf},
	{Signbit, math.Signbit}, {Copysign, math.Copysign}, {Round, math.Round}, {Max, math.Max},
	{Min, math.Min}, {Dim, math.Dim}, {Modf, math.Modf}, {Frexp, math.Frexp},
	{Ldexp, math.Ldexp}, {Mod, math.Mod}, {Remainder, math.Remainder}, {Logb, math.Logb},
	{Ilogb, math.Ilogb}, {Nextafter, math.Nextafter}, {Nextafter32, math.Nextafter32},
	{Len, bits.Len}, {OnesCount, bits.OnesCount}, {LeadingZeros, bits.LeadingZeros}, {TrailingZeros, bits.TrailingZeros},
	{Reverse, bits.Reverse}, {RotateLeft, bits.RotateLeft}, {Len8, bits.Len8}, {OnesCount8, bits.OnesCount8},
	{LeadingZeros8, bits.LeadingZeros8}, {TrailingZeros8, bits.TrailingZeros8}, {Reverse8, bits.Reverse8}, {RotateLeft8, bits.RotateLeft8},
	{Len16, bits.Len16}, {OnesCount16, bits.OnesCount16}, {LeadingZeros16, bits.LeadingZeros16}, {TrailingZeros16, bits.TrailingZeros16},
	{Reverse16, bits.Reverse16}, {RotateLeft16, bits.RotateLeft16}, {Len32, bits.Len32}, {OnesCount32, bits.OnesCount32},
	{LeadingZeros32, bits.LeadingZeros32}, {TrailingZeros32, bits.TrailingZeros32}, {Reverse32, bits.Reverse32}, {RotateLeft32, bits.RotateLeft32},
	{Len64, bits.Len64}, {RotateLeft64, bits.RotateLeft64}, {Reverse64, bits.Reverse64}, {ReverseBytes64, bits.ReverseBytes64},
	{ReverseBytes, bits.ReverseBytes}, {ReverseBytes16, bits.ReverseBytes16}, {ReverseBytes32, bits.ReverseBytes32}, {Add64, bits.Add64},
	{Sub64, bits.Sub64}, {Rem64, bits.Rem64}, {Add32, bits.Add32},
	{Sub32, bits.Sub32}, {Mul32, bits.Mul32}, {Div32, bits.Div32}, {Rem32, bits.Rem32},
	{Add, bits.Add}, {Sub, bits.Sub}, {Mul, bits.Mul}, {Div, bits.Div},
	{Rem, bits.Rem},
}

var edges = []float64{
	0, 0.5, 0.5 - 0x1p-54, 1, 1.5, 2, 2.5, 3, 0x1p52 - 0.5, 0x1p52 + 1, 0x1p-1022, 0x1p-1074, 0x3p-1074, 1e308, math.MaxFloat64, math.Inf(1), math.NaN(),
}

func argument(rng *rand.Rand, t reflect.Type) reflect.Value {
	var v any = rng.Uint64() >> rng.IntN(65)
	switch kind := t.Kind(); {
	case kind == reflect.Int:
		v = int64(rng.Uint64()) >> (63 - rng.IntN(14))
	case kind == reflect.Float32 || kind == reflect.Float64:
		f := [...]float64{edges[rng.IntN(len(edges))], math.Float64frombits(rng.Uint64()), rng.Float64() * 9}[rng.IntN(3)]
		v = math.Copysign(f, rng.NormFloat64())
	case rng.IntN(4) == 0:
		v = ^v.(uint64)
	}
	return reflect.ValueOf(v).Convert(t)
}

// results prints what f returns, which tells the zeros apart but not the NaNs.
func results(f any, args []reflect.Value) (text string) {
	defer func() {
		if recover() != nil {
			text = "panic"
		}
	}()
	for _, r := range reflect.ValueOf(f).Call(args) {
		text += fmt.Sprint(r, " ")
	}
	return text
}

func TestAgainstStandardLibrary(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, pair := range pairs {
		name, signature := runtime.FuncForPC(reflect.ValueOf(pair[1]).Pointer()).Name(), reflect.TypeOf(pair[1])
		for range 3000 {
			var args []reflect.Value
			for in := range signature.Ins() {
				args = append(args, argument(rng, in))
			}
			if strings.Contains(name, "bits.Add") || strings.Contains(name, "bits.Sub") {
				args[2] = reflect.ValueOf(rng.IntN(2)).Convert(signature.In(2)) // a carry
			}
			if want, got := results(pair[1], args), results(pair[0], args); want != got {
				require.Equal(t, want, got, "%s%v", name, args)
			}
		}
	}
}

func TestComplex(t *testing.T) {
	// Products of these are exact, so it makes no difference whether Go fuses them.
	parts := []float64{0, math.Copysign(0, -1), 1, -4, 0.5, 0x1p-1074, -0x1p1023, math.Inf(1), math.Inf(-1), math.NaN()}
	var numbers []complex128
	for _, re := range parts {
		for _, im := range parts {
			numbers = append(numbers, complex(re, im))
		}
	}
	for _, x := range numbers {
		require.Equal(t, fmt.Sprint(cmplx.Abs(x), cmplx.IsInf(x), cmplx.IsNaN(x)), fmt.Sprint(ComplexAbs(x), ComplexIsInf(x), ComplexIsNaN(x)), x)
		for _, y := range numbers {
			require.Equal(t, fmt.Sprint(x/y), fmt.Sprint(complex(ComplexQuotient(real(x), imag(x), real(y), imag(y)))), "%v / %v", x, y)
		}
	}
}
