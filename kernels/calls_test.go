package kernels_test

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cuda"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/comm"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/miscompile"
	"github.com/troika/troika/internal/testsupport/simdev"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
	"github.com/troika/troika/kernels"
)

// mixedChain returns a chain with a generated kernel and each routine, and the check of some steps of it.
func mixedChain(t *testing.T, rt *hybrid.Runtime) (calls []hybrid.Call, check func(steps int)) {
	const n, groups = 9000, 300
	keys, noise, keep := randomGroups(n, groups), normals[float32](1, n), make([]bool, n)
	for i := range keep {
		keep[i] = i%3 == 0
	}
	ints := func(n int) *hybrid.Array[int32] { return arrayOf(t, rt, make([]int32, n)) }
	x, y, kept := arrayOf(t, rt, noise), arrayOf(t, rt, noise), arrayOf(t, rt, make([]float32, n/3))
	order, starts, sums, at := ints(n), ints(groups+1), ints(groups+1), arrayOf(t, rt, make([]int, n))
	count := new(int)
	calls = []hybrid.Call{
		kernels.Axpy(1, x, y),
		kernels.Filter(kept, y, arrayOf(t, rt, keep), count),
		kernels.SortCall(kept, kernels.RadixSort),
		kernels.SearchCall(kept, y, at, kernels.BinarySearch),
		kernels.GroupBy(order, starts, arrayOf(t, rt, keys)),
		kernels.ScanCall(sums, starts),
	}
	return calls, func(steps int) {
		wantY, wantAt := slices.Clone(noise), make([]int, n)
		var wantKept []float32
		for i := range wantY {
			for range steps {
				wantY[i] += noise[i]
			}
			if keep[i] {
				wantKept = append(wantKept, wantY[i])
			}
		}
		slices.Sort(wantKept)
		for i, v := range wantY {
			wantAt[i], _ = slices.BinarySearch(wantKept, v)
		}
		wantOrder, wantStarts := grouped(keys, groups)
		assert.Equal(t, n/3, *count)
		assert.True(t, slices.Equal(wantKept, contents(t, kept)), "kept")
		assert.True(t, slices.Equal(wantAt, contents(t, at)), "at")
		assert.True(t, slices.Equal(wantOrder, contents(t, order)), "order")
		assert.True(t, slices.Equal(scanned(wantStarts), contents(t, sums)), "sums")
	}
}

func checkChain(t *testing.T, rt *hybrid.Runtime) {
	calls, check := mixedChain(t, rt)
	assert.NoError(t, hybrid.NewFor(rt, "mixed").Repeat(t.Context(), 2, calls...))
	check(2)
}

func TestRoutinesInAChain(t *testing.T) {
	t.Run("cpu", func(t *testing.T) { checkChain(t, openForSorting(t, "cpu")) })
	t.Run("tasks", func(t *testing.T) {
		rt := openForSorting(t, "cpu")
		calls, check := mixedChain(t, rt)
		tasks := hybrid.NewTask(rt, "mixed")
		for _, call := range calls {
			require.NoError(t, tasks.Submit(t.Context(), call))
		}
		require.NoError(t, tasks.Submit(t.Context(), calls...))
		require.NoError(t, tasks.Wait(t.Context()))
		check(2)
	})
	t.Run("split", func(t *testing.T) {
		if testing.Short() {
			t.Skip("it compiles several programs")
		}
		cudatest.Use(t)
		t.Setenv("TROIKA_TUNE", "off")
		checkChain(t, openForSorting(t, "cpu=0.4,cuda=0.6"))
	})
	t.Run("ranks", func(t *testing.T) {
		var ranks sync.WaitGroup
		for _, network := range comm.Loopback(3) {
			ranks.Go(func() {
				rt, err := hybrid.Open(hybrid.WithDevices("cpu"), engine.WithNetwork(network))
				require.NoError(t, err)
				defer rt.Close()
				checkChain(t, rt)
				checkGroupBy(t, rt, hybrid.Wrap, 100, 5)
				checkFilter(t, rt, hybrid.Wrap, 100, 0.5, number[int])
			})
		}
		ranks.Wait()
	})
}

