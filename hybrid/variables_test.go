package hybrid_test

import (
	"testing"
	"testing/synctest"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// gainWriters returns calls that each set k.Gain to 3, in another way.
func gainWriters(t *testing.T, rt *hybrid.Runtime) map[string]hybrid.Call {
	t.Cleanup(func() { k.Gain = 1 })
	first, three := hybrid.Range1(0, 1), from(t, rt, []float64{3})
	return map[string]hybrid.Call{
		"a result":        k.DotOver(first, three, from(t, rt, []float64{1}), &k.Gain),
		"an assignment":   hybrid.Assign(&k.Gain, new(3.0)),
		"a wrapped slice": plusOne(wrap(t, rt, unsafe.Slice(&k.Gain, 1)), from(t, rt, []float64{2})),
		"a Do":            hybrid.Do(func() error { k.Gain = 3; return nil }),
		"a declared Do":   hybrid.Do(func() error { k.Gain = 3; return nil }).Using(hybrid.Out(&k.Gain)),
	}
}

func TestKernelsSeeWhatEarlierCallsWroteToAVariable(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
		for name, write := range gainWriters(t, rt) {
			a := zeros[float64](t, rt, 1)
			amplify := k.AmplifyOver(hybrid.Range1(0, 1), a)
			check := func(how string, want float64, run func(q queue)) {
				k.Gain = 2
				require.NoError(t, a.Write([]float64{1}))
				q := newQueue(t, rt)
				q.timed(func() { run(q) })
				require.Equal(t, []float64{want}, read(t, a), "%s, %s", name, how)
			}
			check("in a chain", 2*3*3, func(queue) {
				require.NoError(t, hybrid.NewFor(rt, "gain").Repeat(t.Context(), 3, amplify, write))
			})
			check("in one task", 2*3, func(q queue) { q.add(amplify, write, amplify) })
			check("in three tasks", 2*3, func(q queue) { q.add(amplify); q.add(write); q.add(amplify) })
		}
	})
}

func TestATaskKeepsTheVariablesOfItsSubmit(t *testing.T) {
	t.Cleanup(func() { k.Gain = 1 })
	simulate(t, 2, func(t *testing.T) {
		rt := open(t, "cpu")
		q, a, gate := newQueue(t, rt), from(t, rt, []float64{1}), make(chan struct{})
		amplify, nothing := k.AmplifyOver(hybrid.Range1(0, 1), a), hybrid.Do(func() error { return nil }).Using()
		q.timed(func() {
			q.add(hybrid.Do(func() error { <-gate; return nil }).Using(hybrid.Out(a)))
			k.Gain = 2
			q.add(amplify)
			q.add(nothing)
			k.Gain = 3
			q.add(amplify, nothing)
			k.Gain = 100
			close(gate)
		})
		require.Equal(t, []float64{2 * 3}, read(t, a))
	})
}

func TestATaskThatWaitedForAVariableIsStillChecked(t *testing.T) {
	t.Cleanup(func() { k.Gain = 1 })
	simulate(t, 2, func(t *testing.T) {
		rt := open(t, "cpu")
		q, a, gate := newQueue(t, rt), from(t, rt, []float64{1}), make(chan struct{})
		q.add(hybrid.Do(func() error { <-gate; k.Gain = 2; return nil }))
		q.add(k.AmplifyOver(hybrid.Range1(0, 2), a))
		q.add(k.AmplifyOver(hybrid.Range1(0, 1), a))
		synctest.Wait()
		close(gate)
		err := q.Wait(t.Context())
		require.ErrorIs(t, err, hybrid.ErrRange)
		require.ErrorIs(t, err, hybrid.ErrSkipped)
		require.Equal(t, []float64{1}, read(t, a))
	})
}
