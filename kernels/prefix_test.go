package kernels_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cuda"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/miscompile"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
	"github.com/troika/troika/kernels"
	"github.com/troika/troika/kernels/internal/scangpu"
)

func TestScanOnOneAccelerator(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles for each device")
	}
	accel.EachFound(t, func(t *testing.T, found device.Found) {
		rt := openForSorting(t, found.Info.ID())
		checkScan[float32](t, rt)
		assert.Positive(t, rt.Report().Devices[1].Uploaded)
	})
}

func accelerator(t *testing.T, rt *hybrid.Runtime) *direct.Device {
	require.NoError(t, rt.WaitDevices(t.Context()))
	sites := (*direct.Runtime)(rt).Sites().Devices
	return sites[len(sites)-1]
}

// moveToDevice leaves an array's only copy on a runtime's accelerator.
func moveToDevice[T any](t *testing.T, rt *hybrid.Runtime, a *hybrid.Array[T]) {
	inner, on := (*direct.Runtime)(rt), accelerator(t, rt)
	held, release, err := inner.Hold(t.Context(), 1, (*direct.Handle)(a))
	require.NoError(t, err)
	defer release()
	require.NoError(t, inner.Use(t.Context(), on, func(turn *direct.Turn) error {
		_, err := turn.Place(held[0], true)
		held[0].Wrote(on)
		return err
	}))
}

func TestScanStaysOnTheDevice(t *testing.T) {
	standIn, rt := cudatest.Use(t), openForSorting(t, "cuda")
	input := normals[float64](1, 50_001)
	src, dst := arrayOf(t, rt, input), arrayOf(t, rt, input)
	require.NoError(t, kernels.Scan(t.Context(), rt, dst, src))
	standIn.Set(cudatest.Tracing, 1)
	defer standIn.Set(cudatest.Tracing, 0)
	require.NoError(t, kernels.Scan(t.Context(), rt, dst, dst))
	var launches [][2]int
	for _, e := range standIn.Trace() {
		assert.NotContains(t, []cudatest.EventKind{cudatest.Upload, cudatest.Download}, e.Kind)
		if e.Kind == cudatest.Launch {
			launches = append(launches, [2]int{e.Blocks, e.Threads})
		}
	}
	assert.Equal(t, [][2]int{{13, 256}}, launches)
	require.Equal(t, scanned(scanned(input)), contents(t, dst))

	standIn.Lose(0)
	require.ErrorIs(t, kernels.Scan(t.Context(), rt, dst, src), device.ErrLost)
	require.Equal(t, input, contents(t, src))
}

// Under OpenCL an array of two portions takes four launches, of which the last two write.
func TestScanOutlivesAFailedLaunch(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles for OpenCL")
	}
	found, countdown := accel.OpenCL(t)[0], 0
	open := func(devices string) *hybrid.Runtime {
		rt, err := hybrid.Open(hybrid.WithDevices(devices), engine.WithDriver(device.OpenCL, func() ([]device.Found, error) {
			return []device.Found{{Info: found.Info, Open: func() (device.Device, error) {
				d, err := found.Open()
				return faultyDevice{d, &countdown}, err
			}}}, nil
		}))
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, rt.Close()) })
		_, _, err = scangpu.Compile[float32](t.Context(), (*direct.Runtime)(rt), accelerator(t, rt), true)
		require.NoError(t, err)
		return rt
	}
	input := make([]float32, 8_012_345)
	for i := range input {
		input[i] = float32(i%1013) / 7
	}
	want := scanned(input)
	scan := func(rt *hybrid.Runtime, inPlace bool) (*hybrid.Array[float32], error) {
		src := arrayOf(t, rt, input)
		dst := src
		if !inPlace {
			dst = arrayOf(t, rt, input)
			defer src.Close()
		}
		moveToDevice(t, rt, src)
		countdown = 4
		defer func() { assert.Zero(t, countdown, "the last launch should have failed") }()
		return dst, kernels.Scan(t.Context(), rt, dst, src)
	}

	either := open("cpu," + found.Info.ID())
	for _, inPlace := range []bool{true, false} {
		dst, err := scan(either, inPlace)
		require.NoError(t, err)
		require.True(t, slices.Equal(want, contents(t, dst)), "in place: %v", inPlace)
	}

	named := open(found.Info.ID())
	dst, err := scan(named, true)
	require.ErrorIs(t, err, errLaunch)
	require.ErrorIs(t, err, hybrid.ErrDevice)
	require.ErrorIs(t, dst.Read(want), hybrid.ErrPoisoned, "half a scan should not pass for a result")
}

func TestALoopStandsInForAMiscompiledScan(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles several programs")
	}
	cudatest.Use(t)
	found, err := cuda.Find()
	require.NoError(t, err)
	compiler := &miscompile.Compiler{Old: "from[-1] = carry)", New: "from[-1] = carry + carry * 1e-6f)"}
	rt, err := hybrid.Open(hybrid.WithDevices("cuda"), compiler.On(found[0]))
	require.NoError(t, err)
	defer rt.Close()
	input := normals[float32](1, 20_000)
	array := arrayOf(t, rt, input)
	require.NoError(t, kernels.Scan(t.Context(), rt, array, array))
	require.Equal(t, scanned(input), contents(t, array))
	assert.Contains(t, rt.Report().Devices[1].Miscompiled, "in a sample scan, element 8000")
}
