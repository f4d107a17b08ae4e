package cgen_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/translate"
	"github.com/troika/troika/internal/translate/cgen"
	"github.com/troika/troika/internal/translate/ir"
)

func init() {
	load := sync.OnceValues(func() ([]*translate.Package, error) { return translate.Translate("testdata/kernels") })
	cgen.EverydayKernels = func(t *testing.T) (ks []*ir.Kernel) {
		pkgs, err := load()
		require.NoError(t, err)
		for _, k := range pkgs[0].Kernels {
			ks = append(ks, k.Kernel.Kernel)
		}
		return ks
	}
}
