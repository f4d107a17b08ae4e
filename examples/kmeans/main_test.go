package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demotest"
)

func TestMain(m *testing.M) { demotest.Main(m, main) }

func TestCommand(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kmeans.png")
	require.Regexp(t, `(?s)mean squared distance.*\nchecksum \w{16}\n$`, demotest.Run(t, "-n", "100", "-steps", "2", "-png", path))
	require.FileExists(t, path)
	demotest.Refuses(t, "10 points cannot make 64 groups", "-n", "10")
}
