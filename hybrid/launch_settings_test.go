package hybrid_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
	"github.com/troika/troika/param"
)

// A bare name reaches a program's every loop: those of one step, and those with a float sum.
func TestALaunchSettingSuitsEveryLoop(t *testing.T) {
	const n = 64
	for setting, want := range map[string]error{
		"fused_steps=7,items=4": nil, "fused_steps=1,items=1": nil,
		"fused_steps=4": param.ErrInvalid, "items=3": param.ErrInvalid,
	} {
		t.Setenv("TROIKA_PARAMS", setting)
		rt, inside := open(t, "sim", &simdev.Device{}), hybrid.Range2(1, n-1, 1, n-1)
		ones := slices.Repeat([]float64{1}, n*n)
		a, b := from(t, rt, ones, n, n), from(t, rt, ones, n, n)
		there, back := k.HeatOver(inside, b, a, 0.25), k.HeatOver(inside, a, b, 0.25)
		var total float64
		assert.ErrorIs(t, hybrid.NewFor(rt, "once").Run(t.Context(), there, back), want, setting)
		assert.ErrorIs(t, hybrid.NewFor(rt, "often").Repeat(t.Context(), 20, there, back), want, setting)
		if want == nil {
			require.NoError(t, hybrid.NewFor(rt, "sum").Run(t.Context(), k.TotalOver(inside, a, &total)), setting)
			assert.InDelta(t, (n-2)*(n-2), total, 0, setting)
		}
	}
}
