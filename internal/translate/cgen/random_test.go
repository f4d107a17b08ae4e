package cgen

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/troika/troika/internal/translate/ir"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first random kernel")
	seeds     = flag.Uint64("seeds", 3, "how many random kernels each compiler gets")
	keep      = flag.String("keep", "", "a folder in which to leave the generated C")
)

func TestRandomKernelsMatchTheInterpreter(t *testing.T) {
	for n, c := range toolchains {
		t.Run(c.name, func(t *testing.T) {
			if testing.Short() && n > 0 {
				t.Skip("one compiler is enough for a short run")
			}
			var ks []*ir.Kernel
			for i := range *seeds {
				seed := *firstSeed + uint64(n)**seeds + i
				ks = append(ks, randomKernel(seed), randomStencil(seed))
			}
			m := startMachine(t, c, ks)
			const trials = 8
			faults := 0
			for i, k := range ks {
				for trial := range uint64(trials) {
					if m.check(t, i, randomInvocation(k, trial)) {
						faults++
					}
				}
			}
			assert.Less(t, faults, trials*len(ks)/2, "most trials should reach their results")
		})
	}
}
