package programs

import (
	"testing"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/harness/harnesstest"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

// The twins are written apart from the kernels, so this checks both.
func TestPeersAgree(t *testing.T) {
	small := []harness.Case{
		rig.OnCPU("matmul", func(b *harness.B, rt *hybrid.Runtime) error { return matMul(b, rt, 70) }),
	}
	for _, p := range programs {
		small = append(small, rig.OnCPU(p.name, func(b *harness.B, rt *hybrid.Runtime) error {
			n := map[bool]int{false: 17, true: 211}[p.arithmetic]
			return p.compare(b, rt, twin(p.name), size{n, 5}, 0)
		}))
	}
	harnesstest.Run(t, Suite.Name, small...)
}
