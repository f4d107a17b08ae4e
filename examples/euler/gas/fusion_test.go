package gas

import (
	"testing"

	"github.com/troika/troika/examples/internal/demotest"
	"github.com/troika/troika/hybrid"
)

// The four edges and both sweeps of a step are one launch, after one that saves halos.
// Another chooses the step's length, each of the two reductions ends in one more, and
// setting up takes six.
func TestAStepFuses(t *testing.T) {
	const steps = 3
	want := map[string]int{"tk_fast": 5 + steps, "tk_gather": 1, "tk_save": steps, "tk_fused": steps, "tk_store": 2 * steps}
	demotest.FusedLaunches(t, 1, want, func(rt *hybrid.Runtime) []float64 { return solve(t, rt, Riemann(40), steps).Data })
}
