package stencils

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/bench/internal/harness/harnesstest"
)

func TestPeersAgree(t *testing.T) {
	require.Len(t, harnesstest.Run(t, Suite.Name, cases(29)...), len(stencils)+1)
}
