package hybrid_test

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// paced returns a device with a time for each launch, each point and each copy.
func paced(launch, point, copying float64) *simdev.Device {
	return &simdev.Device{
		Seconds:     func(_ *abi.Kernel, points int) float64 { return launch + point*float64(points) },
		CopySeconds: func(int) float64 { return copying },
	}
}

func bump(a *hybrid.Array[uint8]) hybrid.Call {
	return k.BumpOver(hybrid.Range3(0, 1, 0, 1, 0, a.Len()), a)
}

func cells(t *testing.T, rt *hybrid.Runtime, n int) *hybrid.Array[uint8] {
	return zeros[uint8](t, rt, 1, 1, n)
}

func TestTasksGoWhereTheirSizeIsFastest(t *testing.T) {
	simulate(t, 2, func(t *testing.T) {
		rt := open(t, "sim", paced(10e-3, 1e-6, 0), paced(0, 1e-5, 0))
		q := newQueue(t, rt)
		for size, want := range map[int]time.Duration{100: time.Millisecond, 10_000: 20 * time.Millisecond} {
			var took time.Duration
			for range 6 {
				took = q.timed(func() { q.add(bump(cells(t, rt, size))) })
			}
			assert.InEpsilon(t, want, took, 0.01, size)
		}
	})
}

func TestTasksStayWithTheirData(t *testing.T) {
	simulate(t, 2, func(t *testing.T) {
		rt := open(t, "sim", paced(1e-3, 0, 5e-3), paced(1e-3, 0, 5e-3))
		q, arrays := newQueue(t, rt), []*hybrid.Array[uint8]{cells(t, rt, 99), cells(t, rt, 99), cells(t, rt, 99), cells(t, rt, 99)}
		took := q.timed(func() {
			for i := range 800 {
				q.add(bump(arrays[i%4]))
			}
		})
		assert.Less(t, took, 440*time.Millisecond)
		report := rt.Report().Devices
		assert.LessOrEqual(t, report[1].Uploaded+report[2].Uploaded, int64(8*99))
	})
}

func TestTaskCopiesOverlapWorkAndFullDevicesEvict(t *testing.T) {
	simulate(t, 2, func(t *testing.T) {
		const n, tasks = 1024, 100
		sim := paced(3e-3, 0, 1e-3)
		sim.Memory = 5 * n
		rt := open(t, "sim", sim)
		q, hot := newQueue(t, rt), from(t, rt, slices.Repeat([]float64{1}, n/8))
		var outs []*hybrid.Array[float64]
		took := q.timed(func() {
			for i := range tasks {
				outs = append(outs, zeros[float64](t, rt, n/8))
				q.add(plusOne(outs[i], hot))
			}
		})
		assert.Less(t, took, tasks*3100*time.Microsecond) // 5 ms each, were the copies in line
		assert.LessOrEqual(t, rt.Report().Devices[1].Uploaded, int64((tasks+1)*n), "the array that all tasks use must stay")
		for _, out := range outs {
			same(t, slices.Repeat([]float64{2}, n/8), read(t, out))
		}
	})
}

func TestTasksFollowADeviceThatSlowsAndRecovers(t *testing.T) {
	simulate(t, 2, func(t *testing.T) {
		var millis atomic.Int64
		rt := open(t, "sim", paced(2e-3, 0, 0), &simdev.Device{Seconds: func(*abi.Kernel, int) float64 { return float64(millis.Load()) / 1e3 }})
		q, a := newQueue(t, rt), cells(t, rt, 10)
		chain := func(n int) time.Duration {
			return q.timed(func() {
				for range n {
					q.add(bump(a))
				}
			})
		}
		for _, ms := range []int64{1, 4, 1} {
			millis.Store(ms)
			chain(250)
			assert.InEpsilon(t, time.Duration(min(ms, 2))*50*time.Millisecond, chain(50), 0.07, ms)
		}
	})
}

