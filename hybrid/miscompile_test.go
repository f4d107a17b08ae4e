package hybrid_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/testsupport/miscompile"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

const notTheCPUsBits = "does not give the CPU's bits"

// withCompiler returns the options of a runtime whose one accelerator has a faulty
// compiler. If no devices are named, that passes for a GPU.
func withCompiler(t *testing.T, c *miscompile.Compiler, devices string) []hybrid.Option {
	if testing.Short() {
		t.Skip("compiles kernels")
	}
	shrink(t)
	forgetVerdicts(t)
	found := accel.OpenCL(t)[0]
	found.Info.HostCPU = false
	none := func() ([]device.Found, error) { return nil, nil }
	return []hybrid.Option{hybrid.WithDevices(devices), c.On(found), engine.WithDriver(device.CUDA, none)}
}

// forgetVerdicts keeps the compiled binaries.
func forgetVerdicts(t *testing.T) {
	require.NoError(t, os.RemoveAll(filepath.Join(os.Getenv("TROIKA_CACHE"), "v1", "verdicts")))
}

// until calls f until it reports true, which waits for a compile in the background.
func until(t *testing.T, f func() bool) {
	for deadline := time.Now().Add(time.Minute); !f(); time.Sleep(50 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "the program never came to be checked")
	}
}

func openWith(t *testing.T, options []hybrid.Option) *hybrid.Runtime {
	rt, err := openRuntime(options...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, rt.Close()) })
	require.NoError(t, rt.WaitDevices(t.Context()))
	return rt
}

// heatOffByABit is a fault that does not show on zeros.
func heatOffByABit() *miscompile.Compiler {
	return &miscompile.Compiler{Old: "tk_mul_f64(0x1p+02,", New: "tk_mul_f64(0x1.0000000000001p+02,"}
}

// plate is two grids, and what the CPU makes of them.
type plate struct {
	a, b    *hybrid.Array[float64]
	u, next []float64
}

const plateRows, plateColumns = 400, 130

func newPlate(t *testing.T, rt *hybrid.Runtime, u []float64) *plate {
	return &plate{from(t, rt, u, plateRows, plateColumns), from(t, rt, u, plateRows, plateColumns), slices.Clone(u), slices.Clone(u)}
}

func (p *plate) step() []hybrid.Call {
	return []hybrid.Call{k.HeatOver(hybrid.Range2(1, plateRows-1, 1, plateColumns-1), p.b, p.a, 0.2), hybrid.Swap(p.a, p.b)}
}

// check compares the grid with the CPU's after some more steps.
func (p *plate) check(t *testing.T, steps int) {
	t.Helper()
	for range steps {
		from, to := rowsOf(p.u, plateColumns), rowsOf(p.next, plateColumns)
		for i := range (plateRows - 2) * (plateColumns - 2) {
			k.Heat(1+i/(plateColumns-2), 1+i%(plateColumns-2), to, from, 0.2)
		}
		p.u, p.next = p.next, p.u
	}
	same(t, p.u, read(t, p.a))
}

func roughPlate(t *testing.T, rt *hybrid.Runtime) *plate {
	return newPlate(t, rt, noise[float64](1, plateRows*plateColumns))
}

