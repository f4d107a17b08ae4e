package hybrid_test

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/cudatest"
	k "github.com/troika/troika/internal/testsupport/testkernels"
	"github.com/troika/troika/param"
)

// smoothSource averages the rows above and below, in either dialect.
const smoothSource = `
KERNEL void smooth(LONG y0, LONG y1, LONG x0, LONG x1, GLOBAL double *out, LONG out0, LONG outRow,
		GLOBAL const double *in, LONG in0, LONG inRow, double scale) {
	LONG y = y0 + ID_Y;
	for (LONG x = x0 + ID_X * ITEMS_X, end = x + ITEMS_X; y < y1 && x < x1 && x < end; x++)
		out[out0 + y*outRow + x] = (in[in0 + (y-1)*inRow + x] + in[in0 + (y+1)*inRow + x]) * scale + ERROR;
}`

var (
	inOpenCL = strings.NewReplacer("KERNEL", "__kernel", "GLOBAL", "__global", "LONG", "long",
		"ID_Y", "(long)get_global_id(1)", "ID_X", "(long)get_global_id(0)")
	inCUDA = strings.NewReplacer("KERNEL", `extern "C" __global__`, "GLOBAL", "", "LONG", "long long",
		"ID_Y", "((long long)blockIdx.y*BLOCK_Y + threadIdx.y)", "ID_X", "((long long)blockIdx.x*BLOCK_X + threadIdx.x)")
)

func smoothGo(off float64) func(hybrid.Part) error {
	return func(p hybrid.Part) error {
		out, outStride := hybrid.Data[float64](p, 0)
		in, inStride := hybrid.Data[float64](p, 1)
		for y := p.Lo[0]; y < p.Hi[0]; y++ {
			for x := p.Lo[1]; x < p.Hi[1]; x++ {
				out[y*outStride[0]+x] = float64((in[(y-1)*inStride[0]+x]+in[(y+1)*inStride[0]+x])*hybrid.Scalar[float64](p, 0)) + off
			}
		}
		return nil
	}
}

func smooth(t *testing.T, tolerance float64, variants ...hybrid.Variant) *hybrid.Kernel {
	kernel, err := hybrid.NewKernel(hybrid.KernelSpec{
		Name: "smooth", Rank: 2, Variants: variants, Tolerance: tolerance, Align: [3]int{4},
		Arrays: []hybrid.ArrayUse{
			hybrid.Writes("out", hybrid.Index(0), hybrid.Index(1)), hybrid.Reads("in", hybrid.Index(0).Plus(-1, 1), hybrid.Index(1)),
		},
	})
	require.NoError(t, err)
	return kernel
}

// runSmooth checks some steps of a smooth kernel, chained with a generated one.
func runSmooth(t *testing.T, rt *hybrid.Runtime, kernel *hybrid.Kernel, ny, nx, steps int) {
	t.Helper()
	want, spare := noise[float64](1, ny*nx), noise[float64](1, ny*nx)
	u, next := from(t, rt, want, ny, nx), from(t, rt, want, ny, nx)
	require.NoError(t, hybrid.NewFor(rt, "smooth").Repeat(t.Context(), steps,
		kernel.Over(hybrid.Range2(1, ny-1, 0, nx), next, u, 0.5), hybrid.Swap(next, u), k.CopyRowOver(hybrid.Range1(0, nx), u, 0, 1)))
	for range steps {
		for i := nx; i < (ny-1)*nx; i++ {
			spare[i] = (want[i-nx] + want[i+nx]) * 0.5
		}
		want, spare = spare, want
		copy(want, want[nx:2*nx])
	}
	same(t, want, read(t, u))
}

