package cgen

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/compiler/ir"
)

// Other tests compile many kernels together, where one may hide what is left out for another.
func TestAKernelAloneHasEveryMacroThatItUses(t *testing.T) {
	unexpanded := regexp.MustCompile(`\bTK_\w+_[iuf]\d+\b|\bTK_\w+\(`)
	for i, k := range []*ir.Kernel{randomKernel(1), randomKernel(2), randomKernel(4), randomStencil(3), everyday(t, "sparse")[0]} {
		dir := writePackage(t, []*ir.Kernel{k})
		for _, c := range []struct {
			toolchain
			unit string
		}{{toolchains[0], "-UTK_BYTES"}, {toolchains[0], "-DTK_BYTES=16"}, {toolchains[2], "-DTK_BYTES=16"}} {
			text, err := c.compile(t, dir, "-E", "-P", "-ftrack-macro-expansion=0", c.unit, "loops.c")
			require.NoError(t, err, "%.2000s", text)
			assert.Empty(t, unexpanded.FindString(text), "kernel %d, %s %s", i, c.cc, c.unit)
		}
	}
}
