package pricing

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demotest"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestBlackScholes(t *testing.T) {
	o, p := Sample, New(demotest.Open(t, "cpu"), Sample, 20000)
	require.NoError(t, p.Advance(t.Context(), 3))
	asian, european, stdErr := p.Prices()

	normal := func(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }
	spread := o.Volatility * math.Sqrt(o.Years)
	d := (math.Log(o.Spot/o.Strike)+o.Rate*o.Years)/spread + spread/2
	require.InDelta(t, o.Spot*normal(d)-o.Strike*math.Exp(-o.Rate*o.Years)*normal(d-spread), european, 0.18) // 3 standard errors
	require.InDelta(t, 0.033, stdErr, 0.003)
	require.InDelta(t, 0.56, asian/european, 0.03) // an average has about 1/√3 of the volatility
}

func TestSameBits(t *testing.T) {
	demotest.SameBits(t, "7fc10ee5222cc980", func(t *testing.T, rt *hybrid.Runtime) []float64 {
		p := New(rt, Sample, 4099)
		require.NoError(t, p.Advance(t.Context(), 2))
		asian, european, stdErr := p.Prices()
		return []float64{asian, european, stdErr}
	})
}