func TestVariantsOnEveryDevice(t *testing.T) {
	for _, devices := range []string{"cpu", "opencl:0", "cpu=0.4,opencl:0=0.6", "cuda:0", "cpu=1,cuda=1"} {
		t.Run(devices, func(t *testing.T) {
			t.Setenv("TROIKA_CACHE", t.TempDir()) // from a stored winner, the bad variants might never be tried
			rt := open(t, devices)
			good, bad := "#define ERROR 0\n"+smoothSource, "#define ERROR 1e-9\n"+smoothSource
			items := []param.Any{param.Ordered("ITEMS_X", 2, 1, 2)}
			kernel := smooth(t, 0,
				hybrid.Variant{Name: "plain", Go: smoothGo(0)},
				hybrid.Variant{Name: "cl-wrong", OpenCL: inOpenCL.Replace(bad)}, hybrid.Variant{Name: "cu-wrong", CUDA: inCUDA.Replace(bad)},
				hybrid.Variant{Name: "cl-broken", OpenCL: "not C"}, hybrid.Variant{Name: "cu-broken", CUDA: "not C"},
				hybrid.Variant{Name: "cl", OpenCL: inOpenCL.Replace(good), Params: items},
				hybrid.Variant{Name: "cu", CUDA: inCUDA.Replace(good), Params: items})
			runSmooth(t, rt, kernel, 61, 45, 20)
			runSmooth(t, rt, kernel, 600000, 1, 1) // more blocks than a grid has along y

			report := rt.Report()
			for _, d := range report.Loop("smooth").Devices {
				assert.Positive(t, d.Rows, d.ID)
				assert.Regexp(t, `^(plain|c[lu] \(ITEMS_X=[12]\))$`, report.Kernels[0].Running[d.ID])
			}
			if dropped := strings.Join(report.Kernels[0].Dropped, "\n"); devices != "cpu" {
				assert.Regexp(t, `-wrong on \w+:0: it differs from plain: out\[1 0\] is`, dropped)
				assert.Contains(t, dropped, "-broken")
			}
		})
	}
}

// The stand-in's memory is full long before a variant is compared for the second time.
func TestSourceVariantsAsTasks(t *testing.T) {
	const ny, nx, tasks = 66, 64, 40
	for _, devices := range []string{"opencl:0", "cpu=1,opencl:0=2", "cuda", "cpu=1,cuda=3"} {
		t.Run(devices, func(t *testing.T) {
			if strings.Contains(devices, "cuda") {
				cudatest.Use(t).Set(cudatest.Devices, 2).Set(cudatest.Memory, 8*8*ny*nx)
			}
			rt, source := open(t, devices), "#define ERROR 0\n"+smoothSource
			variants := []hybrid.Variant{{Go: smoothGo(0)}, {OpenCL: inOpenCL.Replace(source)}, {CUDA: inCUDA.Replace(source)}}
			if !strings.Contains(devices, "cpu") {
				variants = variants[1:]
			}
			kernel, q, box := smooth(t, 0, variants...), hybrid.NewTask(rt, "smooth"), hybrid.Range2(1, ny-1, 0, nx)
			var outs []*hybrid.Array[float64]
			for i := range uint64(tasks) {
				in, between, out := from(t, rt, noise[float64](i, ny*nx), ny, nx), zeros[float64](t, rt, ny, nx), zeros[float64](t, rt, ny, nx)
				require.NoError(t, errors.Join(q.Submit(t.Context(), kernel.Over(box, between, in, 0.5)), q.Submit(t.Context(), kernel.Over(box, out, between, 2.0))))
				outs = append(outs, out)
			}
			require.NoError(t, q.Wait(t.Context()))
			for i, out := range outs {
				want := noise[float64](uint64(i), ny*nx)
				for _, scale := range []float64{0.5, 2} {
					in := want
					want = make([]float64, ny*nx)
					for at := nx; at < (ny-1)*nx; at++ {
						want[at] = (in[at-nx] + in[at+nx]) * scale
					}
				}
				same(t, want, read(t, out), i)
			}
			assert.Empty(t, rt.Report().Kernels[0].Dropped)
			assert.Less(t, rt.Report().Task("smooth").Devices["cpu"], int64(tasks))
		})
	}
}

