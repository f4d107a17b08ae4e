package hybrid_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/cudatest"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// twoCUDADevices opens a runtime on the stand-in, which fails the test if a rule
// of the driver is broken or anything leaks.
func twoCUDADevices(t *testing.T, devices string) (*hybrid.Runtime, *cudatest.StandIn) {
	if testing.Short() {
		t.Skip("compiles kernels")
	}
	shrink(t)
	standIn := cudatest.Use(t).Set(cudatest.Devices, 2)
	rt, err := openRuntime(hybrid.WithDevices(devices))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, rt.Close()) })
	return rt, standIn
}

func TestRandomChainsOnTwoCUDADevices(t *testing.T) {
	t.Setenv("TROIKA_TUNE", "off") // each block shape is another compile
	rt, _ := twoCUDADevices(t, "cpu=1,cuda:0=2,cuda:1=2")
	for seed := range 2 {
		newWorld(t, rt, rand.New(rand.NewPCG(uint64(seed), 16))).check(rt, fmt.Sprint("seed ", seed))
	}
	for _, d := range rt.Report().Loop("random").Devices {
		require.Positive(t, d.Rows, d.ID)
	}
}

// The balancer moves rows, and the tuners change the launches, while fused
// forms are compiled in the background.
func TestCUDADevicesTuneAndFuseWithoutChangingBits(t *testing.T) {
	const ny, nx, steps = 200, 70, 16
	t.Setenv("TROIKA_PARAMS", "fused_steps=3,exchange_steps=8,block_x=0,block_y=0,fused_tile=0") // leaves few forms to compile
	rt, standIn := twoCUDADevices(t, "cuda:0,cuda:1")
	u, next := noise[float64](1, ny*nx), noise[float64](2, ny*nx)
	a, b := from(t, rt, u, ny, nx), from(t, rt, next, ny, nx)
	loop := hybrid.NewFor(rt, "heat")
	for run, fused := 0, 0; fused < 5; run++ {
		require.Less(t, run, 5000, "no steps were fused")
		before := standIn.Get(cudatest.Launches)
		require.NoError(t, loop.Repeat(t.Context(), steps, k.HeatOver(hybrid.Range2(1, ny-1, 1, nx-1), b, a, 0.2), hybrid.Swap(a, b)))
		if standIn.Get(cudatest.Launches)-before < steps {
			fused++
		}
		for range steps {
			from, to := rowsOf(u, nx), rowsOf(next, nx)
			for i := range (ny - 2) * (nx - 2) {
				k.Heat(1+i/(nx-2), 1+i%(nx-2), to, from, 0.2)
			}
			u, next = next, u
		}
		same(t, u, read(t, a), "run", run)
	}
	same(t, next, read(t, b))
}