func TestAMiscompiledKernelIsAnErrorOnANamedDevice(t *testing.T) {
	for name, c := range map[string]struct {
		old, new, says string
		call           func(t *testing.T, rt *hybrid.Runtime) hybrid.Call
	}{
		"a sum": {"tk_f64 v0 = tk_mul_f64(", "tk_f64 v0 = (i0 % 1000 == 7) + tk_mul_f64(", "kernel Dot, result 1 is",
			func(t *testing.T, rt *hybrid.Runtime) hybrid.Call {
				a := from(t, rt, noise[float64](1, 50000))
				return k.DotOver(hybrid.Range1(0, a.Len()), a, a, new(float64))
			}},
		"the rounding of bins": {"(sticky || (m & 2))", "(m & 2)", "kernel Tally, sums[",
			func(t *testing.T, rt *hybrid.Runtime) hybrid.Call {
				call, _ := evenTally(t, rt, 500)
				return call
			}},
		"bins": {"v2), TK_AT_3(i0));", "v2), (float)TK_AT_3(i0));", "kernel Tally, sums[",
			func(t *testing.T, rt *hybrid.Runtime) hybrid.Call { // no fault shows on these zeros
				keys, values := zeros[int](t, rt, 5000), zeros[float64](t, rt, 5000)
				return k.TallyOver(hybrid.Range1(0, 5000), zeros[int32](t, rt, 3), zeros[float64](t, rt, 3, 2), keys, values)
			}},
	} {
		t.Run(name, func(t *testing.T) {
			rt := openWith(t, withCompiler(t, &miscompile.Compiler{Old: c.old, New: c.new}, "opencl:0"))
			err := hybrid.NewFor(rt, "loop").Run(t.Context(), c.call(t, rt))
			require.ErrorIs(t, err, hybrid.ErrDevice)
			require.ErrorContains(t, err, c.says)
			require.Contains(t, rt.Report().Devices[1].Miscompiled, c.says)
		})
	}
}

func TestNothingMiscompiledReachesTheUser(t *testing.T) {
	compiler := heatOffByABit()
	options := withCompiler(t, compiler, "")
	named := func(devices string) []hybrid.Option { return append(slices.Clip(options), hybrid.WithDevices(devices)) }

	t.Run("from zeros", func(t *testing.T) {
		forgetVerdicts(t)
		rt := openWith(t, named("opencl:0"))
		p := newPlate(t, rt, make([]float64, plateRows*plateColumns))
		err := hybrid.NewFor(rt, "heat").Run(t.Context(), p.step()...)
		require.ErrorIs(t, err, hybrid.ErrDevice)
		require.ErrorContains(t, err, "kernel Heat, next[")
	})
	t.Run("a later runtime knows", func(t *testing.T) {
		rt := openWith(t, named("opencl:0"))
		loop, p := hybrid.NewFor(rt, "heat"), roughPlate(t, rt)
		require.ErrorContains(t, loop.Run(t.Context(), p.step()...), notTheCPUsBits)
		require.Less(t, rt.Report().Devices[1].Uploaded, int64(2*8*plateRows*plateColumns+1), "a sample was uploaded")
	})
	t.Run("unnamed", func(t *testing.T) {
		forgetVerdicts(t)
		rt := openWith(t, options)
		loop, p := hybrid.NewFor(rt, "heat"), roughPlate(t, rt)
		until(t, func() bool {
			require.NoError(t, loop.Repeat(t.Context(), 4, p.step()...))
			p.check(t, 4)
			return rt.Report().Devices[1].Miscompiled != ""
		})
		report := rt.Report()
		require.Contains(t, report.Loop("heat").Devices[1].Reason, notTheCPUsBits)
		require.Zero(t, report.Loop("heat").Devices[1].Points)
		require.Contains(t, report.String(), notTheCPUsBits)
	})
	t.Run("tasks", func(t *testing.T) {
		forgetVerdicts(t)
		rt := openWith(t, options)
		q, plates := newQueue(t, rt), []*plate{roughPlate(t, rt), roughPlate(t, rt), roughPlate(t, rt), roughPlate(t, rt)}
		until(t, func() bool {
			for i := range 8 * len(plates) {
				q.add(plates[i%len(plates)].step()...)
			}
			require.NoError(t, q.Wait(t.Context()))
			for _, p := range plates {
				p.check(t, 8)
			}
			return rt.Report().Devices[1].Miscompiled != ""
		})
	})
	t.Run("on one rank", func(t *testing.T) {
		forgetVerdicts(t)
		byRank := [][]hybrid.Option{nil, named("opencl:0")}
		onRanks(t, 2, func(rank int) []hybrid.Option { return byRank[rank] }, func(rt *hybrid.Runtime) {
			err := hybrid.NewFor(rt, "heat").Repeat(t.Context(), 3, roughPlate(t, rt).step()...)
			require.ErrorContains(t, err, notTheCPUsBits)
		})
	})
}

