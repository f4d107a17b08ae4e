package main

import (
	"testing"

	"github.com/troika/troika/examples/internal/demotest"
)

func TestMain(m *testing.M) { demotest.Main(m, main) }

func Example() {
	demotest.Show("-n 3 -steps 2")
	// Output:
	// 2 steps of 108 cells
	// checksum 4304e8f0c4c8a419
	// picture 512 × 512
}
