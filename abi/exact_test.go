package abi_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
)

// settled deals the terms to two threads' sums, and settles them on old: directly,
// by way of a device's form, and as inThreads does. It panics if any two differ.
func settled[T float32 | float64](old T, terms []T) T {
	kind := reflect.TypeFor[T]().Kind()
	var sums [4]abi.Sums
	for i := range sums {
		sums[i] = abi.SumsIn(kind, make([]int64, abi.SumsWords(kind, 3)))
	}
	for i, v := range terms {
		for _, s := range []abi.Sums{sums[i%2], sums[2+i%2]} {
			if bin := (*int64)(unsafe.Add(s.Data(), 2*8*abi.PlaneWords(kind))); kind == reflect.Float32 {
				abi.AddFloat32(s.Data(), bin, float32(v))
			} else {
				abi.AddFloat64(s.Data(), bin, float64(v))
			}
		}
	}
	others := inThreads(old, terms)
	direct, n := [2]T{0, old}, abi.BinWords(kind)
	for range 2 { // the second finds them empty
		abi.SettleSums(sums[:2], 1, 2, unsafe.Pointer(&direct))
	}
	acc := make([]int64, 2*n)
	sums[2].Drain(acc[:n], 2)
	sums[3].Drain(acc[n:], 2)
	abi.MergeBins(kind, acc[:n], acc[n:])
	abi.SettleBins(kind, unsafe.Pointer(&old), acc[:n])
	for way, other := range append(others, direct[1]) {
		if !sameBits(old, other) {
			panic(fmt.Sprint("way ", way, " settled as ", other, ", and a device's form as ", old))
		}
	}
	return old
}

func exactSum[T float32 | float64](old T, terms []T) *big.Float {
	sum := big.NewFloat(float64(old)).SetPrec(2400)
	for _, v := range terms {
		sum.Add(sum, big.NewFloat(float64(v)))
	}
	return sum
}

func TestBinsMatchBigFloat(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for trial := range 3000 {
		n, signs := 1+rng.IntN(8), 2
		if trial%300 == 0 {
			n, signs = 30000, 1+trial/300%2 // enough for words to wrap
		}
		spread, short := []int{1, 3, 60, 3000}[rng.IntN(4)], rng.IntN(2)*rng.IntN(52)
		centre := []int{0, 51, 2046, rng.IntN(2047)}[rng.IntN(4)]
		draw := func(fraction, exponent int) uint64 {
			top := 1<<exponent - 2
			e := min(max(centre*top/2046+rng.IntN(2*spread)-spread, 0), top)
			m := rng.Uint64() >> short << short & (1<<fraction - 1)
			return uint64((trial+rng.IntN(signs))%2)<<(fraction+exponent) | uint64(e)<<fraction | m
		}
		wide, narrow := make([]float64, n+1), make([]float32, n+1)
		for i := range wide {
			wide[i], narrow[i] = math.Float64frombits(draw(52, 11)), math.Float32frombits(uint32(draw(23, 8)))
		}
		want64, _ := exactSum(wide[0], wide[1:]).Float64()
		require.Equal(t, math.Float64bits(want64), math.Float64bits(settled(wide[0], wide[1:])), "trial %d", trial)
		want32, _ := exactSum(narrow[0], narrow[1:]).Float32()
		require.Equal(t, math.Float32bits(want32), math.Float32bits(settled(narrow[0], narrow[1:])), "trial %d", trial)
	}
}

// Terms of few bits, about a mantissa apart, put sums on ties and just beside them.
func TestBinsBreakTies(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for trial := range 3000 {
		wide, narrow := make([]float64, 2+rng.IntN(5)), []float32{}
		for i := range wide {
			digits, steps, shift := float64(rng.IntN(15)-7), rng.IntN(3), rng.IntN(5)
			if i == 0 {
				steps = rng.IntN(6) - 1
			}
			wide[i] = math.Ldexp(digits, -[]int{-53, 0, 51, 80, 106, 160}[steps+1]-shift)
			narrow = append(narrow, float32(math.Ldexp(digits, -[]int{-24, 0, 22, 60, 80, 120}[steps+1]-shift)))
		}
		want64, _ := exactSum(wide[0], wide[1:]).Float64()
		require.Equal(t, want64, settled(wide[0], wide[1:]), "trial %d", trial)
		want32, _ := exactSum(narrow[0], narrow[1:]).Float32()
		require.Equal(t, want32, settled(narrow[0], narrow[1:]), "trial %d", trial)
	}
}

func TestBinsSpecialValues(t *testing.T) {
	inf, minusZero, payload := math.Inf(1), math.Copysign(0, -1), math.Float64frombits(0x7ff0000000000123)
	for _, c := range []struct {
		old   float64
		terms []float64
		want  float64
	}{
		{payload, nil, payload},
		{minusZero, nil, minusZero},
		{minusZero, []float64{minusZero}, minusZero},
		{minusZero, []float64{0}, 0},
		{minusZero, []float64{1, -1}, 0},
		{1, []float64{-inf, 5}, -inf},
		{inf, []float64{-math.MaxFloat64}, inf},
		{math.MaxFloat64, []float64{math.MaxFloat64, -math.MaxFloat64}, math.MaxFloat64},
		{1, []float64{0x1p-53}, 1},
		{1, []float64{0x1p-53, 0x1p-130}, 1 + 0x1p-52},
		{1 + 0x1p-52, []float64{0x1p-53, -0x1p-130}, 1 + 0x1p-52},
		{0x1p-200, []float64{1, 0x1p-53}, 1 + 0x1p-52},
		{-0x1p-200, []float64{1, 0x3p-53}, 1 + 0x1p-52},
		{1, []float64{0x1p-53, 0x1p-1074}, 1 + 0x1p-52},
	} {
		assert.Equal(t, math.Float64bits(c.want), math.Float64bits(settled(c.old, c.terms)), "%v + %v", c.old, c.terms)
	}
	assert.Equal(t, float32(1+0x1p-23), settled[float32](0x1p-100, []float32{1, 0x1p-24}))
	assert.True(t, math.IsNaN(settled(inf, []float64{-inf})))
	assert.True(t, math.IsNaN(float64(settled(1, []float32{float32(math.NaN())}))))
}

func TestIntegerBinsWrap(t *testing.T) {
	bins, acc := []uint8{250, 7, 9}, []int64{4, -8}
	abi.MergeBins(reflect.Uint8, acc, []int64{6, 0})
	abi.SettleBins(reflect.Uint8, unsafe.Pointer(&bins[0]), acc)
	assert.Equal(t, []uint8{4, 255, 9}, bins)
}
