package liquid

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demo"
	"github.com/troika/troika/examples/internal/demotest"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// forceOfAll uses no cells: it tries the images of every atom.
func forceOfAll(at Vector, atoms []Atom, side float64) (force Vector) {
	for _, other := range atoms {
		for image := range 27 {
			shift := Vector{float64(image%3 - 1), float64(image/3%3 - 1), float64(image/9 - 1)}
			apart := at.plus(-1, other.At.plus(side, shift))
			if r2 := apart.X*apart.X + apart.Y*apart.Y + apart.Z*apart.Z; r2 > 0 && r2 < Cutoff*Cutoff {
				force = force.plus(48*math.Pow(r2, -7)-24*math.Pow(r2, -4), apart)
			}
		}
	}
	return force
}

// The cubes have one, two and four columns along a side, and one has a team that is short.
func TestCellsMissNoNeighbour(t *testing.T) {
	for _, n := range []int{2, 3, 6} {
		s, err := New(t.Context(), demotest.Open(t, "cpu"), n)
		require.NoError(t, err)
		require.NoError(t, s.Advance(t.Context(), 60))
		before, err := demo.Values(s.sorted)
		require.NoError(t, err)
		after, err := demo.Values(s.Atoms)
		require.NoError(t, err)
		for i, a := range before {
			want, got := a.Velocity.plus(Step, forceOfAll(a.At, before, s.Side())), after[i].Velocity
			require.InDeltaSlice(t, []float64{want.X, want.Y, want.Z}, []float64{got.X, got.Y, got.Z}, 1e-12, "n = %d, atom %d", n, i)
		}
	}
}

func TestTooSmallACube(t *testing.T) {
	_, err := New(t.Context(), demotest.Open(t, "cpu"), 1)
	require.ErrorIs(t, err, hybrid.ErrInvalid)
}

func TestSameBits(t *testing.T) {
	demotest.SameBits(t, "579df4b06d0a2f32", func(t *testing.T, rt *hybrid.Runtime) []float64 {
		s, err := New(t.Context(), rt, 5)
		require.NoError(t, err)
		require.NoError(t, s.Advance(t.Context(), 5))
		xyz, err := s.Positions()
		require.NoError(t, err)
		return xyz
	})
}
