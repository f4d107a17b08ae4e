package cuda

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device/cuda/nvrtc"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestParamSizesOfRealPTX(t *testing.T) {
	compiler, err := nvrtc.Find(13, 90)
	if err != nil {
		testenv.Missing(t, err.Error())
	}
	out, err := compiler.Compile(`
		struct wide { double x[3]; };
		__device__ __noinline__ float helper(float x) { return x * x; }
		extern "C" __global__ void none() {}
		extern "C" __global__ void __launch_bounds__(64) all(bool a, short b, float c, wide d, float *__restrict__ e, double f) {
			*e = a + b + helper(c) + d.x[2] + f;
		}`, 90)
	require.NoError(t, err)
	require.Equal(t, map[string][]int{"none": {}, "all": {1, 2, 4, 24, 8, 8}}, paramSizes(out.PTX))
}
