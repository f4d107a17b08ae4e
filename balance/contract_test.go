package balance_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/troika/troika/balance"
)

// Whatever it is told, a Balancer answers with a whole split within the limits,
// and its state can be saved and restored.
func TestPlansAreAlwaysValid(t *testing.T) {
	wild := rapid.OneOf(rapid.Float64Range(1e-4, 1e-2), rapid.Float64Range(1e-4, 1e-2), rapid.Float64(),
		rapid.SampledFrom([]float64{0, 1e-15, 1e9, math.NaN(), math.Inf(1)}))
	limits := rapid.SliceOfN(rapid.SampledFrom([]float64{1, 1, 1, 0, 0.3, 0.01, 7, -1, math.NaN()}), 0, 5)
	rapid.Check(t, func(t *rapid.T) {
		var b balance.Balancer
		for range 4 {
			p := balance.Problem{
				Size:   rapid.OneOf(rapid.Just(1e6), wild).Draw(t, "size"),
				Rows:   rapid.SampledFrom([]int{0, -1, 1, 2, 7, 1000, 1 << 30}).Draw(t, "rows"),
				Limits: limits.Draw(t, "limits"),
			}
			for range 8 {
				checkPlan(t, p, b.Ask(p))
				b.Tell(balance.Round{
					Seconds: rapid.SliceOfN(wild, 4, 6).Draw(t, "seconds"),
					Wall:    wild.Draw(t, "wall"),
					Moving:  wild.Draw(t, "moving"),
				})
			}
		}
		data, err := b.MarshalBinary()
		require.NoError(t, err)
		require.NoError(t, b.UnmarshalBinary(data))
	})
}

func checkPlan(t *rapid.T, p balance.Problem, plan balance.Plan) {
	require.Len(t, plan.Shares, len(p.Limits))
	first := slices.IndexFunc(p.Limits, func(limit float64) bool { return limit > 0 })
	sum := 0.0
	for d, s := range plan.Shares {
		sum += s
		require.GreaterOrEqual(t, s, 0.0)
		if !(p.Limits[d] > 0) {
			require.Zero(t, s)
		} else if d != first {
			require.LessOrEqual(t, s, p.Limits[d]+1e-9)
		}
		if rows := s * float64(p.Rows); p.Rows > 0 {
			require.InDelta(t, math.Round(rows), rows, 1e-3)
		}
	}
	if first >= 0 {
		require.InDelta(t, 1, sum, 1e-9)
	}
	if plan.Only >= 0 {
		require.Equal(t, 1.0, plan.Shares[plan.Only])
	}
}

func TestRestoredBalancerStartsAtTheLearnedSplit(t *testing.T) {
	overSeeds(t, 0.98, 0.96, func(seed uint64, b *balance.Balancer) float64 {
		random(seed).Run(b, 60)
		data, err := b.MarshalBinary()
		require.NoError(t, err)

		var second balance.Balancer
		require.NoError(t, second.UnmarshalBinary(data))
		m := random(seed)
		m.Move = 0
		all := m.Problem.Limits
		m.Problem.Limits = all[:1] // the other devices are still compiling
		m.Run(&second, 3)
		m.Problem.Limits = all
		return m.Efficiency(m.Run(&second, 10))
	})
}

func TestDamagedStateIsAnError(t *testing.T) {
	m, b := pair(1), new(balance.Balancer)
	m.Run(b, 30)
	data, err := b.MarshalBinary()
	require.NoError(t, err)
	for i := range data {
		require.ErrorIs(t, b.UnmarshalBinary(data[:i]), balance.ErrState)
		damaged := slices.Clone(data)
		damaged[i] ^= 1
		require.ErrorIs(t, b.UnmarshalBinary(damaged), balance.ErrState)
	}
	after, err := b.MarshalBinary()
	require.NoError(t, err)
	assert.Equal(t, data, after)
}

// holding returns a function that runs one round of a settled split.
func holding() func() {
	m, b := pair(1), new(balance.Balancer)
	m.Noise = 0
	m.Run(b, 100)
	seconds := make([]float64, 2)
	return func() {
		for d, s := range b.Ask(m.Problem).Shares {
			seconds[d] = m.Devices[d].Fixed + s*m.Problem.Size/m.Devices[d].Speed
		}
		b.Tell(balance.Round{Seconds: seconds})
	}
}

func TestHoldingAllocatesNothing(t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(1000, holding()))
}

func BenchmarkHolding(b *testing.B) {
	round := holding()
	for b.Loop() {
		round()
	}
}