// Both arrays have their last rows on the device, and the filter writes only the first of dst's.
func TestFilterOfSpreadArrays(t *testing.T) {
	rt, err := hybrid.Open(hybrid.WithDevices("cpu=0.6,sim=0.4"), simdev.With(&simdev.Device{}))
	require.NoError(t, err)
	defer rt.Close()
	const n, dropped = 50_000, 5000
	noise, keep := normals[float64](1, n), slices.Concat(make([]bool, dropped), slices.Repeat([]bool{true}, n-dropped))
	x, src, dst := arrayOf(t, rt, noise), arrayOf(t, rt, make([]float64, n)), arrayOf(t, rt, make([]float64, n))
	require.NoError(t, runCalls(t, rt, kernels.Axpy(1, x, src), kernels.Axpy(1, x, dst), kernels.Filter(dst, src, arrayOf(t, rt, keep), new(int))))
	assert.Positive(t, rt.Report().Devices[1].Downloaded)
	assert.True(t, slices.Equal(slices.Concat(noise[dropped:], noise[n-dropped:]), contents(t, dst)))
}

func TestAChainNeverLeavesTheDevice(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles several programs")
	}
	cudatest.Use(t)
	t.Setenv("TROIKA_TUNE", "off")
	rt := openForSorting(t, "cuda")
	calls, check := mixedChain(t, rt)
	require.NoError(t, runCalls(t, rt, calls...))
	before := rt.Report().Devices[1]
	require.NoError(t, runCalls(t, rt, calls...))
	after := rt.Report().Devices[1]
	assert.Equal(t, before.Uploaded, after.Uploaded)
	assert.EqualValues(t, 4+8, after.Downloaded-before.Downloaded, "only the count and the verdict on the keys should come back")
	check(2)
}

func TestFilterAndGroupByOnAccelerators(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles for each device")
	}
	accel.EachFound(t, func(t *testing.T, found device.Found) {
		rt := openForSorting(t, found.Info.ID())
		checkFilter(t, rt, hybrid.FromSlice, 5001, 0.5, number[float32])
		checkFilter(t, rt, hybrid.Wrap, 5001, 1, number[float32])
		checkFilter(t, rt, hybrid.FromSlice, 5001, 0, number[float32])
		checkFilter(t, rt, hybrid.FromSlice, 530_000, 0.1, number[float32]) // more tiles than a block has threads
		checkGroupBy(t, rt, hybrid.FromSlice, 5001, 256)
		checkGroupBy(t, rt, hybrid.Wrap, 5001, 70_000)
		checkGroupBy(t, rt, hybrid.FromSlice, 5001, 1)
		assert.Positive(t, rt.Report().Devices[1].Uploaded)
	})
}

func TestFilterAndGroupByUnderOclgrind(t *testing.T) {
	accel.Oclgrind(t, func(found device.Found) {
		rt := openForSorting(t, found.Info.ID())
		checkFilter(t, rt, hybrid.FromSlice, 2100, 0.5, triple)
		checkGroupBy(t, rt, hybrid.FromSlice, 3, 20)
	})
}

func TestAFailedLaunchChangesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles two programs")
	}
	cudatest.Use(t)
	found, err := cuda.Find()
	require.NoError(t, err)
	countdown := 0
	rt, err := hybrid.Open(hybrid.WithDevices("cuda"), engine.WithDriver(device.CUDA, func() ([]device.Found, error) {
		return []device.Found{{Info: found[0].Info, Open: func() (device.Device, error) {
			d, err := found[0].Open()
			return faultyDevice{d, &countdown}, err
		}}}, nil
	}))
	require.NoError(t, err)
	defer rt.Close()
	keys, out := arrayOf(t, rt, []int32{1, 0}), arrayOf(t, rt, []int32{0, 0})
	for _, call := range []hybrid.Call{
		kernels.Filter(out, keys, arrayOf(t, rt, []bool{true, true}), new(int)),
		kernels.GroupBy(out, arrayOf(t, rt, make([]int32, 3)), keys),
	} {
		require.NoError(t, runCalls(t, rt, call))
		require.Equal(t, []int32{1, 0}, contents(t, out))
		require.NoError(t, out.Write([]int32{7, 7}))
		countdown = 3
		err := runCalls(t, rt, call)
		require.ErrorIs(t, err, hybrid.ErrDevice)
		require.ErrorIs(t, err, errLaunch)
		require.Equal(t, []int32{7, 7}, contents(t, out))
	}
}

