package hybrid_test

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// A loop is timed while its steps are cheap, and then cancelled when they are not.
func TestCancellationDoesNotRestOnALearnedTime(t *testing.T) {
	const n, cheap, dear = 64, 10 * time.Microsecond, 50 * time.Millisecond
	box := hybrid.Range1(0, n)
	type arrays struct {
		state *hybrid.Array[uint32]
		turns *hybrid.Array[int]
		count *int
	}
	cases := map[string]func(a arrays, turns int) hybrid.Call{
		"scalar":  func(a arrays, turns int) hybrid.Call { return k.SpinOver(box, a.state, turns) },
		"data":    func(a arrays, _ int) hybrid.Call { return k.SpinEachOver(box, a.state, a.turns) },
		"pointer": func(a arrays, _ int) hybrid.Call { return k.SpinByOver(box, a.state, a.count) },
	}
	for name, call := range cases {
		for _, warmSteps := range []int{0, 1, 5000} {
			simulate(t, 2, func(t *testing.T) {
				step := cheap
				rt := open(t, "sim", &simdev.Device{Seconds: func(*abi.Kernel, int) float64 { return step.Seconds() }})
				a, loop := arrays{zeros[uint32](t, rt, n), zeros[int](t, rt, n), new(1)}, hybrid.NewFor(rt, "spin")
				require.NoError(t, loop.Repeat(context.Background(), warmSteps, call(a, 1)))

				step, *a.count = dear, 2
				ctx, cancel := context.WithTimeout(t.Context(), 120*time.Millisecond)
				defer cancel()
				require.ErrorIs(t, loop.Repeat(ctx, math.MaxInt, call(a, 2)), context.DeadlineExceeded)
				deadline, _ := ctx.Deadline()
				assert.LessOrEqual(t, time.Since(deadline), 200*time.Millisecond, "by %s, after %d steps", name, warmSteps)
			})
		}
	}
}
