package hybrid_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// Only the calls up to the next Do are brought up to date after each, round the end of a step too.
func TestEachCallSeesTheVariableOfTheLatestDo(t *testing.T) {
	const steps = 3
	t.Cleanup(func() { k.Gain = 1 })
	everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
		box, raise := hybrid.Range1(0, 8), hybrid.Do(func() error { k.Gain++; return nil })
		ones := slices.Repeat([]float64{1}, 8)
		a, b, c := from(t, rt, ones), from(t, rt, ones), from(t, rt, ones)
		k.Gain = 2
		require.NoError(t, hybrid.NewFor(rt, "gain").Repeat(t.Context(), steps,
			k.AmplifyOver(box, a), raise, k.AmplifyOver(box, b), raise, raise, k.AmplifyOver(box, c)))
		same(t, slices.Repeat([]float64{2 * 5 * 8}, 8), read(t, a))
		same(t, slices.Repeat([]float64{3 * 6 * 9}, 8), read(t, b))
		same(t, slices.Repeat([]float64{5 * 8 * 11}, 8), read(t, c))
	})
}

func TestUsingFindsItsSlicesAmongMany(t *testing.T) {
	const blocks, size, steps = 30, 4, 2
	run := func(t *testing.T, rt *hybrid.Runtime) {
		data := make([]float64, blocks*size)
		var calls []hybrid.Call
		for i := range blocks {
			at := i * 7 % blocks * size // not in the order of their addresses
			u := wrap(t, rt, data[at:at+size])
			calls = append(calls, k.ShiftOver(hybrid.Range1(0, size), u, u, 0))
		}
		want := slices.Clone(data)
		for at := size - 1; at+2 <= len(data); at += 3 * size {
			across := data[at : at+2] // the end of one block and the start of the next
			calls = append(calls, hybrid.Do(func() error {
				across[0], across[1] = 2*across[0], 3*across[1]
				return nil
			}).Using(hybrid.Out(across)))
		}
		for range steps {
			for i := range want {
				want[i]++
			}
			for at := size - 1; at+2 <= len(want); at += 3 * size {
				want[at], want[at+1] = 2*want[at], 3*want[at+1]
			}
		}
		require.NoError(t, hybrid.NewFor(rt, "blocks").Repeat(t.Context(), steps, calls...))
		same(t, want, data)
	}
	everywhere(t, run)
	onRanks(t, 3, nil, func(rt *hybrid.Runtime) { run(t, rt) })
}
