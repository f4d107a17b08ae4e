package kernels_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cuda"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/miscompile"
	"github.com/troika/troika/internal/testsupport/sortdata"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
	"github.com/troika/troika/kernels"
)

func TestSortAndSearchOnAccelerators(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles many kernels")
	}
	accel.EachFound(t, func(t *testing.T, found device.Found) {
		rt := openForSorting(t, found.Info.ID())
		checkSorts[float32](t, rt, sortdata.Sentinels, 0, 1, 2, 2049, 12000)
		checkSorts[uint32](t, rt, sortdata.Few, 20001)
		checkSorts[int32](t, rt, sortdata.Equal, 5000)
		for _, n := range []int{0, 1, 16, 17, 5000} {
			checkSearches[float32](t, rt, sortdata.Sentinels, n, 300)
		}
		if !found.Info.HostCPU { // PoCL takes seconds over each program
			checkSorts[float64](t, rt, sortdata.Sentinels, 7000)
			checkSearches[int64](t, rt, sortdata.Powers, 4097, 300)
			checkPairs[float32, int](t, rt, 5000, true)
			checkPairs[uint64, uint32](t, rt, 2500, false)
		}
		assert.Positive(t, rt.Report().Devices[1].Uploaded)
	})
}

func TestSortUnderOclgrind(t *testing.T) {
	accel.Oclgrind(t, func(found device.Found) {
		rt := openForSorting(t, found.Info.ID())
		checkPairs[float32, int](t, rt, 2100, false)
		for v, n := range map[kernels.SortVariant]int{kernels.QuickSort: 2100, kernels.ShellSort: 70} {
			keys := sortdata.Keys[float64](sortdata.Sentinels, n, 1)
			want := sortedKeys(keys)
			require.NoError(t, kernels.Sort(t.Context(), rt, keys, v))
			requireSameKeys(t, want, keys, v)
		}
		checkSearches[float64](t, rt, sortdata.Sentinels, 100, 10)
	})
}

// faultyQueue fails one launch, harmlessly.
type faultyQueue struct {
	device.Queue
	countdown *int
}

var errLaunch = errors.New("the launch was refused")

func (q faultyQueue) Launch(l *device.Launch) error {
	if *q.countdown--; *q.countdown == 0 {
		return errLaunch
	}
	return q.Queue.Launch(l)
}

type faultyDevice struct {
	device.Device
	countdown *int
}

func (d faultyDevice) NewQueue() (device.Queue, error) {
	q, err := d.Device.NewQueue()
	return faultyQueue{q, d.countdown}, err
}