func TestADeviceFailsAndTheGoVariantIsWrong(t *testing.T) {
	standIn, box := cudatest.Use(t), hybrid.Range2(1, 8, 0, 9)
	rt := open(t, "cuda")
	kernel := smooth(t, 0, hybrid.Variant{CUDA: inCUDA.Replace("#define ERROR 0\n" + smoothSource)}, hybrid.Variant{Go: smoothGo(1)})
	loop, call := hybrid.NewFor(rt, "smooth"), kernel.Over(box, zeros[float64](t, rt, 9, 9), zeros[float64](t, rt, 9, 9), 0.5)
	require.NoError(t, loop.Run(t.Context(), call))
	standIn.Set(cudatest.RefuseLaunches, 1)
	require.ErrorIs(t, loop.Run(t.Context(), call), hybrid.ErrDevice)
}

func TestKernelsOfOneNameInAChain(t *testing.T) {
	t.Setenv("TROIKA_PARAMS", "smooth_variant=second")
	rt, box := open(t, "cpu"), hybrid.Range2(1, 2, 0, 1)
	a, b := zeros[float64](t, rt, 3, 1), from(t, rt, []float64{1, 0, 2}, 3, 1)
	two := smooth(t, 0, hybrid.Variant{Go: smoothGo(0)}, hybrid.Variant{Name: "second", Go: smoothGo(0)})
	require.NoError(t, hybrid.NewFor(rt, "smooth").Run(t.Context(), two.Over(box, a, b, 1.0), smooth(t, 0, hybrid.Variant{Go: smoothGo(5)}).Over(box, b, a, 1.0)))
	assert.Equal(t, []float64{0, 3, 0, 1, 5, 2}, append(read(t, a), read(t, b)...))
}

func TestTheFastestSoundVariantWins(t *testing.T) {
	t.Setenv("TROIKA_CACHE", t.TempDir())
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	synctest.Test(t, func(t *testing.T) {
		taking := func(name string, d time.Duration, f func(hybrid.Part) error) hybrid.Variant {
			return hybrid.Variant{Name: name, Go: func(p hybrid.Part) error { time.Sleep(d); return f(p) }}
		}
		rt := open(t, "cpu")
		runSmooth(t, rt, smooth(t, 0,
			taking("slow", 9*time.Millisecond, smoothGo(0)), taking("wrong", time.Millisecond, smoothGo(1)),
			taking("panics", 0, func(hybrid.Part) error { panic("oops") }), taking("quick", 3*time.Millisecond, smoothGo(0)),
			taking("ignores its range", 0, func(p hybrid.Part) error { p.Hi[0] = p.Lo[0] + 1; return smoothGo(0)(p) }),
		), 30, 9, 300)
		report := rt.Report().Kernels[0]
		assert.Equal(t, "quick", report.Running["cpu"])
		assert.Len(t, report.Dropped, 3)
	})
}

func TestTolerance(t *testing.T) {
	t.Setenv("TROIKA_PARAMS", "smooth_variant=close")
	for tolerance, running := range map[float64]string{0: "exact", 1e-13: "exact", 1e-11: "close"} {
		rt := open(t, "cpu")
		kernel := smooth(t, tolerance, hybrid.Variant{Name: "exact", Go: smoothGo(0)}, hybrid.Variant{Name: "close", Go: smoothGo(1e-12)})
		require.NoError(t, hybrid.NewFor(rt, "smooth").Run(t.Context(),
			kernel.Over(hybrid.Range2(1, 8, 0, 9), zeros[float64](t, rt, 9, 9), zeros[float64](t, rt, 9, 9), 0.5)))
		assert.Equal(t, running, rt.Report().Kernels[0].Running["cpu"])
	}
}