func TestAMiscompiledFilterIsNotUsed(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles a program")
	}
	cudatest.Use(t)
	found, err := cuda.Find()
	require.NoError(t, err)
	compiler := &miscompile.Compiler{Old: "= THREAD * ITEMS + i;", New: "= THREAD * ITEMS;"}
	rt, err := hybrid.Open(hybrid.WithDevices("cuda"), compiler.On(found[0]))
	require.NoError(t, err)
	defer rt.Close()
	src := make([]int16, 100)
	err = runCalls(t, rt, kernels.Filter(arrayOf(t, rt, src), arrayOf(t, rt, src), arrayOf(t, rt, make([]bool, len(src))), new(int)))
	require.ErrorIs(t, err, hybrid.ErrDevice)
	require.ErrorContains(t, err, "in a sample filter")
}

func TestPairsAndIndexCalls(t *testing.T) {
	rt := openForSorting(t, "cpu")
	index, err := kernels.NewIndex(t.Context(), rt, []float32{1, 2, 3})
	require.NoError(t, err)
	keys, values, at := arrayOf(t, rt, []float32{3, 0, 3, 1.5}), arrayOf(t, rt, []int32{1, 2, 3, 4}), arrayOf(t, rt, make([]int, 4))
	require.NoError(t, runCalls(t, rt, kernels.SortPairsCall(keys, values), index.SearchCall(keys, at), kernels.ScanCall(values, values)))
	assert.Equal(t, []int32{2, 6, 7, 10}, contents(t, values))
	assert.Equal(t, []int{0, 1, 2, 2}, contents(t, at))
}

func TestMistakesStopTheWholeChain(t *testing.T) {
	rt, other := openForSorting(t, "cpu"), openForSorting(t, "cpu")
	ints := func(shape ...int) *hybrid.Array[int32] {
		a, err := hybrid.NewArray[int32](rt, shape...)
		require.NoError(t, err)
		return a
	}
	slice := make([]int32, 3)
	front, e1 := hybrid.Wrap(rt, slice[:2])
	back, e2 := hybrid.Wrap(rt, slice[1:])
	two, closed, flags, at := ints(2), ints(2), arrayOf(t, rt, []bool{true, true}), arrayOf(t, rt, []int{0})
	require.NoError(t, errors.Join(e1, e2, closed.Close()))
	witness := arrayOf(t, rt, []float64{1})
	for _, c := range []struct {
		call hybrid.Call
		kind error
		says string
	}{
		{kernels.Filter(nil, two, flags, new(int)), hybrid.ErrInvalid, "dst is nil"},
		{kernels.Filter(ints(2), two, flags, nil), hybrid.ErrInvalid, "count is nil"},
		{kernels.Filter(two, ints(3), flags, new(int)), hybrid.ErrInvalid, "src has 3 elements and keep has 2"},
		{kernels.Filter(two, two, flags, new(int)), hybrid.ErrOverlap, "dst and src"},
		{kernels.Filter(two, closed, flags, new(int)), hybrid.ErrClosed, "closed"},
		{kernels.GroupBy(ints(1), ints(5), two), hybrid.ErrInvalid, "order has 1 elements and keys has 2"},
		{kernels.GroupBy(ints(2), ints(0), two), hybrid.ErrInvalid, "starts is empty"},
		{kernels.GroupBy(ints(2), ints(2, 2), two), hybrid.ErrInvalid, "starts has shape [2 2]"},
		{kernels.GroupBy(front, back, two), hybrid.ErrOverlap, "order and starts"},
		{kernels.GroupBy(ints(2), ints(2), arrayOf(t, other, []int32{0, 0})), hybrid.ErrInvalid, "another Runtime"},
		{kernels.ScanCall(two, ints(3)), hybrid.ErrInvalid, "lengths 2 and 3"},
		{kernels.ScanCall(front, back), hybrid.ErrOverlap, "dst and src"},
		{kernels.SortCall(two, "bubble"), hybrid.ErrInvalid, "bubble"},
		{kernels.SortPairsCall(two, two), hybrid.ErrOverlap, "keys and values"},
		{kernels.SearchCall(two, two, at), hybrid.ErrInvalid, "wanted has 2 elements and at has 1"},
		{new(kernels.Index[int32]).SearchCall(two, at), hybrid.ErrInvalid, "NewIndex"},
	} {
		err := runCalls(t, rt, kernels.Axpy(1, witness, witness), c.call)
		assert.ErrorIs(t, err, c.kind, c.says)
		assert.ErrorContains(t, err, c.says)
	}
	assert.Equal(t, []float64{1}, contents(t, witness))
}
