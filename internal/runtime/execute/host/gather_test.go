package host

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
)

// A band of a batch leans back, so it has other points of a call at each step.
func TestAGatherReusesOnlyTheListOfTheSameReads(t *testing.T) {
	kernel := &abi.Kernel{Reads: &abi.Inspector{Words: []int{0}}}
	op := &work.Op{Op: &chain.Op{Call: &chain.Call{Kernel: kernel}}}
	piece := func(lo, hi int, loaded ...uint64) work.Piece {
		part := footprint.Box{Rank: 1, Lo: footprint.PerAxis{lo}, Hi: footprint.PerAxis{hi}}
		return work.Piece{Stage: &work.Stage{Op: op, Loaded: loaded}, Part: part}
	}
	for name, c := range map[string]struct {
		next work.Piece
		want int
	}{
		"a scalar that no read follows": {piece(10, 20, 5, 1), 0},
		"a scalar that a read follows":  {piece(10, 20, 6, 0), -1},
		"other points":                  {piece(9, 19, 5, 0), -1},
	} {
		s := scatters{pieces: []work.Piece{piece(10, 20, 5, 0), c.next}}
		assert.Equal(t, c.want, s.lastWithSameReads(1), name)
	}
}
