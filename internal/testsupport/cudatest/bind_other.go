//go:build !linux || !amd64 || troika_nogpu

package cudatest

import (
	"errors"
	"testing"
)

func needLoader(t testing.TB) {
	t.Skip("CUDA is tested with no GPU only on linux/amd64, and without the tag troika_nogpu")
}

func (s *StandIn) bind(string) error { return errors.ErrUnsupported }
