package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demotest"
)

func TestMain(m *testing.M) { demotest.Main(m, main) }

func Example() {
	demotest.Show("-n 64 -steps 100")
	// Output:
	// error 2.6e-07, total probability 1.000000000
	// 100 steps of 4096 cells
	// checksum 8fcc6bcc9bbcfa9a
	// picture 64 × 64
}

func TestSideIsAPowerOfTwo(t *testing.T) { demotest.Refuses(t, "not a power of two", "-n", "48") }

func TestResumes(t *testing.T) {
	const checksum = `checksum (\w+)`
	dir, want := t.TempDir(), demotest.Field(t, demotest.Run(t, "-n", "32", "-steps", "20"), checksum)
	demotest.Run(t, "-n", "32", "-steps", "7", "-checkpoint", dir)
	require.Equal(t, want, demotest.Field(t, demotest.Run(t, "-n", "32", "-steps", "20", "-checkpoint", dir), checksum))
}
