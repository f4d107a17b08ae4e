package cudatest_test

import (
	"errors"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const source = `
#define KERNEL extern "C" __global__ void
KERNEL __launch_bounds__((4 * 16), 2) fill(char *a) { a[threadIdx.x] = 1; }
KERNEL crash(char *a) { __syncthreads(); __trap(); }
KERNEL racy(char *a) {
  __shared__ char s[2];
  s[threadIdx.x] = 1;
  a[threadIdx.x] = s[1 - threadIdx.x];
}
KERNEL axpy(double *d, float *f) { d[0] = d[1] * d[2] + d[3]; f[0] = f[1] * f[2] + f[3] / f[4]; }
`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type bench struct {
	*cudatest.StandIn
	program device.Program
	buffer  device.Buffer
	queues  [2]device.Queue
}

func setUp(t *testing.T) bench {
	s := cudatest.Use(t)
	dev := s.Open(0)
	b := bench{s, must(dev.Compile(source)), must(dev.Alloc(2)), [2]device.Queue{must(dev.NewQueue()), must(dev.NewQueue())}}
	t.Cleanup(func() {
		require.NoError(t, errors.Join(b.queues[0].Close(), b.queues[1].Close(), b.buffer.Free(), b.program.Free()))
	})
	return b
}

func (b bench) launch(name string, threads int) error {
	return b.queues[0].Launch(&device.Launch{
		Function: must(b.program.Function(name)), Grid: [3]int{1, 1, 1}, Block: [3]int{threads, 1, 1},
		Args: []device.Arg{{Buffer: b.buffer}},
	})
}

func (b bench) read(t *testing.T, queue int) []byte {
	data := make([]byte, 2)
	require.NoError(t, b.queues[queue].Download(unsafe.Pointer(&data[0]), b.buffer, device.Rect{Width: 2, Rows: 1}))
	require.NoError(t, b.queues[queue].Wait())
	return data
}

func TestAMissingWaitShows(t *testing.T) {
	b := setUp(t)
	require.NoError(t, b.launch("fill", 2))
	require.Equal(t, []byte{0xA5, 0xA5}, b.read(t, 1))
	require.Equal(t, []byte{1, 1}, b.read(t, 0))
}

func TestAMissingBarrierShows(t *testing.T) {
	b := setUp(t)
	require.NoError(t, b.launch("racy", 2))
	require.ElementsMatch(t, []byte{0xA5, 1}, b.read(t, 0))
}

func TestLaunchBounds(t *testing.T) {
	require.Equal(t, 64, must(setUp(t).program.Function("fill")).MaxBlock())
}

func TestKernelFaultsAreSticky(t *testing.T) {
	for name, violation := range map[string]string{"crash": "", "fill": "kernel: it wrote outside a buffer\n"} {
		t.Run(name, func(t *testing.T) {
			b := setUp(t)
			require.NoError(t, b.launch(name, 3))
			require.ErrorIs(t, b.queues[0].Wait(), device.ErrLost)
			require.Equal(t, violation, b.Violations())
		})
	}
}

func TestRealNVRTCRoundsEveryOperation(t *testing.T) {
	ptx := cudatest.PTX(t, source)
	for _, want := range []string{".target sm_90", "mul.rn.f64", "add.rn.f64", "mul.rn.f32", "div.rn.f32"} {
		require.Contains(t, ptx, want)
	}
	require.NotRegexp(t, `\b(fma|mad)\.|\.ftz`, ptx)
}
