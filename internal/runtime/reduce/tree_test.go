package reduce

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
)

func pairwise(x []float64) float64 {
	if len(x) == 1 {
		return x[0]
	}
	half := 1 << (bits.Len(uint(len(x)-1)) - 1)
	return pairwise(x[:half]) + pairwise(x[half:])
}

func TestAnySplitGivesTheSameSum(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	results := []abi.Result{{Op: abi.Sum, Kind: reflect.Float64}, {Op: abi.Min, Kind: reflect.Int16}}
	for range 500 {
		leaves, least := make([]float64, 1+r.IntN(300)), int16(math.MaxInt16)
		var words []uint64
		for i := range leaves {
			small := int16(r.Uint32())
			leaves[i], least = r.NormFloat64()*math.Exp(10*r.Float64()), min(least, small)
			words = append(words, math.Float64bits(leaves[i]), uint64(uint16(small)))
		}
		var runs [][2]int
		for lo := 0; lo < len(leaves); lo = runs[len(runs)-1][1] {
			runs = append(runs, [2]int{lo, min(lo+1+r.IntN(40), len(leaves))})
		}
		var trees [3]Tree
		for i := range trees {
			trees[i].Reset(results, true)
		}
		for _, i := range r.Perm(len(runs)) {
			trees[r.IntN(3)].AddLeaves(runs[i][0], words[2*runs[i][0]:2*runs[i][1]])
		}
		trees[0].Merge(&trees[2])
		trees[0].Merge(&trees[1])
		require.Equal(t, []uint64{math.Float64bits(pairwise(leaves)), uint64(uint16(least))}, trees[0].Total()[:2])
	}
}

func TestNoPointsGiveTheIdentity(t *testing.T) {
	var tree Tree
	tree.Reset([]abi.Result{
		{Op: abi.Sum, Kind: reflect.Float32}, {Op: abi.Max, Kind: reflect.Float64},
		{Op: abi.Min, Kind: reflect.Int8}, {Op: abi.Max, Kind: reflect.Int32}, {Op: abi.Min, Kind: reflect.Uint16},
	}, true)
	assert.Equal(t, []uint64{0, math.Float64bits(math.Inf(-1)), 0x7f, 0x80000000, 0xffff}, tree.Total())
}
