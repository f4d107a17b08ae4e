package remote

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/harness/harnesstest"
	"github.com/troika/troika/internal/testsupport/testenv"
)

// Each trial fails unless every task is counted once, with the right result.
func TestTrials(t *testing.T) {
	assert.Len(t, harnesstest.Run(t, Suite.Name, Suite.Cases[:2]...), 4)
}

func TestFaults(t *testing.T) {
	if testing.Short() {
		t.Skip("builds and runs the trial")
	}
	if exec.Command("unshare", "--net", "ip", "link").Run() != nil && exec.Command("unshare", "--map-root-user", "--net", "ip", "link").Run() != nil {
		testenv.Missing(t, "needs ip, unshare and the right to make network namespaces")
	}
	assert.Len(t, harnesstest.Run(t, Suite.Name, harness.Case{Name: "faults", Run: faults}), 5)
}
