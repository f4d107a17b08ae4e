package gravity

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demotest"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func positions(t *testing.T, s *System, steps int) []float64 {
	require.NoError(t, s.Advance(t.Context(), steps))
	xyz, err := s.Positions()
	require.NoError(t, err)
	return xyz
}

// Two unit masses a unit apart have changed places after half of Kepler's period.
func TestOrbit(t *testing.T) {
	s, err := New(t.Context(), demotest.Open(t, "cpu"), 2)
	require.NoError(t, err)
	rate := math.Sqrt(2 / math.Pow(1+Softening, 1.5))
	require.NoError(t, s.Bodies.Write([]Body{{X: 0.5, Mass: 1}, {X: -0.5, Mass: 1}}))
	require.NoError(t, s.Velocities.Write([]Velocity{{Z: rate / 2}, {Z: -rate / 2}}))
	require.InDeltaSlice(t, []float64{-0.5, 0, 0, 0.5, 0, 0}, positions(t, s, int(math.Pi/rate/Step)), 3e-3)
}

func TestSameBits(t *testing.T) {
	demotest.SameBits(t, "7f3c28b91972c7a5", func(t *testing.T, rt *hybrid.Runtime) []float64 {
		s, err := New(t.Context(), rt, 203)
		require.NoError(t, err)
		return positions(t, s, 3)
	})
}
