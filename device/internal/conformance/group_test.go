//go:build linux

package conformance

import (
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/testsupport/testenv"
)

// A signal to the process group also reaches the linker that a driver runs.
func TestSignalsToTheProcessGroup(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles kernels afresh")
	}
	inChild(t, func(t *testing.T, find func() device.Found) {
		found := find()
		if found.Info.Kind != device.OpenCL { // NVRTC starts no process
			return
		}
		require.NoError(t, syscall.Setpgid(0, 0))
		signals, stop := make(chan os.Signal, 1), make(chan bool)
		signal.Notify(signals, syscall.SIGTERM)
		defer func() { stop <- true }()
		go func() {
			for {
				select {
				case <-stop:
					return
				case <-time.After(2 * time.Millisecond):
					assert.NoError(t, syscall.Kill(-os.Getpid(), syscall.SIGTERM))
				}
			}
		}()
		newRig(t, testenv.Open(t, found)).works()
		<-signals
	})
}
