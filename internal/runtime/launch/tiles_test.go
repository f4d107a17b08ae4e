package launch

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
)

func TestReciprocal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := rapid.IntRange(1, math.MaxInt32).Draw(t, "d")
		n := rapid.IntRange(0, math.MaxInt32).Draw(t, "n")
		magic, shift := reciprocal(d)
		require.LessOrEqual(t, magic, math.MaxUint32)
		for _, n := range []int{n, n / d * d, max(n/d*d-1, 0), math.MaxInt32} {
			require.Equal(t, n/d, n*magic>>shift)
		}
	})
}

func TestGridsKeepTheirThreadsBusy(t *testing.T) {
	for _, hi := range [][]int{
		{3e9}, {1 << 40}, {8190, 8190}, {1, 1e6}, {1e6, 1}, {2, 131072}, {131072, 2},
		{398, 398, 398}, {1, 1000, 1000}, {1000, 1, 1000}, {1000, 1000, 1}, {1e6, 1, 1}, {1, 1e6, 1}, {3e4, 3e4, 4},
	} {
		j := Job{Kernel: &abi.Kernel{Rank: len(hi)}}
		copy(j.Hi[:], hi)
		g, err := newGrid(&j, device.Info{Units: 132}, 1024, 4)
		require.NoError(t, err)
		points := 1.0
		for _, n := range hi {
			points *= float64(n)
		}
		require.InDelta(t, 0.95, points/float64(g.tiles*g.threads*g.items), 0.05001, "box %v", hi)
		require.Equal(t, defaultThreads, g.threads)
		require.LessOrEqual(t, g.tiles*g.threads, math.MaxInt32)
	}
}

func TestReductionScratchIsBounded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		j := Job{Kernel: &abi.Kernel{Rank: 2}, FirstLeaf: rapid.IntRange(0, 1<<50).Draw(t, "first")}
		j.Hi[0], j.Hi[1] = rapid.IntRange(1, 1<<36).Draw(t, "rows"), rapid.IntRange(1, 1<<20).Draw(t, "columns")
		require.LessOrEqual(t, shapeLeaves(&j, device.Info{Units: 132}, warp).tree.blocks(), maxNodes+maxSubtrees)
	})
}

func TestUnrolledPointsFitTheRegisters(t *testing.T) {
	for _, c := range []struct{ size, reads, writes, want int }{{4, 7, 1, 8}, {8, 7, 1, 4}, {8, 12, 4, 2}, {8, 4, 4, 2}, {32, 1, 1, 2}} {
		k := &abi.Kernel{Arrays: []abi.Array{{ElemSize: c.size}}, Accesses: make([]abi.Access, c.reads+c.writes)}
		for i := range c.writes {
			k.Accesses[i].Write = true
		}
		require.Equal(t, c.want, unroll(k), "%+v", c)
	}
}
