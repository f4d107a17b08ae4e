package streams

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/harness/harnesstest"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

func TestPeersAgree(t *testing.T) {
	var small []harness.Case
	for _, s := range streams {
		small = append(small, rig.OnCPU(s.name, func(b *harness.B, rt *hybrid.Runtime) error { return s.run(b, rt, 4096, 3, false) }))
	}
	for _, row := range harnesstest.Run(t, Suite.Name, small...) {
		require.Len(t, row.Contenders, 2, row.Name)
	}
}

func TestBinsAgreeWithPlainGo(t *testing.T) {
	for _, row := range harnesstest.Run(t, Bins.Name, binCases(16)...) {
		require.Len(t, row.Contenders, 2, row.Name)
	}
}
