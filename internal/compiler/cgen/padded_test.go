package cgen

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// The driver leaves no more readable bytes round an array than the span promises.
func TestPaddedLoopsMatchTheInterpreter(t *testing.T) {
	var ks []*ir.Kernel
	for seed := *firstSeed; uint64(len(ks)) < 2**seeds; seed++ {
		require.Less(t, seed-*firstSeed, 60**seeds, "few stencils get a padded loop")
		if k := randomStencil(seed); slices.ContainsFunc(chooseLoops(k).vector, func(v *vectorLoop) bool { return v.padded }) {
			ks = append(ks, k)
		}
	}
	m := startMachine(t, toolchains[0], ks)
	for i, k := range ks {
		for trial := range uint64(12) {
			in := randomInvocation(k, trial)
			in.span.Padding = []abi.Padding{abi.Padded, abi.PaddedInside}[trial%2]
			in.span.Lo[0], in.span.Hi[0] = 0, in.views[0].Len[0]-2+int(bit(k.Desc.Rank == 3))
			require.False(t, m.check(t, i, in))
		}
	}
}
