// Package harnesstest runs benchmark cases in tests, to check their results
// and not their speed.
package harnesstest

import (
	"os/exec"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/internal/testsupport/testenv"
)

// Run runs cases under -quick, as the suite with the given name, and requires
// that each is measured and that its contenders agree. It skips under -short.
func Run(t *testing.T, suite string, cases ...harness.Case) []harness.Row {
	t.Helper()
	if testing.Short() {
		t.Skip("builds and runs peers")
	}
	if _, err := exec.LookPath("gcc"); err != nil || runtime.GOOS != "linux" {
		testenv.Missing(t, "peers need Linux and gcc")
	}
	report, err := harness.Run(t.Context(), []harness.Suite{{Name: suite, Cases: cases}}, harness.Options{Quick: true, NoCeilings: true})
	require.NoError(t, err)
	for _, row := range report.Rows {
		require.NotContains(t, []harness.Verdict{harness.Failed, harness.Skipped}, row.Verdict, "%s: %s", row.Name, row.Note)
	}
	return report.Rows
}
