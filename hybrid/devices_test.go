package hybrid_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

func TestDeviceLists(t *testing.T) {
	sims := simdev.With(&simdev.Device{})
	broken := engine.WithDriver(device.CUDA, func() ([]device.Found, error) { return nil, errors.New("no library") })
	for list, text := range map[string]string{
		"gpu": `unknown device "gpu"`, "cpu:1": "unknown device", "sim:x": "unknown device", "cpu,cpu": "twice",
		"sim,sim:0": "twice", "cpu=1,sim": "every device or to none", "cpu=0,sim=0": "add up to 0", "cpu=-1": "share of cpu",
		"cpu=nan": "share of cpu", "sim:1": "sim:1: the driver lists 1", "cpu,cuda": "cuda: no library",
	} {
		t.Setenv("TROIKA_DEVICES", list)
		_, err := hybrid.Open(sims, broken)
		require.ErrorContains(t, err, text)
		require.ErrorContains(t, err, "TROIKA_DEVICES")
	}
	assert.Len(t, open(t, " CPU = 0.5 , Sim:0=.5,", &simdev.Device{}).Report().Loops, 0)
}

func TestSomeDevicesAreUsedOnlyByName(t *testing.T) {
	driver := func(kind device.Kind, infos ...device.Info) hybrid.Option {
		var found []device.Found
		for i, info := range infos {
			info.Kind, info.Index = kind, i
			found = append(found, device.Found{Info: info, Open: func() (device.Device, error) { return described{&simdev.Device{}, info}, nil }})
		}
		return engine.WithDriver(kind, func() ([]device.Found, error) { return found, nil })
	}
	rt, err := hybrid.Open(hybrid.WithDevices(""), driver(device.CUDA, device.Info{UUID: "a"}),
		driver(device.OpenCL, device.Info{UUID: "a"}, device.Info{HostCPU: true}, device.Info{UUID: "b"}))
	require.NoError(t, err)
	defer rt.Close()
	require.NoError(t, rt.WaitDevices(t.Context()))
	reasons := map[string]string{}
	for _, d := range rt.Report().Devices {
		reasons[d.ID], _, _ = strings.Cut(d.Reason, ";")
		assert.Equal(t, d.Reason == "", d.Used)
	}
	assert.Equal(t, map[string]string{
		"cpu": "", "cuda:0": "", "opencl:0": "it is already open as cuda:0", "opencl:1": "it is the host's own processor", "opencl:2": "",
	}, reasons)
	_, err = json.Marshal(rt.Report())
	require.NoError(t, err)
}

type described struct {
	*simdev.Device
	info device.Info
}

func (d described) Info() device.Info { return d.info }

// counter is a chain that adds one to every element of u at each step.
type counter struct {
	t       *testing.T
	rt      *hybrid.Runtime
	u, next *hybrid.Array[float64]
	steps   int
}

func newCounter(t *testing.T, rt *hybrid.Runtime, n int) *counter {
	return &counter{t: t, rt: rt, u: zeros[float64](t, rt, n), next: zeros[float64](t, rt, n)}
}

func (c *counter) run(steps int) error {
	err := hybrid.NewFor(c.rt, "count").Repeat(c.t.Context(), steps,
		k.ShiftOver(hybrid.Range1(0, c.u.Len()), c.next, c.u, 0), hybrid.Swap(c.u, c.next))
	if stopped := (*hybrid.StepError)(nil); errors.As(err, &stopped) {
		steps = stopped.Steps
	}
	c.steps += steps
	return err
}

func (c *counter) check() {
	c.t.Helper()
	same(c.t, slices.Repeat([]float64{float64(c.steps)}, c.u.Len()), read(c.t, c.u))
}

// failing returns a device whose nth operation of a kind fails, and all after.
func failing(op string, nth int64, err error) *simdev.Device {
	var seen atomic.Int64
	return &simdev.Device{Fail: func(now string) error {
		if now == op && seen.Add(1) >= nth {
			return err
		}
		return nil
	}}
}

