package kernels

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/cudatest"
)

func TestMatMulCompilesForCUDA(t *testing.T) {
	const shape = "#define BLOCK_X 16\n#define BLOCK_Y 16\n#define ITEMS_X 4\n#define ITEMS_Y 4\n"
	for instruction, source := range map[string]string{"fma.rn.f32": matMulFor("float", "fmaf"), "fma.rn.f64": matMulFor("double", "fma")} {
		ptx := cudatest.PTX(t, shape+source)
		require.Contains(t, ptx, instruction)
		require.NotContains(t, ptx, ".local", "the sums should stay in registers")
	}
}