func TestTasksKeepToPinnedShares(t *testing.T) {
	rt := open(t, "cpu=1,sim:0=3,sim:1=0", &simdev.Device{}, &simdev.Device{})
	q, a := newQueue(t, rt), cells(t, rt, 10)
	q.timed(func() {
		for range 100 {
			q.add(bump(a))
		}
	})
	assert.Equal(t, map[string]int64{"cpu": 25, "sim:0": 75}, rt.Report().Task("q").Devices)
	assert.Equal(t, int64(750), rt.Report().Loop("q").Devices[1].Points)
}

func TestTasksMoveOffAFailedDeviceUnlessItWasNamed(t *testing.T) {
	for op, cause := range map[string]error{
		"compile": errors.New("no float64"), "alloc": device.ErrNoMemory, "upload": errors.New("bus"), "launch": device.ErrLost,
	} {
		for _, devices := range []string{"sim:0,sim:1", "sim:1", "cpu=1,sim:1=9"} {
			simulate(t, 2, func(t *testing.T) {
				rt := open(t, devices, paced(1e-3, 0, 0), failing(op, 1, cause))
				q := newQueue(t, rt)
				var arrays []*hybrid.Array[uint8]
				for i := range 20 {
					arrays = append(arrays, cells(t, rt, 1))
					q.add(bump(arrays[i]))
				}
				err := q.Wait(t.Context())
				if devices != "sim:0,sim:1" {
					require.ErrorIs(t, err, hybrid.ErrDevice, op, devices)
					require.ErrorIs(t, err, cause)
					return
				}
				require.NoError(t, err, op)
				for _, a := range arrays {
					require.Equal(t, []uint8{1}, read(t, a), op)
				}
				assert.Contains(t, rt.Report().Loop("q").Devices[len(rt.Report().Loop("q").Devices)-1].Reason, cause.Error())
			})
		}
	}
}

func TestHandWrittenTasks(t *testing.T) {
	simulate(t, 4, func(t *testing.T) {
		const ny, nx = 66, 5
		var busy atomic.Int64
		var crowded atomic.Bool
		taking := func(name string, row time.Duration) hybrid.Variant {
			return hybrid.Variant{Name: name, Go: func(p hybrid.Part) error {
				busy.Add(1)
				defer busy.Add(-1)
				// A task may start on the cores of one that is just ending, so the count is taken halfway.
				half := row * time.Duration((p.Hi[0]-p.Lo[0])*(p.Hi[1]-p.Lo[1])) / nx / 2
				if time.Sleep(half); busy.Load() > 4 {
					crowded.Store(true)
				}
				time.Sleep(half)
				return smoothGo(0)(p)
			}}
		}
		t.Setenv("TROIKA_TUNE", "off")
		rt, kernel := open(t, "cpu"), smooth(t, 0, taking("only", time.Millisecond))
		q, in := newQueue(t, rt), from(t, rt, slices.Repeat([]float64{3}, ny*nx), ny, nx)
		var out *hybrid.Array[float64]
		some := func(n int) func() {
			return func() {
				for range n {
					out = zeros[float64](t, rt, ny, nx)
					q.add(kernel.Over(hybrid.Range2(1, ny-1, 0, nx), out, in, 0.5))
				}
			}
		}
		q.timed(some(1))
		assert.Less(t, q.timed(some(1)), 24*time.Millisecond, "a lone task has every core")
		assert.Less(t, q.timed(some(21)), 21*18*time.Millisecond)
		assert.False(t, crowded.Load(), "more threads than cores")

		t.Setenv("TROIKA_TUNE", "on")
		rt, kernel = open(t, "cpu,sim", &simdev.Device{}), smooth(t, 0, taking("slow", time.Millisecond), taking("quick", 100*time.Microsecond))
		q, in = newQueue(t, rt), from(t, rt, slices.Repeat([]float64{3}, ny*nx), ny, nx)
		for range 300 {
			q.timed(some(1))
		}
		assert.Equal(t, "quick", rt.Report().Kernels[0].Running["cpu"])
		assert.Equal(t, 3.0, read(t, out)[nx])

		kernel = smooth(t, 0, hybrid.Variant{CUDA: "for a GPU that is not there"})
		some(1)()
		require.ErrorIs(t, q.Wait(t.Context()), hybrid.ErrDevice)
	})
}
