package hybrid_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/troika/troika/hybrid"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// Two blocks of one matrix take turns as input and output. A Do edits the
// column between them meanwhile, which a device that copied gaps would undo.
func TestStridedBlocksLeaveTheGaps(t *testing.T) {
	const ny, nx, steps = 23, 19, 3
	everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
		whole := mat.NewDense(ny+2, 2*nx+3, noise[float64](1, (ny+2)*(2*nx+3)))
		want := mat.DenseCopyOf(whole)
		var wrapped, plain []*hybrid.Array[float64]
		var blocks []*mat.Dense
		for _, x := range []int{1, nx + 2} {
			m := whole.Slice(1, ny+1, x, x+nx).(*mat.Dense).RawMatrix()
			a, err := hybrid.WrapStrided(rt, m.Data, []int{m.Rows, m.Cols}, []int{m.Stride, 1})
			require.NoError(t, err)
			wrapped, plain = append(wrapped, a), append(plain, from(t, rt, read(t, a), ny, nx))
			blocks = append(blocks, want.Slice(1, ny+1, x, x+nx).(*mat.Dense))
		}
		editGap := hybrid.Do(func() error {
			whole.Set(5, nx+1, math.Pi)
			return nil
		})
		want.Set(5, nx+1, math.Pi)
		for _, pair := range [][]*hybrid.Array[float64]{wrapped, plain} {
			require.NoError(t, hybrid.NewFor(rt, "blocks").Repeat(t.Context(), steps,
				k.HeatOver(hybrid.Range2(1, ny-1, 1, nx-1), pair[0], pair[1], 0.2), hybrid.Swap(pair[0], pair[1]), editGap))
		}
		for i, block := range blocks {
			block.Copy(mat.NewDense(ny, nx, read(t, plain[i])))
		}
		same(t, want.RawMatrix().Data, whole.RawMatrix().Data)
	})
}

func TestStrides(t *testing.T) {
	rt := open(t, "cpu")
	data := []uint8{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}
	for _, c := range []struct {
		shape, strides []int
		want           []uint8
		refusal        string
	}{
		{[]int{3, 2}, []int{5, 1}, []uint8{0, 1, 5, 6, 10, 11}, ""},
		{[]int{2, 2, 1}, []int{7, 3, 1}, []uint8{0, 3, 7, 10}, ""},
		{[]int{1, 3}, []int{0, 1}, []uint8{0, 1, 2}, ""},
		{[]int{0, 3}, []int{99, 1}, []uint8{}, ""},
		{[]int{3, 3}, []int{5, 1}, nil, "runs past"},
		{[]int{13}, []int{1}, nil, "runs past"},
		{[]int{3, 2}, []int{math.MaxInt, 1}, nil, "runs past"},
		{[]int{3, 3}, []int{2, 1}, nil, "overlap"},
		{[]int{3, 3}, []int{-3, 1}, nil, "overlap"},
		{[]int{3, 2}, []int{1, 3}, nil, "the last must be 1"},
		{[]int{3, 2}, []int{2}, nil, "needs 2 strides"},
	} {
		a, err := hybrid.WrapStrided(rt, slices.Clone(data), c.shape, c.strides)
		if c.refusal != "" {
			require.ErrorIs(t, err, hybrid.ErrInvalid)
			require.ErrorContains(t, err, c.refusal)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, c.want, read(t, a))

		var stream bytes.Buffer
		require.NoError(t, a.Encode(&stream))
		require.Equal(t, string(c.want), stream.String())
		stream.WriteString("rest")
		require.NoError(t, a.Write(make([]uint8, a.Len())))
		require.NoError(t, a.Decode(&stream))
		require.Equal(t, c.want, read(t, a))
		require.Equal(t, "rest", stream.String())
	}
}
