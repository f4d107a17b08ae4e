package hybrid_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// Short rows run as one only where the box leaves nothing between them.
func TestShortRows(t *testing.T) {
	const rows, width = 5000, 3
	rt := open(t, "cpu")
	for _, c := range []struct{ stride, x0, x1, colours int }{{3, 0, 3, 1}, {3, 1, 3, 1}, {3, 0, 3, 2}, {4, 0, 3, 1}} {
		got, want, box := make([]float64, rows*c.stride), make([]float64, rows*c.stride), hybrid.Range2(2, rows-1, c.x0, c.x1)
		for i := range want {
			if y, x := i/c.stride, i%c.stride; 2 <= y && y < rows-1 && c.x0 <= x && x < c.x1 && (x+y)%c.colours == 0 {
				want[i] = 1.5
			}
		}
		if c.colours == 2 {
			box = box.Checker(0)
		}
		u, err := hybrid.WrapStrided(rt, got, []int{rows, width}, []int{c.stride, 1})
		require.NoError(t, err)
		require.NoError(t, hybrid.NewFor(rt, "short").Repeat(t.Context(), 3, k.NudgeOver(box, u, new(1.0))))
		require.True(t, slices.Equal(want, got), "%+v", c)
	}
}

// With offsets and flat subscripts too, rows run as one only if they follow each other in every array.
func TestShortRowsWithOffsets(t *testing.T) {
	const rows = 300
	rt := open(t, "cpu")
	flat := make([]float64, 7*rows)
	for i := range flat {
		flat[i] = float64(i * i)
	}
	in, err := hybrid.FromSlice(rt, flat)
	require.NoError(t, err)
	for _, c := range []struct{ width, stride, nx int }{{3, 3, 3}, {3, 3, 4}, {3, 4, 3}, {1, 1, 1}, {1, 1, 0}, {5, 5, 6}} {
		got, want := make([]float64, rows*c.stride), make([]float64, rows*c.stride)
		for y := 1; y < rows; y++ {
			for x := range c.width {
				want[y*c.stride+x] = (flat[(y-1)*c.nx+x] + flat[(y+1)*c.nx+x+1]) / 2
			}
		}
		u, err := hybrid.WrapStrided(rt, got, []int{rows, c.width}, []int{c.stride, 1})
		require.NoError(t, err)
		require.NoError(t, hybrid.NewFor(rt, "short").Run(t.Context(), k.FlatStencilOver(hybrid.Range2(1, rows, 0, c.width), u, in, c.nx)))
		require.True(t, slices.Equal(want, got), "%+v", c)
	}
}

// A sum over rows of three has a leaf for each row, whether scalar C or vectors add it.
func TestSumOfShortRows(t *testing.T) {
	const rows = 1 << 14
	values, leaves := make([]float64, 3*rows), make([]float64, rows)
	for i := range values {
		values[i] = math.Sin(float64(i))
	}
	for y := range leaves {
		leaves[y] = values[3*y] + values[3*y+2] + values[3*y+1]
	}
	for n := rows / 2; n > 0; n /= 2 {
		for i := range n {
			leaves[i] = leaves[2*i] + leaves[2*i+1]
		}
	}
	for _, setting := range []string{"short_row=0", "short_row=4"} {
		t.Setenv("TROIKA_PARAMS", setting)
		rt := open(t, "cpu")
		u, err := hybrid.FromSlice(rt, values, rows, 3)
		require.NoError(t, err)
		var sum float64
		for loop, run := hybrid.NewFor(rt, "short"), 0; run < 3; run++ {
			require.NoError(t, loop.Run(t.Context(), k.TotalOver(hybrid.Range2(0, rows, 0, 3), u, &sum)))
			require.Equal(t, leaves[0], sum, setting)
		}
	}
}

// A kernel that is not the chain's heaviest has its own choice of scalar C.
func TestASecondKernelChoosesScalarCode(t *testing.T) {
	const n = 1 << 15
	at, want := make([]int, n), make([]int, n)
	for i := range at {
		at[i] = 1 + i%7
	}
	for i := range want {
		want[i] = 100 / at[at[i]]
	}
	for _, scalar := range []string{"true", "false"} {
		t.Setenv("TROIKA_PARAMS", "Gather_scalar="+scalar)
		rt := open(t, "cpu")
		in, out, state := from(t, rt, at), zeros[int](t, rt, n), zeros[uint32](t, rt, n)
		for loop, run := hybrid.NewFor(rt, "pair"), 0; run < 3; run++ {
			require.NoError(t, loop.Run(t.Context(), k.SpinOver(hybrid.Range1(0, n/4), state, 2), k.GatherOver(hybrid.Range1(0, n), out, in, in)))
			same(t, want, read(t, out))
		}
		if best := rt.Report().Loop("pair").Tuning[0].Best; best["form"] != "" { // a build without cgo has no forms
			require.Equal(t, scalar, best["Gather_scalar"])
		}
	}
}