// Random data could keep this kernel from ending, so only real data can show its fault.
func TestZerosDoNotPassAKernel(t *testing.T) {
	compiler := &miscompile.Compiler{Old: "0x19660du", New: "0x19660fu"}
	rt := openWith(t, withCompiler(t, compiler, "opencl:0"))
	const n = 3000
	state, turns := zeros[uint32](t, rt, n), zeros[int](t, rt, n)
	loop, call := hybrid.NewFor(rt, "spin"), k.SpinEachOver(hybrid.Range1(0, n), state, turns)
	for range 3 {
		require.NoError(t, loop.Run(t.Context(), call))
	}
	require.NoError(t, turns.Write(slices.Repeat([]int{2}, n)))
	require.ErrorContains(t, loop.Run(t.Context(), call), "kernel SpinEach, state[")
}

func TestMiscompiledFusedStepsRunApart(t *testing.T) {
	t.Setenv("TROIKA_PARAMS", "fused_steps=3,exchange_steps=8,block_x=0,block_y=0,items=0,fused_tile=0")
	compiler := heatOffByABit()
	compiler.Within = "tk_fused"
	options := withCompiler(t, compiler, "opencl:0")
	rt := openWith(t, options)
	loop, p := hybrid.NewFor(rt, "heat"), roughPlate(t, rt)
	after := 0
	until(t, func() bool {
		require.NoError(t, loop.Repeat(t.Context(), 4, p.step()...))
		p.check(t, 4)
		if rt.Report().Devices[1].Miscompiled != "" {
			after++
		}
		return after == 3
	})
	require.Contains(t, rt.Report().Devices[1].Miscompiled, "fused calls of Heat")

	// The kernel's own program has passed, so a later runtime copies nothing but the arrays.
	later := openWith(t, options)
	p = roughPlate(t, later)
	require.NoError(t, hybrid.NewFor(later, "heat").Run(t.Context(), p.step()...))
	require.Zero(t, later.Report().Devices[1].Downloaded)
	p.check(t, 1)
}

// Only a result that stays on the device goes through this code.
func TestAMiscompiledCarryIsCaught(t *testing.T) {
	t.Setenv("TROIKA_TUNE", "off")
	compiler := &miscompile.Compiler{Old: "values[a.to[0]] = ", New: "values[a.to[0]] = 1 + "}
	rt := openWith(t, withCompiler(t, compiler, "opencl:0"))
	l := newLedger(t, rt)
	err := hybrid.NewFor(rt, "ledger").Repeat(t.Context(), 100, l.step...)
	require.ErrorContains(t, err, "kernel Total, result 1 is")
	l.requireSteps(t, stepsOf(err, 100))
}

// No rows of a ring are a ring, so its fused steps are checked on a smaller one.
func TestFusedStepsOnARingAreCheckedInMiniature(t *testing.T) {
	t.Setenv("TROIKA_TUNE", "off")
	t.Setenv("TROIKA_PARAMS", "fused_steps=3,exchange_steps=8") // so that no slow step gets a round of its own
	const ny, nx = 2000, 64
	compiler := &miscompile.Compiler{Within: "tk_fused", Old: ", 0x1p+02)", New: ", 0x1.0000000000001p+02)"}
	start, all := noise[float64](1, ny*nx), hybrid.Range2(0, ny, 0, nx)
	diffuse := func(rt *hybrid.Runtime, steps int) []float64 {
		a, b := from(t, rt, start, ny, nx), from(t, rt, start, ny, nx)
		defer a.Close()
		defer b.Close()
		require.NoError(t, hybrid.NewFor(rt, "ring").Repeat(context.Background(), steps, k.TorusOver(all, b, a), hybrid.Swap(a, b)))
		return read(t, a)
	}
	rt, want := openWith(t, withCompiler(t, compiler, "opencl:0")), diffuse(open(t, "cpu"), 4)
	diffuse(rt, 1) // which checks the kernel's own program
	until(t, func() bool {
		before := rt.Report().Devices[1].Downloaded
		same(t, want, diffuse(rt, 4))
		after := rt.Report().Devices[1]
		require.Less(t, after.Downloaded-before, int64(2*8*ny*nx), "the whole grid was a sample")
		return after.Miscompiled != ""
	})
	require.Contains(t, rt.Report().Devices[1].Miscompiled, "fused calls of Torus")
}
