package quantum

import (
	"math"
	"math/cmplx"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demo"
	"github.com/troika/troika/examples/internal/demotest"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestFFTIsTheFourierTransform(t *testing.T) {
	const n = 32
	a, forward, backward := make([]complex128, n), make([]complex128, n), make([]complex128, n)
	reversed := make([]int, n)
	for i := range n {
		prepare(i, forward, backward, reversed)
		a[i] = complex(float64(i*i%7), float64(i%5))
	}
	want := make([]complex128, n)
	for k := range want {
		for i, z := range a {
			want[k] += z * cmplx.Rect(1, -2*math.Pi*float64(i*k)/n)
		}
	}
	fft(a, forward, reversed)
	for k := range want {
		assert.Less(t, cmplx.Abs(a[k]-want[k]), 1e-11, "element %d", k)
	}
}

// The splitting is of second order, and the grid adds nothing that can be seen.
func TestConvergesToTheExactSolution(t *testing.T) {
	rt := demotest.Open(t, "cpu")
	missAfter := func(steps int) float64 {
		w, err := New(t.Context(), rt, 64, 2/float64(steps))
		require.NoError(t, err)
		require.NoError(t, w.Advance(t.Context(), steps))
		miss, probability, err := w.Compare(t.Context(), steps)
		require.NoError(t, err)
		assert.InDelta(t, 1, probability, 1e-12)
		return miss
	}
	coarse, fine := missAfter(200), missAfter(400)
	assert.Less(t, fine, 2e-5)
	assert.InDelta(t, 4, coarse/fine, 0.01)
}

func TestSameBits(t *testing.T) {
	demotest.SameBits(t, "870bed652c5e38a9", func(t *testing.T, rt *hybrid.Runtime) []float64 {
		w, err := New(t.Context(), rt, 64, 0.01)
		require.NoError(t, err)
		require.NoError(t, w.Advance(t.Context(), 5))
		_, _, err = w.Compare(t.Context(), 5)
		require.NoError(t, err)
		density, err := demo.Values(w.Density)
		require.NoError(t, err)
		return density
	})
}
