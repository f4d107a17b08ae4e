package hybrid_test

import (
	"errors"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// padded returns values that are equal whatever the byte in their padding.
func padded(n int, filler byte) []k.Switch {
	values := make([]k.Switch, n)
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), n*int(unsafe.Sizeof(values[0])))
	for i := range bytes {
		bytes[i] = filler
	}
	for i := range values {
		values[i].On, values[i].By = true, 2
	}
	return values
}

func TestRanksMayDifferInPadding(t *testing.T) {
	const n = 9000
	nothing, err := hybrid.NewKernel(hybrid.KernelSpec{Name: "nothing", Rank: 1, Variants: []hybrid.Variant{{Go: func(hybrid.Part) error { return nil }}}})
	require.NoError(t, err)
	onRanks(t, 3, nil, func(rt *hybrid.Runtime) {
		values, all := padded(n, byte(rt.Rank())), hybrid.Range1(0, n)
		copied, wrapped, out := from(t, rt, values), wrap(t, rt, values), zeros[float64](t, rt, n)
		require.NoError(t, copied.Write(values))
		require.NoError(t, hybrid.NewFor(rt, "padded").Run(t.Context(),
			k.SwitchedOver(all, out, wrapped, 1, values[0], &padded(1, byte(rt.Rank()))[0]),
			hybrid.Do(func() error { return nil }), nothing.Over(all, values[0])))
		require.Equal(t, slices.Repeat([]float64{7}, n), read(t, out))

		values[0].By += float64(rt.Rank())
		require.ErrorIs(t, hybrid.NewFor(rt, "padded").Run(t.Context(), nothing.Over(all, values[0])), hybrid.ErrMismatch)
	})
}

func TestAFuncHasItsWholeArraysOnEveryRank(t *testing.T) {
	const n = 3000
	onRanks(t, 3, nil, func(rt *hybrid.Runtime) {
		a := zeros[float64](t, rt, n)
		runningSum := hybrid.Func(func(p hybrid.Part) error {
			data, _ := hybrid.Data[float64](p, 0)
			for i := 1; i < n; i++ {
				data[i] += data[i-1]
			}
			return nil
		}, hybrid.Out(a))
		require.NoError(t, hybrid.NewFor(rt, "sum").Run(t.Context(), plusOne(a, a), runningSum, plusOne(a, a)))
		for i, got := range read(t, a) {
			require.Equal(t, float64(i+2), got)
		}
	})
}

// Neither a variant that is right only for zeros nor one that refuses them may be judged by the
// rows that a rank lacks.
func TestRanksCompareVariantsOnTheirOwnRows(t *testing.T) {
	const ny, nx = 60, 1 << 15 // a sample has only some of the rows
	t.Setenv("TROIKA_PARAMS", "smooth_variant=lazy")
	strict := func(p hybrid.Part) error {
		in, stride := hybrid.Data[float64](p, 1)
		if in[p.Lo[0]*stride[0]] == 0 {
			return errors.New("a zero")
		}
		return smoothGo(0)(p)
	}
	lazy := func(hybrid.Part) error { return nil }
	for _, reference := range []func(hybrid.Part) error{smoothGo(0), strict} {
		kernel := smooth(t, 0, hybrid.Variant{Name: "plain", Go: reference}, hybrid.Variant{Name: "lazy", Go: lazy})
		onRanks(t, 3, nil, func(rt *hybrid.Runtime) {
			u, next := zeros[float64](t, rt, ny, nx), zeros[float64](t, rt, ny, nx)
			inner, sum := hybrid.Range2(1, ny-1, 0, nx), 0.0
			require.NoError(t, hybrid.NewFor(rt, "fill").Run(t.Context(), k.NudgeOver(hybrid.Range2(0, ny, 0, nx), u, new(1.0))))
			require.NoError(t, hybrid.NewFor(rt, "smooth").Run(t.Context(), kernel.Over(inner, next, u, 2.0), hybrid.Swap(next, u), k.TotalOver(inner, u, &sum)))
			require.Equal(t, float64(2*(ny-2)*nx), sum)
			require.Len(t, rt.Report().Kernels[0].Dropped, 1)
		})
	}
}
