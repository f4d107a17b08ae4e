package conformance

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/testenv"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
)

func TestAllocationLimits(t *testing.T) {
	each(t, func(r rig) {
		_, err := r.dev.Alloc(r.dev.Info().MaxBuffer + 1)
		require.ErrorIs(r, err, device.ErrNoMemory)
		_, err = r.dev.Alloc(-1)
		require.Error(r, err)
		empty, err := r.dev.Alloc(0)
		r.ok(err)
		r.ok(empty.Free())
		r.ok(empty.Free())
	})
}

// The stand-in counts what is left.
func TestManyBuffers(t *testing.T) {
	each(t, func(r rig) {
		count := 10_000
		if r.dev.Info().Kind == device.OpenCL {
			count = 1000 // each waits for the device
		}
		for i := range count {
			b, err := r.dev.Alloc(1 + i)
			r.ok(err)
			r.ok(b.Free())
		}
	})
}

func TestCloseWaitsForWhatIsStillHeld(t *testing.T) {
	each(t, func(r rig) {
		b := put(r, []byte("kept"))
		r.ok(r.dev.Close())
		_, err := r.dev.Alloc(1)
		require.ErrorContains(r, err, "closed")
		require.Equal(r, "kept", string(get[byte](r, b, 4)))
		r.ok(r.q.Close())
		require.ErrorContains(r, r.q.Zero(b, 0, 1), "closed")
	})
}

func TestCloseDuringACompile(t *testing.T) {
	each(t, func(r rig) {
		r.ok(r.q.Close())
		done := make(chan error)
		go func() {
			p, err := r.dev.Compile(kernels + "/* not in the store */")
			if err == nil { // it won the race
				err = p.Free()
			}
			done <- err
		}()
		time.Sleep(5 * time.Millisecond)
		r.ok(r.dev.Close())
		if err := <-done; err != nil {
			require.ErrorContains(r, err, "closed")
		}
	})
}

func TestDevicesDoNotMix(t *testing.T) {
	accel.EachFound(t, func(t *testing.T, found device.Found) {
		a, b := newRig(t, testenv.Open(t, found)), newRig(t, testenv.Open(t, found))
		mine, theirs := put(a, make([]uint32, 64)), put(b, make([]uint32, 64))
		require.ErrorContains(t, a.q.Zero(theirs, 0, 1), "another device")
		require.ErrorContains(t, a.q.Launch(advance(b.function("advance"), mine, 1, 1, 1)), "another device")
		a.ok(errors.Join(a.q.Wait(), b.q.Wait()))
	})
}

// session uses one of everything, and frees what it got.
func session(dev device.Device) (result uint32, err error) {
	finally := func(free func() error) { err = errors.Join(err, free()) }
	p, err := dev.Compile(kernels)
	if err != nil {
		return 0, err
	}
	defer finally(p.Free)
	f, err := p.Function("advance")
	if err != nil {
		return 0, err
	}
	data := make([]uint32, 3<<18) // more than one part of the staging memory
	host, rect := whole(data)
	b, err := dev.Alloc(rect.Width)
	if err != nil {
		return 0, err
	}
	defer finally(b.Free)
	q, err := dev.NewQueue()
	if err != nil {
		return 0, err
	}
	defer finally(q.Close)
	g, err := q.(device.Recorder).Record([]device.Launch{*advance(f, b, 1, 1, 42)})
	if err != nil {
		return 0, err
	}
	defer finally(g.Free)
	err = errors.Join(q.Upload(b, host, rect), q.(device.Recorder).Replay(g), q.Download(host, b, rect), q.Wait())
	return data[0], err
}

func TestEachAllocationFailsInTurn(t *testing.T) {
	s := cudatest.Use(t)
	dev := s.Open(0)
	failures := 0
	for n := 1; s.Get(cudatest.FailIn) == 0; n++ {
		s.Set(cudatest.FailIn, n)
		if result, err := session(dev); err != nil {
			require.ErrorIs(t, err, device.ErrNoMemory, "call %d", n)
			failures++
		} else {
			require.EqualValues(t, 42, result)
		}
		require.Equal(t, 1, s.Get(cudatest.Objects), "only the context outlives call %d", n)
	}
	require.GreaterOrEqual(t, failures, 12)
}

func TestALostDeviceStaysLostAndSparesTheOther(t *testing.T) {
	s := cudatest.Use(t).Set(cudatest.Devices, 2)
	r, other := newRig(t, s.Open(1)), s.Open(0)
	require.NotEqual(t, r.dev.Info().UUID, other.Info().UUID)
	f, b := r.function("advance"), put(r, make([]uint32, 64))
	untouched := []uint32{9}
	host, rect := whole(untouched)
	r.ok(r.q.Download(host, b, rect))
	s.Lose(1)

	_, allocErr := r.dev.Alloc(1)
	_, compileErr := r.dev.Compile(kernels)
	for i, err := range []error{allocErr, compileErr, r.q.Wait(), r.q.Launch(advance(f, b, 1, 1, 1)), r.q.Zero(b, 0, 1)} {
		require.ErrorIs(t, err, device.ErrLost, fmt.Sprint(i))
		require.ErrorContains(t, err, "cuda:1")
	}
	r.ok(r.q.Close())
	require.EqualValues(t, 9, untouched[0])

	result, err := session(other)
	r.ok(err)
	require.EqualValues(t, 42, result)
}
