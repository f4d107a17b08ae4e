package kmath_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat"

	"github.com/troika/troika/kmath"
)

// The known answers for Philox4x32-10 that its authors publish with Random123.
func TestPhiloxKnownAnswers(t *testing.T) {
	const ones = math.MaxUint32
	assert.Equal(t, [4]uint32{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}, kmath.Philox([4]uint32{}, [2]uint32{}))
	assert.Equal(t, [4]uint32{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
		kmath.Philox([4]uint32{ones, ones, ones, ones}, [2]uint32{ones, ones}))
	first, second := kmath.Bits(0x299f31d0_a4093822, 0x03707344_13198a2e, 0x85a308d3_243f6a88)
	assert.Equal(t, [2]uint64{0x94fdcceb_d16cfe09, 0x24126ea1_5001e420}, [2]uint64{first, second})
}

func TestDistributions(t *testing.T) {
	const n = 50000
	uniform := func(x float64) float64 { return x }
	normal := func(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }
	for name, c := range map[string]struct {
		pair func(seed, stream, index uint64) (float64, float64)
		one  func(seed, stream, index uint64) float64
		cdf  func(float64) float64
	}{
		"uniform": {kmath.Uniform2, kmath.Uniform, uniform},
		"normal":  {kmath.Normal2, kmath.Normal, normal},
	} {
		xs, ys := make([]float64, n), make([]float64, n)
		for i := range xs {
			xs[i], ys[i] = c.pair(7, 1, uint64(i))
		}
		assert.Equal(t, xs[5], c.one(7, 1, 5), name)
		assert.InDelta(t, 0, stat.Correlation(xs, ys, nil), 4/math.Sqrt(n), name)
		assert.InDelta(t, 0, stat.Correlation(xs[1:], xs[:n-1], nil), 4/math.Sqrt(n), name)
		for _, sample := range [][]float64{xs, ys} {
			slices.Sort(sample)
			gap := 0.0 // the Kolmogorov-Smirnov statistic
			for i, x := range sample {
				gap = max(gap, math.Abs(c.cdf(x)-float64(i)/n))
			}
			assert.Less(t, gap, 1.95/math.Sqrt(n), name)
		}
	}
}

func TestUniform32IsUniformRoundedDown(t *testing.T) {
	for i := range uint64(1000) {
		assert.Equal(t, math.Floor(kmath.Uniform(1, 2, i)*0x1p23)/0x1p23, float64(kmath.Uniform32(1, 2, i)))
	}
}
