package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScheduleReplaysALog(t *testing.T) {
	dir := t.TempDir()
	log, chart := filepath.Join(dir, "log.swf"), filepath.Join(dir, "chart.svg")
	const tail = " -1 -1 -1 -1 -1 1 1 1 -1 -1 -1 -1 -1\n"
	require.NoError(t, os.WriteFile(log, []byte("1 0 -1 100 8"+tail+"2 10 -1 100 4"+tail+"3 20 -1 -1 4"+tail), 0o666))

	var out strings.Builder
	require.NoError(t, runSchedule(t.Context(), []string{"-workers=2", log, "-processors=12", "-gantt", chart}, &out, io.Discard))
	assert.Contains(t, out.String(), "Skipped 1 rows: 1 with no run time")
	assert.Regexp(t, `Troika +100\.\d\d +0\.0% `, out.String())
	assert.Regexp(t, `Round Robin +110\.00 +10\.0% +200\.0 +0 +0\n`, out.String())
	svg, err := os.ReadFile(chart)
	require.NoError(t, err)
	assert.Contains(t, string(svg), "Throttled: 0 of 2 jobs late")

	for want, args := range map[string][]string{
		"name one log": {},
		"0 workers":    {"-workers=0", log},
		"load must be": {"-load=NaN", log},
		"use chunks":   {"-chunk=0.001", "-load=1000", log},
		".svg, .png":   {"-gantt", log, log},
		"absent":       {filepath.Join(dir, "absent")},
	} {
		assert.ErrorContains(t, runSchedule(t.Context(), args, io.Discard, io.Discard), want)
	}
}
