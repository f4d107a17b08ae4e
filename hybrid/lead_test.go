package hybrid_test

import (
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// Seconds for a point of the slow kernel, and for a launch.
const onHost, onDevice, launch = 200e-9, 10e-9, 5e-6

// besideFastDevice opens a runtime with default settings, in virtual time. Its
// kernel adds one to an array, twenty times as fast on the device as on the host.
func besideFastDevice(t *testing.T, perByte float64) (*hybrid.Runtime, *abi.Kernel) {
	t.Setenv("TROIKA_CACHE", t.TempDir())
	var launching atomic.Bool
	slow := &abi.Kernel{
		Name: "slow", Rank: 1, Cost: 1, Sites: make([]abi.Site, 1), Arrays: []abi.Array{{Name: "u", Rank: 1}},
		Accesses: []abi.Access{
			{Index: []*abi.Expr{{Op: abi.Index}}, Unchecked: true},
			{Index: []*abi.Expr{{Op: abi.Index}}, Unchecked: true, Write: true},
		},
		Go: func(f *abi.Frame, s *abi.Span) {
			for i := s.Lo[0]; i < s.Hi[0]; i++ {
				*(*float64)(unsafe.Add(f.Views.Data, 8*(i+f.Views.Offset)))++
			}
			if !launching.Load() {
				time.Sleep(time.Duration(float64(s.Hi[0]-s.Lo[0]) * onHost * 1e9))
			}
		},
	}
	rt := open(t, "", &simdev.Device{
		Fail: func(op string) error { launching.CompareAndSwap(false, op == "launch"); return nil },
		Seconds: func(kernel *abi.Kernel, points int) float64 {
			if launching.Store(false); kernel == slow {
				return launch + onDevice*float64(points)
			}
			return launch
		},
		CopySeconds: func(bytes int) float64 { return 1e-6 + float64(bytes)*perByte },
	})
	require.NoError(t, rt.WaitDevices(t.Context()))
	return rt, slow
}

func TestReadingEveryStepKeepsALoopOnTheHost(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const n, perByte = 1 << 14, 100e-9
	for every, best := range map[int]float64{1: onHost, 100: onDevice + 8*perByte/100} {
		synctest.Test(t, func(t *testing.T) {
			rt, slow := besideFastDevice(t, perByte)
			u, data, loop := zeros[float64](t, rt, n), make([]float64, n), hybrid.NewFor(rt, "shown")
			run := func(times int) float64 {
				began := time.Now()
				for i := range times {
					require.NoError(t, loop.Run(t.Context(), hybrid.Bind(slow, hybrid.Range1(0, n), nil, []hybrid.Operand{u})))
					if i%every == every-1 {
						require.NoError(t, u.Read(data))
					}
				}
				return time.Since(began).Seconds() / float64(times)
			}
			run(500)
			assert.Less(t, run(300), 1.03*(launch+best*n), "a Read every %d steps", every)
		})
	}
}

// A heavy loop and a light one take turns at an array.
func TestAlternatingLoopsLeaveRowsOnTheDevice(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	synctest.Test(t, func(t *testing.T) {
		const n = 1 << 14
		rt, slow := besideFastDevice(t, 10e-9)
		u, v, box, steps := zeros[float64](t, rt, n), zeros[float64](t, rt, n), hybrid.Range1(0, n), 0
		heavy, light := hybrid.NewFor(rt, "heavy"), hybrid.NewFor(rt, "light")
		run := func(times int) float64 {
			began := time.Now()
			for range times {
				require.NoError(t, heavy.Run(t.Context(), hybrid.Bind(slow, box, nil, []hybrid.Operand{u})))
				require.NoError(t, light.Run(t.Context(), k.ShiftOver(box, v, u, 0)))
				steps++
			}
			return time.Since(began).Seconds() / float64(times)
		}
		run(200)
		assert.Less(t, run(100), 1.03*(2*launch+onDevice*n))

		// On its own, the light loop goes back to the host.
		for range 200 {
			require.NoError(t, light.Run(t.Context(), k.ShiftOver(box, v, u, 0)))
		}
		assert.Equal(t, 1.0, rt.Report().Loop("light").Devices[0].Share)
		same(t, slices.Repeat([]float64{float64(steps + 1)}, n), read(t, v))
	})
}

func TestOneDeviceKeepsAnArrayThatLoopsCutDifferently(t *testing.T) {
	const n = 64
	rt := open(t, "sim", &simdev.Device{})
	data := noise[float64](1, n*n)
	a, b, box := from(t, rt, data, n, n), zeros[float64](t, rt, n, n), hybrid.Range2(0, n, 0, n)
	loop := hybrid.NewFor(rt, "turn")
	for range 3 {
		require.NoError(t, loop.Run(t.Context(), k.ScatterOver(box, b, a)))
		require.NoError(t, loop.Run(t.Context(), k.TransposeOver(box, a, b)))
		require.NoError(t, loop.Run(t.Context(), k.TransposeOver(box, b, a)))
	}
	assert.Zero(t, rt.Report().Devices[1].Downloaded)
	same(t, data, read(t, a))
}
