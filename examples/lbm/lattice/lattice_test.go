package lattice

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demo"
	"github.com/troika/troika/examples/internal/demotest"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func flow(t *testing.T, rt *hybrid.Runtime, n, steps int, start []float64) []float64 {
	fluid, err := New(t.Context(), rt, n)
	require.NoError(t, err)
	if start != nil {
		require.NoError(t, fluid.F.Write(start))
	}
	require.NoError(t, fluid.Advance(t.Context(), steps))
	f, err := demo.Values(fluid.F)
	require.NoError(t, err)
	return f
}

// A shear wave decays at a rate that the viscosity sets, and mass is conserved.
func TestViscosity(t *testing.T) {
	const n, steps, speed, k = 48, 2000, 0.01, 2 * math.Pi / 48
	start := make([]float64, 9*n*n)
	for i := range start {
		start[i] = equilibrium(i/n/n, 1, 0, speed*math.Sin(k*float64(i%n)))
	}
	f, mass := flow(t, demotest.Open(t, "cpu"), n, steps, start), 0.0
	for _, v := range f {
		mass += v
	}
	require.InEpsilon(t, n*n, mass, 1e-11)
	_, _, uy := Moments(Cell(f, n, 7, n/4))
	require.InEpsilon(t, (1/Omega-0.5)/3, -math.Log(uy/speed)/(k*k*steps), 0.02)
}

func TestSameBits(t *testing.T) {
	demotest.SameBits(t, "e77a16f4b1666ad8", func(t *testing.T, rt *hybrid.Runtime) []float64 { return flow(t, rt, 45, 3, nil) })
}

// One launch makes the shear layers, two take three steps each, and one takes the last.
func TestStepsFuse(t *testing.T) {
	demotest.FusedLaunches(t, 3, map[string]int{"tk_fast": 2, "tk_fused": 2}, func(rt *hybrid.Runtime) []float64 {
		fluid, err := New(t.Context(), rt, 20)
		require.NoError(t, err)
		// A run that could be cancelled would first time one step alone.
		require.NoError(t, fluid.Advance(context.WithoutCancel(t.Context()), 7))
		f, err := demo.Values(fluid.F)
		require.NoError(t, err)
		return f
	})
}
