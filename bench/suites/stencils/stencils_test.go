package stencils

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/bench/internal/harness/harnesstest"
)

func TestPeersAgree(t *testing.T) {
	require.Len(t, harnesstest.Run(t, Suite.Name, append(cases(29), harris(301))...), len(stencils)+2)
}
