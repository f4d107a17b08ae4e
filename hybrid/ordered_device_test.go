package hybrid_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/miscompile"
	"github.com/troika/troika/internal/testsupport/simdev"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// smallBlocks gives small boxes several blocks, and all of one size, since PoCL compiles for each.
func smallBlocks(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles kernels")
	}
	shrink(t)
	t.Setenv("TROIKA_TUNE", "off")
	t.Setenv("TROIKA_PARAMS", "block_x=64,block_y=0")
}

func TestOrderedCallsOnAccelerators(t *testing.T) {
	smallBlocks(t)
	accel.EachFound(t, func(t *testing.T, found device.Found) {
		ways := map[string]int{}
		for i, devices := range []string{found.Info.ID(), "cpu=1," + found.Info.ID() + "=2"} {
			rt := open(t, devices)
			for seed := i; seed < 120; seed += 2 {
				// PoCL takes seconds to compile each kernel, so it gets only that of three axes.
				if !found.Info.HostCPU || randomNest(rand.New(rand.NewPCG(uint64(seed), 41))).rank == 3 {
					ways[checkRandomOrdered(t, rt, seed)]++
				}
			}
			checkWavefrontsOfBlocks(t, rt)
			require.NoError(t, rt.Close())
		}
		want := []string{"independent", "lines", "wavefront"}
		if !found.Info.HostCPU {
			want = append(want, "steps", "one core")
		}
		for _, way := range want {
			assert.Positive(t, ways[way], way)
		}
	})
}

func TestOrderedCallsHaveNoRaces(t *testing.T) {
	smallBlocks(t)
	accel.Oclgrind(t, func(found device.Found) {
		rt := open(t, found.Info.ID())
		for way, seed := range map[string]int{"lines": 13, "wavefront": 7, "steps": 6} { // small boxes
			assert.Equal(t, way, checkRandomOrdered(t, rt, seed))
		}
		checkWavefrontsOfBlocks(t, rt)
	})
}

// checkWavefrontsOfBlocks runs wavefronts that have more rows than a block has threads.
func checkWavefrontsOfBlocks(t *testing.T, rt *hybrid.Runtime) {
	const nz, ny, nx = 70, 8, 4
	for _, d := range []k.Offsets{{Z0: -1, X0: 1, Y1: -1, X1: 1}, {Z0: 1, Y0: -2, X0: -1, X1: 1}} {
		n := nest{rank: 3, lo: [3]int{1, 2, 1}, hi: [3]int{nz - 1, ny, nx - 1}, reversed: [3]bool{d.Z0 > 0}, colour: -1}
		want := noise[float64](3, nz*ny*nx)
		u, planes := from(t, rt, want, nz, ny, nx), rowsOf(rowsOf(want, nx), ny)
		got, least := 0.0, math.Inf(1)
		n.each(func(i [3]int) { least = min(least, k.Recur3(i[0], i[1], i[2], planes, d)) })
		call := k.Recur3Over(boxOf(n, hybrid.Range3(1, nz-1, 2, ny, 1, nx-1)), u, d, &got)
		require.NoError(t, hybrid.NewFor(rt, "blocks").Run(t.Context(), call))
		same(t, want, read(t, u))
		assert.Equal(t, least, got)
		assert.Equal(t, "wavefront", rt.Report().Loop("blocks").Ordered[0].Way)
	}
}

// checkRecur2 runs a call on a square, and compares it with the plain loop.
func checkRecur2(t *testing.T, rt *hybrid.Runtime, n int, d k.Offsets) {
	want := noise[float64](1, (n+2)*(n+2))
	u, rows := from(t, rt, want, n+2, n+2), rowsOf(want, n+2)
	require.NoError(t, hybrid.NewFor(rt, "square").Run(t.Context(), k.Recur2Over(hybrid.Range2(1, n+1, 1, n+1), u, d, new(float64))))
	for i := range n * n {
		k.Recur2(1+i/n, 1+i%n, rows, d)
	}
	same(t, want, read(t, u))
}

var (
	alongRows   = k.Offsets{X0: -1, X1: 1}
	gaussSeidel = k.Offsets{Y0: -1, X1: -1}
)

