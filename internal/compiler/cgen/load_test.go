package cgen_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/compiler"
	"github.com/troika/troika/internal/compiler/cgen"
	"github.com/troika/troika/internal/compiler/ir"
)

func init() {
	cgen.EverydayKernels, cgen.ImageKernels = kernelsIn("testdata/kernels"), kernelsIn("testdata/images")
}

func kernelsIn(dir string) func(*testing.T) []*ir.Kernel {
	load := sync.OnceValues(func() ([]*compiler.Package, error) { return compiler.Translate(dir) })
	return func(t *testing.T) (ks []*ir.Kernel) {
		pkgs, err := load()
		require.NoError(t, err)
		for _, k := range pkgs[0].Kernels {
			ks = append(ks, k.Kernel.Kernel)
		}
		return ks
	}
}
