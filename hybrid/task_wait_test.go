package hybrid_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
)

// More functions wait than there are cores, and a hang would be a deadlock in virtual time.
func TestATaskMayWaitForAnotherQueue(t *testing.T) {
	for _, cores := range []int{1, 2} {
		simulate(t, cores, func(t *testing.T) {
			rt := open(t, "cpu")
			var nest func(a *hybrid.Array[float64], depth int) hybrid.Call
			nest = func(a *hybrid.Array[float64], depth int) hybrid.Call {
				if depth == 0 {
					return plusOne(a, a)
				}
				return hybrid.Do(func() error {
					inner := hybrid.NewTask(rt, "inner")
					return errors.Join(inner.Submit(t.Context(), nest(a, depth-1)), inner.Submit(t.Context(), nest(a, depth-1)), inner.Wait(t.Context()))
				}).Using()
			}
			q, a := newQueue(t, rt), zeros[float64](t, rt, 1)
			q.timed(func() {
				for range 5 {
					q.add(nest(a, 3))
				}
			})
			assert.Equal(t, []float64{40}, read(t, a))
		})
	}
}

func TestAGoroutineOfATaskMayWaitForAnotherQueue(t *testing.T) {
	simulate(t, 1, func(t *testing.T) {
		rt := open(t, "cpu")
		outer, inner := newQueue(t, rt), newQueue(t, rt)
		took := outer.timed(func() {
			outer.add(hybrid.Do(func() error {
				done := make(chan error)
				go func() { done <- errors.Join(inner.Submit(t.Context(), sleep(time.Second)), inner.Wait(t.Context())) }()
				return <-done
			}))
		})
		assert.InDelta(t, 1, took.Seconds(), 0.01)
	})
}

func TestWaitsThatCouldNeverEndAreErrors(t *testing.T) {
	simulate(t, 2, func(t *testing.T) {
		rt, ctx := open(t, "cpu"), t.Context()
		q, other, a := newQueue(t, rt), newQueue(t, rt), zeros[float64](t, rt, 1)
		inPlace := func(f func() error) hybrid.Call {
			return hybrid.Func(func(hybrid.Part) error { return f() }, hybrid.Out(a))
		}
		for name, call := range map[string]hybrid.Call{
			"its own queue":           hybrid.Do(func() error { return q.Wait(ctx) }),
			"a task that follows it":  hybrid.Do(func() error { other.add(plusOne(a, a)); return other.Wait(ctx) }).Using(hybrid.Out(a)),
			"closing the runtime":     hybrid.Do(rt.Close),
			"reading its own array":   inPlace(func() error { return a.Read(make([]float64, 1)) }),
			"closing its own array":   inPlace(a.Close),
			"a loop on its own array": inPlace(func() error { return hybrid.NewFor(rt, "inner").Run(ctx, plusOne(a, a)) }),
		} {
			q.add(call)
			require.ErrorIs(t, q.Wait(ctx), hybrid.ErrInvalid, name)
			_ = other.Wait(ctx) // its task is skipped
		}
		require.ErrorIs(t, hybrid.NewFor(rt, "outer").Run(ctx, inPlace(rt.Close)), hybrid.ErrInvalid)
		require.ErrorIs(t, a.ReadOwned(func(int, []float64) error { return a.Write([]float64{1}) }), hybrid.ErrInvalid)
		assert.Equal(t, []float64{0}, read(t, a))
	})
}

func TestAFunctionThatHoldsAnArrayCannotWaitForItsTasks(t *testing.T) {
	for _, cores := range []int{1, 2} {
		simulate(t, cores, func(t *testing.T) {
			rt, ctx := open(t, "cpu"), t.Context()
			q, other, a, b := newQueue(t, rt), newQueue(t, rt), zeros[float64](t, rt, 1), zeros[float64](t, rt, 1)
			holding := func(use hybrid.Use, f func() error) error {
				err := hybrid.NewFor(rt, "outer").Run(ctx, hybrid.Func(func(hybrid.Part) error { return f() }, use))
				require.NoError(t, errors.Join(q.Wait(ctx), other.Wait(ctx)))
				return err
			}
			require.ErrorIs(t, holding(hybrid.In(a), func() error { q.add(plusOne(a, a)); return q.Wait(ctx) }), hybrid.ErrInvalid)
			require.ErrorIs(t, holding(hybrid.Out(a), func() error { other.add(plusOne(b, a)); q.add(plusOne(b, b)); return q.Wait(ctx) }), hybrid.ErrInvalid)
			slow := hybrid.Do(func() error { time.Sleep(time.Second); return nil })
			require.NoError(t, holding(hybrid.In(a), func() error { q.add(slow, plusOne(b, a)); return q.Wait(ctx) }))
			assert.Equal(t, []float64{1, 2}, append(read(t, a), read(t, b)...))
		})
	}
}

func TestAVariantThatReadsItsOwnOutputGetsAnError(t *testing.T) {
	simulate(t, 2, func(t *testing.T) {
		rt := open(t, "cpu")
		a := zeros[float64](t, rt, 9)
		kernel, err := hybrid.NewKernel(hybrid.KernelSpec{
			Name: "reads", Rank: 1, Arrays: []hybrid.ArrayUse{hybrid.Writes("a", hybrid.Index(0))},
			Variants: []hybrid.Variant{{Go: func(hybrid.Part) error { return a.Read(make([]float64, 9)) }}},
		})
		require.NoError(t, err)
		require.ErrorIs(t, hybrid.NewFor(rt, "reads").Run(t.Context(), kernel.Over(hybrid.Range1(0, 9), a)), hybrid.ErrInvalid)
	})
}
