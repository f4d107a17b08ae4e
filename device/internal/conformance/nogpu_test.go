package conformance

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestNoGPUTagLinksNoLoader(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		testenv.Missing(t, "no go command")
	}
	out, err := exec.Command("go", "list", "-deps", "-tags", "troika_nogpu", "../../cuda", "../../opencl").CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.NotRegexp(t, "purego|runtime/cgo", string(out))
}
