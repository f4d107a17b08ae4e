//go:build linux

package conformance

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cuda"
	"github.com/troika/troika/device/opencl"
	"github.com/troika/troika/internal/testsupport/testenv"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
)

const childVar = "TROIKA_TEST_CHILD"

// inChild runs f for each device in a new process, where no driver has started
// and nothing is cached. It is for f to call find.
func inChild(t *testing.T, f func(t *testing.T, find func() device.Found)) {
	if id := os.Getenv(childVar); id != "" {
		f(t, func() device.Found {
			find := opencl.Find
			if strings.HasPrefix(id, "cuda") {
				find = cuda.Find
			}
			all, err := find()
			for _, found := range all {
				if found.Info.ID() == id {
					return found
				}
			}
			panic(fmt.Sprint("no ", id, ": ", err))
		})
		return
	}
	name := t.Name()
	accel.EachFound(t, func(t *testing.T, found device.Found) {
		cmd := exec.Command(os.Args[0], "-test.run=^"+strings.ReplaceAll(name, "/", "$/^")+"$", "-test.v", "-test.timeout=5m")
		cmd.Env = append(os.Environ(), childVar+"="+found.Info.ID(), "TROIKA_CACHE="+t.TempDir(),
			"POCL_CACHE_DIR="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		require.Contains(t, string(out), "--- PASS: "+name)
	})
}

var (
	nowhere *int
	zero    int
)

func recovers(t *testing.T) {
	assert.Panics(t, func() { runtime.KeepAlive(*nowhere) })
	assert.Panics(t, func() { runtime.KeepAlive(1 / zero) })
}

func arrives(t *testing.T, signals chan os.Signal, sig syscall.Signal) {
	assert.NoError(t, syscall.Kill(os.Getpid(), sig))
	select {
	case got := <-signals:
		assert.Equal(t, sig, got)
	case <-time.After(30 * time.Second):
		t.Errorf("%v did not arrive", sig)
	}
}

func TestSignalsAfterEachStage(t *testing.T) {
	inChild(t, func(t *testing.T, find func() device.Found) {
		signals := make(chan os.Signal, 1)
		sent := []syscall.Signal{syscall.SIGUSR1, syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR2}
		for _, sig := range sent {
			signal.Notify(signals, sig)
		}
		check := func() {
			for _, sig := range sent {
				arrives(t, signals, sig)
			}
			recovers(t)
		}
		r := newRig(t, testenv.Open(t, find()))
		check()
		divide := r.function("divide")
		check()
		r.works()
		check()

		if r.dev.Info().Kind == device.OpenCL { // the stand-in's would trap
			r.ok(r.q.Launch(single(divide, put(r, []int32{1, 0}))))
			r.ok(r.q.Wait())
			check()
		}
	})
}

func TestSignalsWhileADriverWorks(t *testing.T) {
	inChild(t, func(t *testing.T, find func() device.Found) {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, os.Interrupt)
		var done atomic.Bool
		var wg sync.WaitGroup
		defer wg.Wait()
		defer done.Store(true)
		wg.Go(func() {
			for !done.Load() {
				recovers(t)
				arrives(t, signals, syscall.SIGINT)
				time.Sleep(2 * time.Millisecond)
			}
		})
		newRig(t, testenv.Open(t, find())).works()
	})
}

func TestExitWhileADriverWorks(t *testing.T) {
	if raceDetector {
		t.Skip("the race detector ends a program by C's exit, which destroys a driver's globals while it works")
	}
	for _, delay := range []time.Duration{0, 20 * time.Millisecond, 150 * time.Millisecond} {
		t.Run(delay.String(), func(t *testing.T) {
			inChild(t, func(_ *testing.T, find func() device.Found) {
				go func() {
					dev, _ := find().Open()
					_, _ = dev.Compile(kernels)
				}()
				time.Sleep(delay)
			})
		})
	}
}