func TestSortOnTheStandIn(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles many kernels")
	}
	standIn, ctx := cudatest.Use(t), t.Context()
	keys := sortdata.Keys[float32](sortdata.Sentinels, 6000, 1)
	want := sortedKeys(keys)
	gpu := func(rt *hybrid.Runtime) hybrid.DeviceReport { return rt.Report().Devices[1] }

	// A later runtime finds the verdicts, so the counts below are of the work alone.
	first := openForSorting(t, "cuda")
	for _, v := range sortVariants[1:] {
		require.NoError(t, kernels.Sort(ctx, first, slices.Clone(keys), v))
	}
	require.NoError(t, kernels.Search(ctx, first, want, keys, make([]int, len(keys)), kernels.BinarySearch))
	require.NoError(t, first.Close())

	t.Run("a miscompiled search is not used", func(t *testing.T) {
		found, err := cuda.Find()
		require.NoError(t, err)
		compiler := &miscompile.Compiler{Old: "if (RANK(key) < sought) passed", New: "if (RANK(key) <= sought) passed"}
		rt, err := hybrid.Open(hybrid.WithDevices("cuda"), compiler.On(found[0]))
		require.NoError(t, err)
		defer rt.Close()
		at := make([]int, len(keys))
		require.ErrorIs(t, kernels.Search(ctx, rt, want, keys, at, kernels.BinarySearch), hybrid.ErrDevice)
		assert.Zero(t, slices.Max(at))
		assert.Contains(t, gpu(rt).Miscompiled, "in a sample search (binary), position")
	})

	t.Run("arrays stay on the device", func(t *testing.T) {
		rt := openForSorting(t, "cuda")
		array, at := arrayOf(t, rt, keys), arrayOf(t, rt, make([]int, len(keys)))
		require.NoError(t, kernels.SortArray(ctx, rt, array, kernels.RadixSort))
		require.NoError(t, kernels.SortArray(ctx, rt, array, kernels.ShellSort))
		require.NoError(t, kernels.SearchArray(ctx, rt, array, array, at, kernels.BinarySearch))
		assert.EqualValues(t, 4*len(keys), gpu(rt).Uploaded)
		assert.Zero(t, gpu(rt).Downloaded)
		requireSameKeys(t, want, contents(t, array))
		require.NoError(t, errors.Join(array.Close(), at.Close()))
		assert.Eventually(t, func() bool { return gpu(rt).Held == 0 }, 10*time.Second, 10*time.Millisecond)
	})

	t.Run("a wrapped slice comes back", func(t *testing.T) {
		rt, got := openForSorting(t, "cuda"), slices.Clone(keys)
		array, err := hybrid.Wrap(rt, got)
		require.NoError(t, err)
		require.NoError(t, kernels.SortArray(ctx, rt, array))
		requireSameKeys(t, want, got)
	})

	t.Run("pinned shares", func(t *testing.T) {
		rt, got := openForSorting(t, "cpu=0.3,cuda=0.7"), slices.Clone(keys)
		require.NoError(t, kernels.Sort(ctx, rt, got, kernels.RadixSort))
		requireSameKeys(t, want, got)
		assert.InDelta(t, 0.7, float64(gpu(rt).Uploaded)/float64(4*len(keys)), 0.1)
		checkSorts[float32](t, rt, sortdata.Equal, 2, 3)
		checkSearches[float32](t, rt, sortdata.Sentinels, 1000, 100)
	})

	t.Run("a failed launch leaves a permutation", func(t *testing.T) {
		var countdown int
		rt, err := hybrid.Open(hybrid.WithDevices("cuda"), engine.WithDriver(device.CUDA, func() ([]device.Found, error) {
			found, err := cuda.Find()
			for i, f := range found {
				found[i].Open = func() (device.Device, error) {
					d, err := f.Open()
					return faultyDevice{d, &countdown}, err
				}
			}
			return found, err
		}))
		require.NoError(t, err)
		defer rt.Close()
		array, got := arrayOf(t, rt, keys), slices.Clone(keys)
		require.NoError(t, kernels.SortArray(ctx, rt, array, kernels.ShellSort)) // the only copy is now there
		for _, v := range sortVariants[1:] {
			for launch := 1; launch <= 5; launch++ {
				countdown = launch
				err := kernels.SortArray(ctx, rt, array, v)
				require.ErrorIs(t, err, errLaunch, "%s, launch %d", v, launch)
				require.ErrorIs(t, err, hybrid.ErrDevice)
				require.NoError(t, kernels.SortArray(ctx, rt, array, kernels.ShellSort))
			}
			requireSameKeys(t, want, contents(t, array), v)
			countdown = 2
			require.ErrorIs(t, kernels.Sort(ctx, rt, got, v), errLaunch)
			requireSameKeys(t, keys, got, v)
		}
	})

	t.Run("too little memory", func(t *testing.T) {
		defer standIn.Set(cudatest.Memory, standIn.Get(cudatest.Memory))
		standIn.Set(cudatest.Memory, 1<<15)
		got := slices.Clone(keys)
		err := kernels.Sort(ctx, openForSorting(t, "cuda"), got, kernels.RadixSort)
		require.ErrorIs(t, err, device.ErrNoMemory)
		requireSameKeys(t, keys, got)

		// With a choice, the work moves to the device that has room, or to the CPU.
		rt := openForSorting(t, "cpu,cuda")
		large := sortdata.Keys[float32](sortdata.Random, 1<<15, 1)
		for range 300 {
			got = append(got[:0], large...)
			require.NoError(t, kernels.Sort(ctx, rt, got))
		}
		requireSameKeys(t, sortedKeys(large), got)
	})

	t.Run("a lost device", func(t *testing.T) {
		rt := openForSorting(t, "cuda")
		there, here := arrayOf(t, rt, keys), arrayOf(t, rt, keys)
		require.NoError(t, kernels.SortArray(ctx, rt, there, kernels.ShellSort))
		standIn.Lose(0)
		require.ErrorIs(t, kernels.SortArray(ctx, rt, here, kernels.ShellSort), device.ErrLost)
		requireSameKeys(t, keys, contents(t, here))
		require.ErrorIs(t, there.Read(make([]float32, len(keys))), hybrid.ErrPoisoned)
	})
}
