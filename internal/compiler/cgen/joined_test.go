package cgen

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// ImageKernels translates testdata/images.
var ImageKernels func(t *testing.T) []*ir.Kernel

func TestRowsJoinBetweenTheEdges(t *testing.T) {
	needTool(t, "go")
	ks := ImageKernels(t)
	for i, k := range ks {
		s := chooseLoops(k)
		require.Equal(t, i < 2, s.interior() != nil, k.Desc.Name)
	}
	const height, width = 3, 40
	m, rng := startMachine(t, toolchains[0], ks[:2]), rand.New(rand.NewPCG(9, 10))
	for i, k := range ks[:2] {
		for _, c := range []struct {
			colours, stride, c0, c1, w int
			faults                     bool
		}{
			{3, 3, 0, 3, width, false}, {1, 1, 0, 1, width, false}, {7, 7, 0, 7, width, false}, {3, 3, 0, 3, 20, false}, {3, 3, 0, 3, 1, false},
			{3, 4, 0, 3, width, false}, {3, 3, 1, 3, width, false}, {3, 3, 0, 3, width + 5, true}, {2, 3, 0, 3, width, true},
		} {
			in := invocation{span: abi.Span{Lo: [3]int{0, 0, c.c0}, Hi: [3]int{height, width, c.c1}}, scalars: make([]byte, 8)}
			writeBits(in.scalars, i64(c.w))
			for range k.Arrays {
				data := make([]byte, height*width*c.stride)
				for j := range data {
					data[j] = byte(rng.Uint32())
				}
				view := abi.View{Len: [abi.MaxRank]int{height, width, c.colours}, Stride: [abi.MaxRank]int{width * c.stride, c.stride, 1}}
				in.views, in.arrays = append(in.views, view), append(in.arrays, data)
			}
			require.Equal(t, c.faults, m.check(t, i, in), "%s %+v", k.Desc.Name, c)
		}
	}
}
