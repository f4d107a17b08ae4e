package gas

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/troika/troika/examples/internal/demo"
	"github.com/troika/troika/examples/internal/demotest"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func solve(t *testing.T, rt *hybrid.Runtime, p Problem, steps int) Field {
	t.Helper()
	f, err := New(t.Context(), rt, p)
	require.NoError(t, err)
	require.NoError(t, f.Advance(t.Context(), steps))
	require.True(t, f.Steps == steps || f.Time == p.End, "stopped after %d steps at time %g", f.Steps, f.Time)
	field, err := f.Finish()
	require.NoError(t, err)
	return field
}

func totals(f Field) (mass, energy float64) {
	for y := range f.NY {
		for x := range f.NX {
			if s := f.At(y, x); !math.IsNaN(s.Rho) {
				mass += s.Rho
				energy += s.P/(Gamma-1) + s.Rho*(s.U*s.U+s.V*s.V)/2
			}
		}
	}
	return mass, energy
}

func TestClosedBoxConserves(t *testing.T) {
	rt := demotest.Open(t, "cpu")
	for name, p := range map[string]Problem{"square": Riemann(40), "with a step": Step(20)} {
		p.End = math.Inf(1)
		for i := range p.Edges {
			p.Edges[i].Is = Wall{}
		}
		before, after := solve(t, rt, p, 0), solve(t, rt, p, 300)
		require.NotEqual(t, before.At(10, 10), after.At(10, 10), name)
		mass, energy := totals(before)
		massAfter, energyAfter := totals(after)
		require.InEpsilon(t, mass, massAfter, 1e-13, name)
		require.InEpsilon(t, energy, energyAfter, 1e-13, name)
	}
}

// The sweep along y must be the one along x, turned.
func TestTubeAlongY(t *testing.T) {
	const n = 60
	rt := demotest.Open(t, "cpu")
	upright := Box(n, 1, 1.0/n, Wall{}, Wall{}, Outflow{}, Outflow{})
	upright.Start = []Region{{Rect{0, n / 2, 0, 1}, State{1, 0, 0.5, 1}}, {Rect{n / 2, n, 0, 1}, State{0.125, 0, 0, 0.1}}}
	alongX, alongY := solve(t, rt, Tube(n, State{1, 0.5, 0, 1}, State{0.125, 0, 0, 0.1}), 20), solve(t, rt, upright, 20)
	for i := range n {
		s := alongX.At(0, i)
		require.Equal(t, State{s.Rho, s.V, s.U, s.P}, alongY.At(i, 0))
	}
}

// A normal shock at Mach 3 raises the pressure to 31/3, and bringing the gas to
// rest behind it to 12.06, by Rayleigh's pitot formula.
func TestStepHasABowShock(t *testing.T) {
	field := solve(t, demotest.Open(t, "cpu"), Step(30), math.MaxInt32)
	require.InEpsilon(t, 1, field.At(0, 1).P, 1e-9)
	require.InEpsilon(t, 12.06, field.At(0, 17).P, 0.05)
	require.True(t, math.IsNaN(field.At(0, 18).P))
}

// The incident shock must keep pace with the boundary condition on the top edge.
func TestDoubleMachShockArrives(t *testing.T) {
	const n = 40
	field := solve(t, demotest.Open(t, "cpu"), DoubleMach(n), math.MaxInt32)
	const y = n - 5
	front := int(n * (1.0/6 + ((y+0.5)/n+20*0.2)/math.Sqrt(3)))
	require.InEpsilon(t, 8, field.At(y, front-8).Rho, 0.05)
	require.InEpsilon(t, 1.4, field.At(y, front+5).Rho, 0.01)
}

func TestStrongWavesStayPhysical(t *testing.T) {
	rt := demotest.Open(t, "cpu")
	state := rapid.Custom(func(t *rapid.T) State {
		power := func() float64 { return math.Pow(10, rapid.Float64Range(-3, 3).Draw(t, "power")) }
		return State{Rho: power(), U: rapid.Float64Range(-20, 20).Draw(t, "u"), P: power()}
	})
	for seed := range 40 {
		left, right := state.Example(2*seed), state.Example(2*seed+1)
		field := solve(t, rt, Tube(40, left, right), 30)
		for x := range field.NX {
			require.Positive(t, min(field.At(0, x).Rho, field.At(0, x).P), "%v %v", left, right)
		}
	}
}

func TestOverflowIsAnError(t *testing.T) {
	f, err := New(t.Context(), demotest.Open(t, "cpu"), Tube(10, State{1, 0, 0, 1e300}, State{1, 0, 0, 1}))
	require.NoError(t, err)
	require.ErrorContains(t, f.Advance(t.Context(), 10), "less extreme")
}

func TestSameBits(t *testing.T) {
	demotest.SameBits(t, "db3650b0fc83eb72", func(t *testing.T, rt *hybrid.Runtime) (all []float64) {
		for _, p := range []Problem{Riemann(30), Step(10), DoubleMach(7), Tube(30, toro[0].left, toro[0].right)} {
			all = append(all, solve(t, rt, p, 12).Data...)
		}
		return all
	})
}

func TestStepsDoNotWaitForTheHost(t *testing.T) {
	demotest.WaitsOnce(t, 20, func(t *testing.T, rt *hybrid.Runtime) (demo.Solver, *hybrid.Array[float64]) {
		p := Riemann(6)
		p.End = math.Inf(1)
		f, err := New(t.Context(), rt, p)
		require.NoError(t, err)
		return f, f.Q
	})
}

// The fast gas leaves the tube, so steps lengthen and a batch would pass the end time.
func TestBatchesEndAsSingleStepsDo(t *testing.T) {
	rt, p := demotest.Open(t, "cpu"), Tube(4, State{Rho: 1e-3, U: -300, P: 1}, State{Rho: 1, P: 1})
	f, err := New(t.Context(), rt, p)
	require.NoError(t, err)
	for f.Time < p.End {
		require.NoError(t, f.Advance(t.Context(), 1))
	}
	want, err := f.Finish()
	require.NoError(t, err)
	before := rt.Report().Loop("euler").Steps
	require.Equal(t, want.Data, solve(t, rt, p, 1000).Data)
	require.Greater(t, rt.Report().Loop("euler").Steps, 2*before, "no step was idle")
}
