package host

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
)

func TestVectorsAreCutOnlyToFeedTheThreads(t *testing.T) {
	op := &chain.Op{Call: chain.NewCall(&abi.Kernel{Rank: 2}, 0, 0), Link: chain.Link{Facts: &chain.Facts{}}}
	rowOfAChunk := func(rows int) int {
		p := work.Piece{Stage: &work.Stage{Op: &work.Op{Op: op}}, Part: footprint.Box{Rank: 2, Hi: footprint.PerAxis{rows, 8}}}
		g, _ := cut(&p, 5000, 2, anyAxis)
		box := g.chunk(p.Part, 0)
		return box.Len(1)
	}
	assert.Equal(t, 8, rowOfAChunk(2048))
	assert.Equal(t, 1, rowOfAChunk(1))
}
