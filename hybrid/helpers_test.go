package hybrid_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/testsupport/simdev"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// open returns a runtime on the listed devices. Simulated ones must hold
// nothing once it is closed.
func open(t testing.TB, devices string, sims ...*simdev.Device) *hybrid.Runtime {
	t.Helper()
	opts := []hybrid.Option{hybrid.WithDevices(devices)}
	if len(sims) > 0 {
		none := func() ([]device.Found, error) { return nil, nil }
		opts = append(opts, simdev.With(sims...),
			engine.WithDriver(device.CUDA, none), engine.WithDriver(device.OpenCL, none))
	}
	rt, err := openRuntime(opts...)
	switch {
	case err != nil && strings.Contains(devices, "cuda"):
		t.Skip(err)
	case err != nil && strings.Contains(devices, "opencl"):
		testenv.Missing(t, err.Error())
	}
	require.NoError(t, err)
	t.Cleanup(func() {
		devices := rt.Report().Devices
		require.NoError(t, rt.Close())
		for _, d := range devices {
			require.Empty(t, d.Miscompiled, "fused steps that fail their check cost only time, so nothing else shows this")
		}
		for _, d := range sims {
			require.Zero(t, d.Held())
		}
	})
	return rt
}

// everywhere runs a test on each back end, alone and beside the CPU.
func everywhere(t *testing.T, test func(t *testing.T, rt *hybrid.Runtime)) {
	for _, devices := range []string{"cpu", "sim:0", "cpu=1,sim=2", "opencl:0", "cpu=0.3,opencl:0=0.7", "cuda:0", "cpu=1,cuda=3"} {
		t.Run(devices, func(t *testing.T) {
			var sims []*simdev.Device
			if strings.Contains(devices, "sim") {
				sims = []*simdev.Device{{}, {}}
			}
			test(t, open(t, devices, sims...))
		})
	}
}

func from[T any](t testing.TB, rt *hybrid.Runtime, data []T, shape ...int) *hybrid.Array[T] {
	t.Helper()
	a, err := hybrid.FromSlice(rt, data, shape...)
	require.NoError(t, err)
	return a
}

func zeros[T any](t testing.TB, rt *hybrid.Runtime, shape ...int) *hybrid.Array[T] {
	t.Helper()
	a, err := hybrid.NewArray[T](rt, shape...)
	require.NoError(t, err)
	return a
}

func wrap[T any](t testing.TB, rt *hybrid.Runtime, data []T, shape ...int) *hybrid.Array[T] {
	t.Helper()
	a, err := hybrid.Wrap(rt, data, shape...)
	require.NoError(t, err)
	return a
}

func read[T any](t testing.TB, a *hybrid.Array[T]) []T {
	t.Helper()
	data := make([]T, a.Len())
	require.NoError(t, a.Read(data))
	return data
}

func noise[T float32 | float64](seed uint64, n int) []T {
	r, data := rand.New(rand.NewPCG(seed, 1)), make([]T, n)
	for i := range data {
		data[i] = T(r.Float64() - 0.5)
	}
	return data
}

func rowsOf[T any](data []T, width int) [][]T { return slices.Collect(slices.Chunk(data, width)) }

// same is require.Equal with a short message for long slices.
func same[T comparable](t testing.TB, want, got []T, what ...any) {
	t.Helper()
	require.Len(t, got, len(want), what...)
	for i := range want {
		if want[i] != got[i] {
			t.Fatalf("element %d of %d is %v, want %v %v", i, len(want), got[i], want[i], what)
		}
	}
}

// differ describes the first difference in bits, NaN payloads aside.
func differ(what string, want, got []float64) error {
	for i, w := range want {
		if math.Float64bits(w) != math.Float64bits(got[i]) && (!math.IsNaN(w) || !math.IsNaN(got[i])) {
			return fmt.Errorf("element %d of %s is %v, want %v", i, what, got[i], w)
		}
	}
	return nil
}

// stepsOf returns how many of n steps a Repeat says that it ran.
func stepsOf(err error, n int) int {
	if stopped := (*hybrid.StepError)(nil); errors.As(err, &stopped) {
		return stopped.Steps
	} else if err != nil {
		return 0
	}
	return n
}

func countOnes(data []uint8) int { return bytes.Count(data, []byte{1}) }

// workers counts the goroutines of every pool.
func workers() int {
	stacks := make([]byte, 1<<20)
	return bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte("pool.(*worker).serve("))
}

// shrink makes small arrays take the paths of large ones, in the runtimes that a test opens.
func shrink(t *testing.T) { t.Setenv("TROIKA_TEST_SHRINK", "loops") }

// shrinkRanks is shrink for the paths between ranks too.
func shrinkRanks(t *testing.T) { t.Setenv("TROIKA_TEST_SHRINK", "ranks") }

// openRuntime is hybrid.Open with as many threads as GOMAXPROCS allows, whatever the machine has.
func openRuntime(opts ...hybrid.Option) (*hybrid.Runtime, error) {
	sizes := execute.DefaultThresholds()
	switch os.Getenv("TROIKA_TEST_SHRINK") {
	case "ranks":
		sizes.MessageBytes, sizes.RankPoints = 4<<10, 0
		fallthrough
	case "loops":
		sizes.CoreCache, sizes.InteriorPoints, sizes.DeviceSeconds, sizes.TuningSeconds = 64, 1, 0, 0
		sizes.PartSeconds, sizes.SharedCache = 1e-9, 1<<10
	}
	return hybrid.Open(append(opts, engine.WithThresholds(sizes), engine.WithProcessors(0))...)
}