func TestOrderedLaunchesOnCUDA(t *testing.T) {
	smallBlocks(t)
	rt, standIn := twoCUDADevices(t, "cuda:0")
	launches := func(f func()) int {
		f() // the program is checked
		before := standIn.Get(cudatest.Launches)
		f()
		return standIn.Get(cudatest.Launches) - before
	}
	loop := hybrid.NewFor(rt, "ordered")
	once := func(c hybrid.Call) { require.NoError(t, loop.Run(t.Context(), c)) }
	const toSum = 2
	assert.Equal(t, 1+toSum, launches(func() { checkRecur2(t, rt, 96, alongRows) }))
	assert.Equal(t, 4+toSum, launches(func() { checkRecur2(t, rt, 96, gaussSeidel) }), "for 191 diagonals")

	// One thread takes a long loop in several launches.
	const n = 40000
	want := noise[float64](1, n+1)
	u, most, wantMost := from(t, rt, want), 0, 0
	assert.Equal(t, 3+toSum, launches(func() {
		once(k.Recur1Over(hybrid.Range1(0, n).Reverse(0), u, u, 1, new(float64), &most))
		wantMost = 0
		for i := n - 1; i >= 0; i-- {
			_, scaled := k.Recur1(i, want, want, 1)
			wantMost = max(wantMost, scaled)
		}
	}))
	same(t, want, read(t, u))
	assert.Equal(t, wantMost, most)
}

func TestOrderedBinsAndFaultsOnAccelerators(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles kernels")
	}
	accel.EachFound(t, func(t *testing.T, found device.Found) {
		rt := open(t, found.Info.ID())
		slots, count, total := zeros[int](t, rt, 2, 3), zeros[int](t, rt, 2), zeros[int](t, rt, 1)
		claim := k.ClaimOver(hybrid.Range1(0, 5).Reverse(0), slots, count, from(t, rt, []int{1, 0, 1, 1, 0}), total)
		loop := hybrid.NewFor(rt, "claim")
		require.NoError(t, loop.Run(t.Context(), claim))
		assert.Equal(t, [][]int{{4, 1, 0, 3, 2, 0}, {2, 3}, {10}}, [][]int{read(t, slots), read(t, count), read(t, total)})

		err := loop.Run(t.Context(), claim)
		require.ErrorIs(t, err, hybrid.ErrFault)
		assert.Regexp(t, `kernel Claim: ordered.go:\d+`, err)
	})
}

func TestAMiscompiledOrderIsRefused(t *testing.T) {
	smallBlocks(t)
	upward := &miscompile.Compiler{Within: "tk_in_order", Old: "a.reverse >>", New: "0 >>"}
	rt := openWith(t, withCompiler(t, upward, "opencl:0"))
	u := from(t, rt, noise[float64](1, 1000), 10, 10, 10)
	call := k.Recur3Over(hybrid.Range3(0, 9, 0, 9, 0, 9).Reverse(0), u, k.Offsets{Z0: 1}, new(float64))
	require.ErrorContains(t, hybrid.NewFor(rt, "reversed").Run(t.Context(), call), notTheCPUsBits)
}

func TestADeviceThatIsNotNamedGetsNoSerialCall(t *testing.T) {
	shrink(t)
	rt := open(t, "", &simdev.Device{})
	require.NoError(t, rt.WaitDevices(t.Context()))
	const n = 1100
	u, tall := zeros[float64](t, rt, n+2, 102), hybrid.Range2(1, n, 1, 101)
	for _, c := range []struct {
		box hybrid.Box2
		d   k.Offsets
		why string
	}{
		{tall, alongRows, "^($|slower|too small|the devices are being timed)"}, // first, so that what is learned of it could mislead the others
		{tall, gaussSeidel, "kernel Recur2 .* only 100 of its threads"},
		{hybrid.Range2(1, 2, 1, 101), alongRows, "only 1 of its threads"},
	} {
		call, q := k.Recur2Over(c.box, u, c.d, new(float64)), newQueue(t, rt)
		before := rt.Report()
		for range 8 {
			require.NoError(t, hybrid.NewFor(rt, "loop").Run(t.Context(), call))
			q.timed(func() { q.add(call) })
		}
		for _, name := range []string{"loop", "q"} {
			sim := rt.Report().Loop(name).Devices[1]
			assert.Regexp(t, c.why, sim.Reason, name)
			if c.d != alongRows || c.box != tall {
				assert.Equal(t, before.Loop(name).Devices[1].Points, sim.Points, name)
			}
		}
	}
}
