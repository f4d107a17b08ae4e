package conformance

import (
	"cmp"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/testsupport/cudatest"
)

func TestInfo(t *testing.T) {
	each(t, func(r rig) {
		info := r.dev.Info()
		require.NotEmpty(r, info.Name)
		require.NotEmpty(r, info.Driver)
		require.Positive(r, min(info.Units, info.MaxBlock, info.Shared, info.MaxBuffer))
		require.LessOrEqual(r, info.MaxBuffer, info.Memory)
		require.Regexp(r, `^([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})?$`, info.UUID)
	})
}

func TestEveryThreadOfAGridRunsOnce(t *testing.T) {
	each(t, func(r rig) {
		const n = 3 * 5 * 2 * 8 * 2 * 4
		b := put(r, slices.Repeat([]uint32{7}, n+1))
		l := advance(r.function("advance"), b, 1, 3, 1)
		l.Grid, l.Block, l.Args[0].Value[0] = [3]int{3, 5, 2}, [3]int{8, 2, 4}, 1
		r.ok(r.q.Launch(l))
		clear(l.Args[2].Value) // the launch has its own copy
		got := get[uint32](r, b, n+1)
		for i := range n {
			require.EqualValues(r, 22+i, got[i])
		}
		require.EqualValues(r, 7, got[n])
	})
}

func TestSharedMemoryAndBarriers(t *testing.T) {
	each(t, func(r rig) {
		data, want := make([]uint32, 5*64), make([]uint32, 5)
		for i := range data {
			data[i] = uint32(i * i)
			want[i/64] += data[i]
		}
		sums := put(r, make([]uint32, 5))
		r.ok(r.q.Launch(&device.Launch{
			Function: r.function("total"), Grid: [3]int{5, 1, 1}, Block: [3]int{64, 1, 1},
			Args: []device.Arg{{Buffer: sums}, {Buffer: put(r, data)}},
		}))
		require.Equal(r, want, get[uint32](r, sums, 5))
	})
}

func TestFloatsAreRoundedAsWritten(t *testing.T) {
	each(t, func(r rig) {
		if info := r.dev.Info(); !info.Float32 || !info.DivSqrt32 {
			r.Skip("the device does not claim exact floats")
		}
		const blocks = 16
		rng := rand.New(rand.NewPCG(1, 2))
		var data, want []float32
		for i := range blocks * 64 {
			a, b := rng.Float32(), 1+rng.Float32()
			if i%8 == 0 {
				a *= 0x1p-130 // subnormal
			}
			c := -float32(a * b) // fusing would leave the product's rounding error
			data = append(data, a, b, c)
			want = append(want, 0, a/b, float32(math.Sqrt(float64(a))))
		}
		b := put(r, data)
		l := single(r.function("exact"), b)
		l.Grid[0], l.Block[0] = blocks, 64
		r.ok(r.q.Launch(l))
		require.Equal(r, want, get[float32](r, b, len(want)))
	})
}

func TestBadLaunchesChangeNothing(t *testing.T) {
	each(t, func(r rig) {
		f, b := r.function("advance"), put(r, make([]uint32, 64))
		freed, err := r.dev.Alloc(256)
		r.ok(err)
		r.ok(freed.Free())
		spoilers := []func(l *device.Launch){
			func(l *device.Launch) { l.Function = nil },
			func(l *device.Launch) { l.Grid[1] = 0 },
			func(l *device.Launch) { l.Grid[0] = 1<<32 + 1 },
			func(l *device.Launch) { l.Block[2] = -1 },
			func(l *device.Launch) { l.Block[0] = f.MaxBlock() + 1 },
			func(l *device.Launch) { l.Block = [3]int{4, 1 << 62, 1} },
			func(l *device.Launch) { l.Args[1].Buffer = freed },
			func(l *device.Launch) { l.Args[2].Value = nil },
			func(l *device.Launch) { l.Args = l.Args[:2] },
		}
		if r.dev.Info().Kind == device.CUDA {
			spoilers = append(spoilers,
				func(l *device.Launch) { l.Grid[2] = 65536 },
				func(l *device.Launch) { l.Block = [3]int{1, 1, 65} },
				func(l *device.Launch) { l.Args[2].Value = l.Args[2].Value[:4] },
				func(l *device.Launch) { l.Args[0].Buffer = b })
		}
		r.ok(r.q.Launch(advance(f, b, 1, 1, 1)))
		for i, spoil := range spoilers {
			l := advance(f, b, 1, 1, 1)
			spoil(l)
			err := r.q.Launch(l)
			require.Error(r, err, "case %d", i)
			require.NotErrorIs(r, err, device.ErrLost)
		}
		require.Equal(r, slices.Repeat([]uint32{1}, 64), get[uint32](r, b, 64))
	})
}

