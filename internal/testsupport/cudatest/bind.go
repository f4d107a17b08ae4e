//go:build linux && amd64 && !troika_nogpu

package cudatest

import (
	"testing"

	"github.com/ebitengine/purego"
)

func needLoader(testing.TB) {}

func (s *StandIn) bind(path string) error {
	lib, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return err
	}
	purego.RegisterLibFunc(&s.get, lib, "standin_get")
	purego.RegisterLibFunc(&s.set, lib, "standin_set")
	purego.RegisterLibFunc(&s.lose, lib, "standin_lose")
	purego.RegisterLibFunc(&s.violations, lib, "standin_take_violations")
	purego.RegisterLibFunc(&s.trace, lib, "standin_take_trace")
	return nil
}