func TestEachFailureInTurn(t *testing.T) {
	for op, cause := range map[string]error{
		"compile": errors.New("no float64"), "alloc": device.ErrNoMemory, "upload": errors.New("bus"), "launch": errors.New("busy"),
	} {
		for nth := int64(1); nth <= 2; nth++ {
			if (op == "compile" || op == "upload") && nth > 1 { // a device that has all the work does one of each
				continue
			}
			// Work moves if it may, and the report says why.
			t.Setenv("TROIKA_CACHE", t.TempDir()) // a stored split may leave the failing device untried
			c := newCounter(t, open(t, "sim:0,sim:1", &simdev.Device{}, failing(op, nth, cause)), 1000)
			require.NoError(t, c.run(2000), op)
			c.check()
			assert.Contains(t, c.rt.Report().Loop("count").Devices[len(c.rt.Report().Loop("count").Devices)-1].Reason, cause.Error())

			// A named device's failure is an error, with the steps counted exactly.
			for _, devices := range []string{"sim", "cpu=1,sim=1"} {
				c = newCounter(t, open(t, devices, failing(op, nth, cause)), 1000)
				err := c.run(20)
				require.ErrorIs(t, err, hybrid.ErrDevice, op)
				require.ErrorIs(t, err, cause)
				c.check()
				if op == "compile" || op == "alloc" {
					assert.Zero(t, c.steps)
				}
			}
		}
	}
}

func TestLostDevicePoisonsOnlyWhatItAloneHeld(t *testing.T) {
	var lose atomic.Bool
	rt := open(t, "sim", &simdev.Device{Fail: func(string) error {
		if lose.Load() {
			return device.ErrLost
		}
		return nil
	}})
	c := newCounter(t, rt, 100)
	require.NoError(t, c.run(1))
	lose.Store(true)
	require.ErrorIs(t, c.u.Read(make([]float64, 100)), hybrid.ErrPoisoned)
	same(t, make([]float64, 100), read(t, c.next))
	require.NoError(t, c.u.Write(slices.Repeat([]float64{1}, 100)))
	require.ErrorIs(t, c.run(1), device.ErrLost)
	c.check()
	assert.False(t, rt.Report().Devices[1].Used)
}

func TestTooBigForTheDevice(t *testing.T) {
	shrink(t)
	c := newCounter(t, open(t, "cpu,sim", &simdev.Device{Memory: 1 << 20}), 1<<18)
	for c.steps < 50 || c.rt.Report().Loop("count").Devices[1].Rows == 0 {
		require.NoError(t, c.run(50))
		require.Less(t, c.steps, 100000)
	}
	c.check()

	c = newCounter(t, open(t, "sim", &simdev.Device{Memory: 1 << 20}), 1<<18)
	require.ErrorIs(t, c.run(3), device.ErrNoMemory)
	c.check()
}

func TestOtherArraysMakeRoom(t *testing.T) {
	rt := open(t, "sim", &simdev.Device{Memory: 100 << 10})
	a, b := newCounter(t, rt, 5000), newCounter(t, rt, 5000)
	for range 3 {
		require.NoError(t, errors.Join(a.run(3), b.run(2)))
	}
	a.check()
	b.check()
}

func TestSharesFollowSpeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		t.Setenv("TROIKA_CACHE", t.TempDir())
		perPoint := []float64{1e-6, 3e-6}
		timed := func(i int) *simdev.Device {
			return &simdev.Device{
				Seconds:     func(_ *abi.Kernel, points int) float64 { return 20e-6 + perPoint[i]*float64(points) },
				CopySeconds: func(bytes int) float64 { return 5e-6 + float64(bytes)*1e-10 },
			}
		}
		const n = 20000
		c := newCounter(t, open(t, "sim:0,sim:1", timed(0), timed(1)), n)
		expect := func(c *counter, warm int, share float64) {
			t.Helper()
			require.NoError(t, c.run(warm))
			began := time.Now()
			require.NoError(t, c.run(20))
			assert.InEpsilon(t, 20*n*share*perPoint[0], time.Since(began).Seconds(), 0.04)
			assert.InDelta(t, share, c.rt.Report().Loop("count").Devices[0].Share, 0.02)
			c.check()
		}
		expect(c, 200, 0.75)
		perPoint[0] = 3e-6
		expect(c, 200, 0.5)
		perPoint[1] = 12e-6
		expect(c, 200, 0.8)

		// The next runtime starts from there.
		require.NoError(t, c.rt.Close())
		expect(newCounter(t, open(t, "sim:0,sim:1", timed(0), timed(1)), n), 2, 0.8)
	})
}
