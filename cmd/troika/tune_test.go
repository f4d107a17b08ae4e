package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/optimize"
)

func TestTune(t *testing.T) {
	dir := t.TempDir()
	space, tracePath := filepath.Join(dir, "space.csv"), filepath.Join(dir, "rows.txt")
	tune := func(rows string, args ...string) (out string, trace []string, err error) {
		require.NoError(t, os.WriteFile(space, []byte("x,y,time_ms\n"+rows), 0o600))
		require.NoError(t, os.WriteFile(tracePath, nil, 0o600))
		var stdout strings.Builder
		err = runTune(t.Context(), append([]string{"-replay", space, "-trace", tracePath}, args...), &stdout, io.Discard)
		text, readErr := os.ReadFile(tracePath)
		require.NoError(t, readErr)
		return stdout.String(), strings.Fields(string(text)), err
	}
	const rows = "1,1,3\n1,2,\n2,1,0.5\n4,2,2\n"

	out, trace, err := tune(rows, "-budget", "500", "-strategy", "genetic")
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"1", "2", "3", "4"}, trace)
	assert.Contains(t, out, "Evaluated 4 of 4 rows; 1 failed.\nBest: 0.5 ms at row 3")
	assert.Contains(t, out, "x=2 y=1")

	_, trace, err = tune("1,1,3\n2,1,4\n", "-budget", "1")
	require.NoError(t, err)
	assert.Len(t, trace, 1)

	_, trace, err = tune("1,1,\n2,1,\n")
	require.ErrorIs(t, err, optimize.ErrAllFailed)
	assert.Len(t, trace, 2, "the trace is written even so")

	for want, args := range map[string][]string{
		"at least 1":            {"-budget", "0"},
		"unknown strategy":      {"-strategy", "luck"},
		"overwrite":             {"-trace", space},
		"unexpected argument":   {"extra"},
		"name a recorded space": {"-replay", ""},
	} {
		_, _, err := tune(rows, args...)
		assert.ErrorContains(t, err, want)
	}
}
