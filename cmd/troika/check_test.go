package main

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/bench/check"
	"github.com/troika/troika/bench/workload"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/cudatest"
)

func checkCommand(t *testing.T, args ...string) (status int, page, errs string, saved check.Report) {
	path := filepath.Join(t.TempDir(), "report.json")
	status, page, errs = commandLine(t, append([]string{"check", "-quick", "-json", path}, args...)...)
	data, err := os.ReadFile(path)
	require.NoError(t, err, errs)
	require.NoError(t, json.Unmarshal(data, &saved))
	return status, page, errs, saved
}

func TestCheckTimesEachGPUAndBoth(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles for the stand-in")
	}
	cudatest.Use(t).Set(cudatest.Devices, 2)
	status, page, errs, saved := checkCommand(t, "-device", "cuda", "-run", "heat-step|dot")
	require.Zero(t, status, page+errs)
	require.Regexp(t, `\n  cuda:1 +same bits in 4 of 4 +Stand-in GPU .*copies at`, page)
	require.Regexp(t, `cpu +cuda:0 +cuda:1 +cuda:0,cuda:1\n  heat-step +301 +Gcell/s +[\d.].*%`, page)
	require.Contains(t, page, "Passed: every device")
	require.True(t, saved.Finished)
	require.Len(t, saved.Speeds, 8)
}

func TestCheckFailsWithoutTheNamedGPU(t *testing.T) {
	t.Setenv("TROIKA_CUDA_LIBRARY", filepath.Join(t.TempDir(), "absent"))
	status, page, errs, saved := checkCommand(t, "-device", "cuda")
	require.Equal(t, 1, status)
	require.Empty(t, page)
	require.Contains(t, errs, "absent")
	require.False(t, saved.Finished)
	require.Contains(t, saved.Stopped, "cuda")
}

func TestCheckStopsAtItsDeadline(t *testing.T) {
	status, _, errs, saved := checkCommand(t, "-device", "cpu", "-deadline", "1ns")
	require.Equal(t, 1, status)
	require.Contains(t, errs, "deadline")
	require.False(t, saved.Finished)
}

func TestCheckKeepsItsRowsWhenWorkHangs(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the work to stop")
	}
	ctx, cancel := context.WithCancel(t.Context())
	hangs := workload.Workload{Name: "hangs", New: func(context.Context, *hybrid.Runtime, int) (*workload.Instance, error) {
		cancel()
		<-t.Context().Done()
		return nil, context.Canceled
	}}
	opt := check.Options{Devices: "cpu", Workloads: []workload.Workload{workload.Dot, hangs}}
	report, err := followCheck(ctx, opt, func(check.Report, string) error { return nil })
	require.ErrorIs(t, err, context.Canceled)
	require.Len(t, report.Bits, 1)
	require.Contains(t, report.Stopped, "it was at: hangs")
}

func TestCheckRefusesBadArguments(t *testing.T) {
	for want, args := range map[string][]string{
		"matches none of heat-step": {"-run", "nothing"},
		"must be positive":          {"-deadline", "0s"},
		"with -device":              {"cuda"},
		"cannot keep the report":    {"-device", "cpu", "-json", t.TempDir()},
	} {
		status, _, errs := commandLine(t, append([]string{"check"}, args...)...)
		require.Equal(t, 1, status)
		require.Contains(t, errs, want)
	}
}