func TestCompileErrors(t *testing.T) {
	each(t, func(r rig) {
		_, err := r.dev.Compile("\n\nno_such_type x;")
		require.ErrorContains(r, err, "no_such_type")
		require.Regexp(r, `[:(]3[:)]`, err.Error(), "the line is the caller's")
		_, err = r.dev.Compile(kernels + "\x00")
		require.ErrorContains(r, err, "NUL")

		p, err := r.dev.Compile(kernels)
		r.ok(err)
		_, err = p.Function("absent")
		require.ErrorContains(r, err, "absent")
		r.ok(p.Free())
		_, err = p.Function("advance")
		require.ErrorContains(r, err, "freed")
	})
}

func TestOldestCUDADriver(t *testing.T) {
	r := newRig(t, cudatest.Use(t).Set(cudatest.DriverVersion, 11040).Set(cudatest.NVRTCVersion, 11020).Open(0))
	result, err := session(r.dev)
	r.ok(err)
	require.EqualValues(t, 42, result)
}

func TestGraphs(t *testing.T) {
	each(t, func(r rig) {
		recorder, ok := r.q.(device.Recorder)
		require.Equal(r, r.dev.Info().Kind == device.CUDA, ok)
		if !ok {
			return
		}
		f, b := r.function("advance"), put(r, make([]uint32, 64))
		launches := []device.Launch{*advance(f, b, 1, 2, 1), *advance(f, b, 1, 3, 0), *advance(f, b, 1, 1, 5)}
		g, err := recorder.Record(launches)
		r.ok(err)
		r.later(g.Free)
		clear(launches[0].Args[2].Value)
		require.Zero(r, get[uint32](r, b, 1)[0], "recording runs nothing")
		r.ok(recorder.Replay(g))
		r.ok(recorder.Replay(g))
		require.Equal(r, slices.Repeat([]uint32{56}, 64), get[uint32](r, b, 64))

		r.ok(b.Free())
		require.ErrorContains(r, recorder.Replay(g), "freed")
	})
}

// Goroutines share one function, and keep changing threads.
func TestSixtyFourGoroutines(t *testing.T) {
	each(t, func(r rig) {
		f := r.function("advance")
		var wg sync.WaitGroup
		for id := range uint32(64) {
			wg.Go(func() {
				step := func(err error) {
					assert.NoError(r, err)
					runtime.Gosched()
				}
				q, err := r.dev.NewQueue()
				step(err)
				b, err := r.dev.Alloc(256)
				step(err)
				step(q.Zero(b, 0, 256))
				for range 5 {
					step(q.Launch(advance(f, b, 1, 1, id)))
				}
				got := make([]uint32, 64)
				p, rect := whole(got)
				step(q.Download(p, b, rect))
				step(q.Close()) // which waits
				step(b.Free())
				assert.Equal(r, slices.Repeat([]uint32{5 * id}, 64), got)
			})
		}
		wg.Wait()
	})
}

func TestWarmCallsDoNotAllocate(t *testing.T) {
	if raceDetector {
		t.Skip("sync.Pool drops items under the race detector")
	}
	each(t, func(r rig) {
		data := make([]uint32, 64)
		b := put(r, data)
		l := advance(r.function("advance"), b, 1, 1, 1)
		p, rect := whole(data)
		require.Zero(r, testing.AllocsPerRun(20, func() {
			r.ok(cmp.Or(r.q.Upload(b, p, rect), r.q.Launch(l), r.q.Download(p, b, rect), r.q.Wait()))
		}))
		require.EqualValues(r, 21, data[63])
	})
}
