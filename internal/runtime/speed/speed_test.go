package speed

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReadings(t *testing.T) {
	const us, ms, work = 1e-6, 1e-3, 1000
	for name, c := range map[string]struct {
		seconds      []float64
		want, within float64
	}{
		"the first stands":              {[]float64{5 * us}, 5 * us, 0},
		"a cold start is dropped":       {[]float64{900 * us, us}, us, 0},
		"an interrupted second":         {[]float64{us, 900 * us}, us, 0.25},
		"noise is averaged":             {[]float64{us, us, 1.2 * us, 0.8 * us, 1.2 * us, 0.8 * us}, us, 0.05},
		"two short interruptions":       {[]float64{us, us, 900 * us, 900 * us}, us, 0.6},
		"a long interruption":           {[]float64{us, us, 5 * ms, us}, us, 0.2},
		"a very long one is outgrown":   {[]float64{us, us, 1, us}, us, 0},
		"outliers of both signs":        {[]float64{us, us, 100 * us, 0, 100 * us, 0}, us, 0.2},
		"short work becomes slower":     {[]float64{us, us, 100 * us, 100 * us, 100 * us}, 100 * us, 0},
		"short work becomes faster":     {[]float64{100 * us, 100 * us, us, us, us}, us, 0},
		"work becomes long":             {[]float64{2 * us, 2 * us, 2 * ms, 2 * ms}, 2 * ms, 0},
		"work becomes very long":        {[]float64{100 * us, 100 * us, 100 * ms}, 100 * ms, 0},
		"very long work becomes faster": {[]float64{1, 1, ms}, ms, 0},
		"nonsense is ignored":           {[]float64{math.NaN(), us, us, -1, math.Inf(1), math.NaN()}, us, 0},
		"no time is outgrown":           {[]float64{0, 0, us, us, us}, us, 0},
	} {
		var e Estimate
		for _, seconds := range c.seconds {
			e.Observe(seconds, work)
		}
		assert.InEpsilon(t, c.want, e.Pace()*work, c.within+1e-9, name)
	}
}

func TestStoredAndExpiredPaces(t *testing.T) {
	assert.Zero(t, From(math.Inf(1)))
	e := From(1e-6)
	e.Observe(1e-6, 0)
	assert.Equal(t, From(1e-6), e, "no work is no reading")
	assert.True(t, e.Settled())
	e.Expire()
	assert.InDelta(t, 1e-6, e.Pace(), 0)
	e.Observe(1.5e-6, 1)
	assert.InDelta(t, 1.5e-6, e.Pace(), 0)
	assert.False(t, e.Settled())
}
