package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demotest"
)

func TestMain(m *testing.M) { demotest.Main(m, main) }

func TestCommand(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lbm.png")
	require.Regexp(t, `(?s)2 steps of 81 cells.*\nchecksum \w{16}\n$`, demotest.Run(t, "-n", "9", "-steps", "2", "-png", path))
	require.FileExists(t, path)
	demotest.Refuses(t, "the limit is", "-n", "1000000000")
}
