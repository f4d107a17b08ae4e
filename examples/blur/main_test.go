package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demotest"
)

func TestMain(m *testing.M) { demotest.Main(m, main) }

func TestCommand(t *testing.T) {
	path := filepath.Join(t.TempDir(), "blur.png")
	require.Regexp(t, `(?s)dark to light.*\nchecksum \w{16}\n$`, demotest.Run(t, "-n", "20", "-steps", "2", "-png", path))
	require.FileExists(t, path)
	require.Contains(t, demotest.Run(t, "-in", path, "-png", path), "16 steps of 400 cells")
	demotest.Refuses(t, "not a PNG file", "-in", "main.go")
	demotest.Refuses(t, "the limit is", "-n", "100000")
}
