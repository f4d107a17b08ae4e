//go:build !linux

package tasks

import (
	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/hybrid"
)

func cholesky(*harness.B, *hybrid.Runtime) error {
	return harness.NotMeasured("the tile kernels are built only on Linux")
}