func TestPartsAreAlignedAndFollowGOMAXPROCS(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var inside, most atomic.Int64
	kernel, err := hybrid.NewKernel(hybrid.KernelSpec{
		Name: "mark", Rank: 1, Align: [3]int{7}, Arrays: []hybrid.ArrayUse{hybrid.Writes("u", hybrid.Index(0))},
		Variants: []hybrid.Variant{{Go: func(p hybrid.Part) error {
			most.Store(max(most.Load(), inside.Add(1)))
			defer inside.Add(-1)
			time.Sleep(200 * time.Microsecond)
			if p.Lo[0] != 3 && p.Lo[0]%7 != 0 || p.Hi[0] != 500 && p.Hi[0]%7 != 0 {
				return fmt.Errorf("part %v to %v", p.Lo, p.Hi)
			}
			u, _ := hybrid.Data[int](p, 0)
			for i := p.Lo[0]; i < p.Hi[0]; i++ {
				u[i]++
			}
			return nil
		}}},
	})
	require.NoError(t, err)
	rt := open(t, "cpu")
	u := zeros[int](t, rt, 500)
	for _, procs := range []int{6, 2, 1} {
		runtime.GOMAXPROCS(procs)
		most.Store(0)
		require.NoError(t, hybrid.NewFor(rt, "mark").Run(t.Context(), kernel.Over(hybrid.Range1(3, 500), u)))
		assert.LessOrEqual(t, most.Load(), int64(procs))
	}
	same(t, slices.Repeat([]int{3}, 497), read(t, u)[3:])
}

func TestBadHandwrittenKernels(t *testing.T) {
	nothing := func(hybrid.Part) error { return nil }
	one := []hybrid.Variant{{Go: nothing}}
	for text, spec := range map[string]hybrid.KernelSpec{
		"no name":      {Rank: 1, Variants: one},
		"rank is 4":    {Name: "k", Rank: 4, Variants: one},
		"no variant":   {Name: "k", Rank: 1},
		"exactly one":  {Name: "k", Rank: 1, Variants: []hybrid.Variant{{Go: nothing, CUDA: "x"}}},
		"Tolerance":    {Name: "k", Rank: 1, Variants: one, Tolerance: math.NaN()},
		"loop index 1": {Name: "k", Rank: 1, Variants: one, Arrays: []hybrid.ArrayUse{hybrid.Reads("a", hybrid.Index(1))}},
		"#define":      {Name: "k", Rank: 1, Variants: []hybrid.Variant{{CUDA: "x", Params: []param.Any{param.Choice("M", "a\nb", "c")}}}},
	} {
		_, err := hybrid.NewKernel(spec)
		require.ErrorIs(t, err, hybrid.ErrInvalid, text)
		require.ErrorContains(t, err, text)
	}

	rt, box, mine := open(t, "cpu"), hybrid.Range2(1, 8, 0, 9), errors.New("mine")
	a, b, loop := zeros[float64](t, rt, 9, 9), zeros[float64](t, rt, 9, 9), hybrid.NewFor(rt, "bad")
	kernel := smooth(t, 0, hybrid.Variant{Go: smoothGo(0)})
	require.ErrorIs(t, loop.Run(t.Context(), kernel.Over(box, a, a, 0.5)), hybrid.ErrOverlap)
	require.ErrorIs(t, loop.Run(t.Context(), kernel.Over(hybrid.Range2(0, 10, 0, 9), a, b, 0.5)), hybrid.ErrRange)
	require.ErrorContains(t, loop.Run(t.Context(), kernel.Over(box, a, 0.5)), "must be the array in")
	require.ErrorContains(t, loop.Run(t.Context(), kernel.Over(hybrid.Range1(0, 1), a, b)), "Box2")
	require.ErrorContains(t, loop.Run(t.Context(), smooth(t, 0, hybrid.Variant{CUDA: "x"}).Over(box, a, b)), "no variant for cpu")
	require.ErrorContains(t, loop.Run(t.Context(), kernel.Over(box, zeros[int](t, rt, 9, 9), b, 0.5)), "type int, not float64")
	require.ErrorIs(t, loop.Run(t.Context(), smooth(t, 0, hybrid.Variant{Go: func(hybrid.Part) error { return mine }}).Over(box, a, b)), mine)
	require.ErrorIs(t, a.Read(make([]float64, 81)), hybrid.ErrPoisoned)
	stops := smooth(t, 0, hybrid.Variant{Go: func(hybrid.Part) error { return hybrid.Stop }})
	require.ErrorIs(t, loop.Run(t.Context(), stops.Over(box, zeros[float64](t, rt, 9, 9), b)), hybrid.ErrFault)
}
