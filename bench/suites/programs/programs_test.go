package programs

import (
	"errors"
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
		rig.OnCPU("routines", func(b *harness.B, rt *hybrid.Runtime) error {
			return errors.Join(filter(b, rt, 1001), groupBy(b, rt, 1001, 7), scanInt32(b, rt, 1001), byteHistogram(b, rt, 1001),
				thinProduct(b, rt, 3, 5, 9), thinProduct(b, rt, 1, 50, 1))
		}),
	}
	for _, p := range programs {
		small = append(small, rig.OnCPU(p.name, func(b *harness.B, rt *hybrid.Runtime) error {
			n := map[bool]int{false: 17, true: 211}[p.arithmetic]
			if p.name == "atoms" { // it has 4n³
				n = 5
			}
			return p.compare(b, rt, twin(p.name), size{n, 5}, 0)
		}))
	}
	harnesstest.Run(t, Suite.Name, small...)
}
