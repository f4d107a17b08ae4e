package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demotest"
)

func TestMain(m *testing.M) { demotest.Main(m, main) }

func TestCommand(t *testing.T) {
	path := filepath.Join(t.TempDir(), "multigrid.png")
	require.Regexp(t, `(?s)largest residual.*\nchecksum \w{16}\n$`, demotest.Run(t, "-n", "9", "-steps", "2", "-png", path))
	require.FileExists(t, path)
	demotest.Refuses(t, "a power of two plus one", "-n", "10")
}
