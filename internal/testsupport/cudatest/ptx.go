package cudatest

import (
	"math"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device/cuda/nvrtc"
	"github.com/troika/troika/internal/testsupport/testenv"
)

const hopper = 90

var realNVRTC = sync.OnceValues(func() (*nvrtc.Compiler, error) { return nvrtc.Find(math.MaxInt, hopper) })

// Compile builds source for sm_90 with the real NVRTC and the driver's options.
// The test fails if it does not compile.
func Compile(t testing.TB, source string) nvrtc.Output {
	t.Helper()
	needLoader(t)
	compiler, err := realNVRTC()
	if err != nil {
		testenv.Missing(t, err.Error())
	}
	out, err := compiler.Compile(source, hopper)
	require.NoError(t, err)
	require.NotEmpty(t, out.Cubin)
	return out
}

// PTX returns the PTX of [Compile].
func PTX(t testing.TB, source string) string {
	t.Helper()
	return Compile(t, source).PTX
}
