package remote

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/troika/troika/bench/internal/harness/harnesstest"
)

// Each trial fails unless every task is counted once, with the right result.
func TestTrials(t *testing.T) {
	assert.Len(t, harnesstest.Run(t, Suite.Name, Suite.Cases...), 8)
}
