package cudatest

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cuda"
	"github.com/troika/troika/internal/testsupport/testenv"
)

// Setting names a number in the stand-in.
type Setting string

// What the stand-in is. Set these before cuda.Find.
const (
	Devices       Setting = "devices"        // 1 at first, and at most 8
	InitError     Setting = "init_error"     // what cuInit returns: 34 is a stub, 100 no device, 803 a mismatch
	DriverVersion Setting = "driver_version" // 12040 at first, for 12.4
	NVRTCVersion  Setting = "nvrtc_version"  // likewise
	Arch          Setting = "arch"           // 90 at first; its NVRTC knows 75 to 90
	Memory        Setting = "memory"         // bytes on each device, 8 GiB at first
	ComputeMode   Setting = "compute_mode"

	Multiprocessors Setting = "multiprocessors" // 4 at first
	Tracing         Setting = "tracing"         // if 1, [StandIn.Trace] has events to return
)

// Faults to inject.
const (
	FailIn         Setting = "fail_in"         // the nth call from now that creates anything is out of memory; counts down to 0
	RefuseRects    Setting = "refuse_rects"    // if 1, every copy of several rows is refused
	RefuseModules  Setting = "refuse_modules"  // so many of the next binaries fail to load
	RefuseLaunches Setting = "refuse_launches" // so many of the next launches fail, harmlessly
)

// Copies between devices.
const (
	Unlinked       Setting = "unlinked"         // if 1, no device has access to another
	DropPeerCopies Setting = "drop_peer_copies" // if 1, they succeed and copy nothing
	PeerCopies     Setting = "peer_copies"      // a count
)

// Counts, over all devices.
const (
	Objects  Setting = "objects" // live handles of every kind
	Bytes    Setting = "bytes"   // of live device memory
	Compiles Setting = "compiles"
	Launches Setting = "launches" // those within graphs too
	Replays  Setting = "replays"
)

// StandIn is one test's own copy of the stand-in.
type StandIn struct {
	t          testing.TB
	get        func(name string) int
	set        func(name string, value int)
	lose       func(ordinal int32)
	violations func() string
	trace      func() string
}

// Use makes cuda.Find, and so hybrid.Open, see a fresh stand-in until the test
// ends. The test then fails if a rule was broken or anything is still allocated.
// Use sets environment variables, so the test cannot be parallel.
func Use(t testing.TB) *StandIn {
	t.Helper()
	Include(t)
	for _, tool := range []string{"gcc", "g++"} {
		if _, err := exec.LookPath(tool); err != nil {
			testenv.Missing(t, "the CUDA stand-in needs "+tool)
		}
	}
	dir := t.TempDir()
	s, path, err := Load(dir)
	require.NoError(t, err)
	s.t = t
	t.Setenv("TROIKA_CUDA_LIBRARY", path)
	t.Setenv("TROIKA_NVRTC_LIBRARY", path)
	if os.Getenv("TROIKA_CACHE") == "" {
		t.Setenv("TROIKA_CACHE", filepath.Join(dir, "cache"))
	}
	t.Cleanup(func() {
		// A compile may outlive the Close of its device.
		for end := time.Now().Add(10 * time.Second); s.Get(Objects) > 0 && time.Now().Before(end); {
			time.Sleep(10 * time.Millisecond)
		}
		assert.Empty(t, s.Violations(), "CUDA's rules were broken")
		assert.Zero(t, s.Get(Objects), "CUDA objects leaked, among them %d bytes of device memory", s.Get(Bytes))
	})
	return s
}

// Load is [Use] for a program that is not a test. It writes the stand-in to an empty
// folder, and returns the path to put in TROIKA_CUDA_LIBRARY and TROIKA_NVRTC_LIBRARY.
func Load(dir string) (s *StandIn, path string, err error) {
	library, err := build()
	if err != nil {
		return nil, "", err
	}
	s, path = &StandIn{}, filepath.Join(dir, "libstandin.so")
	if err := errors.Join(writeSources(dir), os.WriteFile(path, library, 0o600)); err != nil {
		return nil, "", err
	}
	return s, path, s.bind(path)
}

// Open opens one of the stand-in's devices until the test ends.
func (s *StandIn) Open(ordinal int) device.Device {
	s.t.Helper()
	found, err := cuda.Find()
	require.NoError(s.t, err)
	return testenv.Open(s.t, found[ordinal])
}

// Get returns a setting or a count.
func (s *StandIn) Get(name Setting) int { return s.get(string(name)) }

// Set changes a setting, and returns s.
func (s *StandIn) Set(name Setting, value int) *StandIn {
	s.set(string(name), value)
	return s
}

// Lose gives a device a sticky error, as a crashed kernel would.
func (s *StandIn) Lose(ordinal int) { s.lose(int32(ordinal)) }

// Violations returns the rules broken so far, one a line, and forgets them.
func (s *StandIn) Violations() string { return s.violations() }

// Include returns the folder that holds cuda.h and nvrtc.h.
func Include(t testing.TB) string {
	t.Helper()
	needLoader(t)
	for _, header := range []string{"cuda.h", "nvrtc.h"} {
		if _, err := os.Stat(filepath.Join(includeDir(), header)); err != nil {
			testenv.Missing(t, "no include/"+header+" under CUDA_PATH")
		}
	}
	return includeDir()
}

func includeDir() string {
	return filepath.Join(cmp.Or(os.Getenv("CUDA_PATH"), "/usr/local/cuda"), "include")
}

//go:embed standin
var sources embed.FS

func writeSources(dir string) error {
	sub, err := fs.Sub(sources, "standin")
	if err != nil {
		return err
	}
	return os.CopyFS(dir, sub)
}

// build returns the library's bytes. Each test loads them from a file of its
// own, and so gets its own state.
var build = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "troika-standin-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := writeSources(dir); err != nil {
		return nil, err
	}
	cmd := exec.Command("gcc", "-O1", "-Wall", "-Werror=implicit-function-declaration", "-shared", "-fPIC", "-pthread",
		"-Wl,-Bsymbolic", "-I", includeDir(), "-o", filepath.Join(dir, "out"), filepath.Join(dir, "standin.c"), "-ldl")
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the CUDA stand-in: %w\n%s", err, out)
	}
	return os.ReadFile(filepath.Join(dir, "out"))
})
