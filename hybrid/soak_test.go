package hybrid_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/simdev"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
)

var (
	soakFor  = flag.Duration("soak", 2*time.Second, "how long TestSoak runs; from a minute up it also uses real drivers")
	soakSeed = flag.Uint64("soak.seed", 0, "the seed of TestSoak's first episode")
)

// TestSoak runs episodes: a runtime on random devices, which may fail, under
// actors that all use it at once. A seed fixes the devices and what each actor
// asks for, though not how they interleave.
func TestSoak(t *testing.T) {
	shrink(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	s := &soak{t: t, caches: t.TempDir(), counts: map[string]int{}}
	for _, name := range []string{"TROIKA_CACHE", "TROIKA_PARAMS", "TROIKA_TUNE"} {
		t.Setenv(name, "") // episodes change them
	}
	if *soakFor >= time.Minute {
		s.standIn = cudatest.Use(t).Set(cudatest.Devices, 2)
		accel.OpenCL(t)
	}
	s.goroutines = runtime.NumGoroutine()
	began := time.Now()
	var onDrivers time.Duration
	for seed := *soakSeed; time.Since(began) < *soakFor && !t.Failed(); seed++ {
		drivers, from := s.standIn != nil && seed%8 == 7 && onDrivers < time.Since(began)/5, time.Now()
		if s.episode(seed, drivers); drivers {
			onDrivers += time.Since(from)
		}
		if seed%64 == 63 {
			s.checkLeaks()
		}
	}
	s.checkLeaks()
	t.Logf("%v in all; the heap was %d KiB at first and %d at last", time.Since(began).Round(time.Second), s.firstHeap>>10, s.heap>>10)
	for _, name := range slices.Sorted(maps.Keys(s.counts)) {
		t.Logf("%10d %s", s.counts[name], name)
	}
}

type soak struct {
	t       *testing.T
	caches  string
	standIn *cudatest.StandIn

	goroutines      int
	closed          []weak.Pointer[hybrid.Runtime]
	firstHeap, heap uint64

	mu     sync.Mutex
	counts map[string]int
}

func (s *soak) count(what string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[what] += n
}

func (s *soak) checkLeaks() {
	for end := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		runtime.GC()
		s.closed = slices.DeleteFunc(s.closed, func(rt weak.Pointer[hybrid.Runtime]) bool { return rt.Value() == nil })
		if len(s.closed) == 0 && runtime.NumGoroutine() <= s.goroutines {
			break
		}
		if time.Now().After(end) {
			stacks := make([]byte, 1<<20)
			s.t.Fatalf("%d closed runtimes are still in memory, and %d goroutines have become %d\n%s",
				len(s.closed), s.goroutines, runtime.NumGoroutine(), stacks[:runtime.Stack(stacks, true)])
		}
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	if s.heap = stats.HeapAlloc; s.firstHeap == 0 {
		s.firstHeap = s.heap
	}
	require.Less(s.t, s.heap, s.firstHeap+8<<20, "the heap grows")
}

// harm is what an episode's devices do wrong, beside being slow.
type harm int

const (
	harmless harm = iota
	refusing      // they fill up, and fail to allocate, compile, take copies and launch
	losing        // they also lose data
)

type episode struct {
	*soak
	rt     *hybrid.Runtime
	name   string
	harm   harm
	host   bool // the CPU is free to take over any work
	sims   []*simdev.Device
	onSims bool // some work must run on devices that compile no C

	closing atomic.Bool
	commons
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func (s *soak) episode(seed uint64, drivers bool) {
	r, e := rand.New(rand.NewPCG(seed, 31)), &episode{soak: s}
	e.open(r, drivers)
	e.name = fmt.Sprint("seed ", seed, ", ", e.name)
	watchdog := time.AfterFunc(10*time.Minute, func() {
		debug.SetTraceback("all")
		panic("a hang at " + e.name)
	})
	defer watchdog.Stop()

	turns := 4 + r.IntN(12)
	if r.IntN(32) == 0 && *soakFor >= time.Minute && !drivers {
		turns *= 20 // long enough for tuners and balancers to settle
	}
	actors := e.cast(r)
	closeAt, taken := int64(r.IntN(4*turns*len(actors))), atomic.Int64{}
	var all sync.WaitGroup
	for _, a := range actors {
		all.Go(func() {
			for range turns {
				if taken.Add(1) == closeAt {
					e.closing.Store(true)
					s.count("runtimes closed in use", 1)
					assert.NoError(s.t, e.rt.Close(), e.name)
				}
				if !e.passes(a.name, a.turn()) {
					return
				}
				s.count("turns: "+a.name, 1)
			}
			if a.last != nil {
				e.passes(a.name, a.last())
			}
		})
	}
	all.Wait()
	e.passes("counter", e.checkCounter())
	for _, l := range e.rt.Report().Loops {
		for _, d := range l.Devices {
			kind, _, _ := strings.Cut(d.ID, ":")
			s.count("points on "+kind, int(d.Points))
		}
	}
	require.NoError(s.t, e.rt.Close(), e.name)
	for _, d := range e.rt.Report().Devices {
		require.Zero(s.t, d.Held, e.name)
	}
	for _, d := range e.sims {
		require.Zero(s.t, d.Held(), e.name)
	}
	if drivers {
		require.Zero(s.t, s.standIn.Get(cudatest.Objects), e.name)
		require.Empty(s.t, s.standIn.Violations(), e.name)
	}
	s.closed = append(s.closed, weak.Make(e.rt))
	s.count("episodes", 1)
}

// passes reports whether an actor may go on, and fails the test if it has met
// anything but the closing of the runtime.
func (e *episode) passes(actor string, err error) bool {
	if err != nil && (!e.closing.Load() || !errors.Is(err, hybrid.ErrClosed)) {
		e.t.Errorf("%s: %s: %v", e.name, actor, err)
	}
	return err == nil
}

func (e *episode) open(r *rand.Rand, drivers bool) {
	runtime.GOMAXPROCS(1 + r.IntN(4))
	devices := pick(r, "", "cpu", "cpu,sim", "cpu,sim", "sim:0,sim:1", "sim:0,sim:1,sim:2", "sim", "sim:0",
		"cpu=1,sim=3", "cpu=1,sim:0=0.05,sim:1=2", "sim:0=1,sim:1=1,sim:2=1")
	e.harm, e.host = harm(r.IntN(3)), devices == "" || strings.HasPrefix(devices+",", "cpu,")
	cache, tune, params := "simulated", "on", pick(r, "", fmt.Sprintf("tile_steps=%d,tile_kib=16,exchange_steps=%d", pick(r, 0, 3, 8), 1<<r.IntN(4)))
	var opts []hybrid.Option
	if drivers {
		// Each block shape and each fused form would be another compile.
		cache, tune, params = "drivers", "off", "fused_steps=0"
		devices = pick(r, "opencl:0", "cpu=1,opencl:0=2", "cuda", "cpu=1,cuda=3", "cpu,cuda", "cuda:0=1,opencl:0=1")
		e.harm, e.host = harm(r.IntN(2)), devices == "cpu,cuda"
		e.standIn.Set(cudatest.FailIn, 0).Set(cudatest.RefuseLaunches, 0)
	} else {
		e.sims, e.onSims = []*simdev.Device{e.fickle(r), e.fickle(r), e.fickle(r)}, !e.host
		none := func() ([]device.Found, error) { return nil, nil }
		opts = append(opts, simdev.With(e.sims...), engine.WithDriver(device.CUDA, none), engine.WithDriver(device.OpenCL, none))
		if r.IntN(4) > 0 { // a stored split may keep the devices out
			require.NoError(e.t, os.RemoveAll(filepath.Join(e.caches, cache)))
		}
	}
	require.NoError(e.t, errors.Join(
		os.Setenv("TROIKA_CACHE", filepath.Join(e.caches, cache)), os.Setenv("TROIKA_TUNE", tune), os.Setenv("TROIKA_PARAMS", params)))
	e.name = fmt.Sprintf("devices %q, harm %d, %q", devices, e.harm, params)
	var err error
	e.rt, err = openRuntime(append(opts, hybrid.WithDevices(devices))...)
	require.NoError(e.t, err, e.name)
}

var errInjected = errors.New("injected")

// fickle returns a device that does the episode's harm at random.
func (e *episode) fickle(r *rand.Rand) *simdev.Device {
	var mu sync.Mutex
	dice, odds, s, harm := rand.New(rand.NewPCG(r.Uint64(), 32)), pick(r, 10, 30, 100, 500), e.soak, e.harm
	flaw := pick(r, "", "", "", "alloc", "launch", "upload", "upload", "download") // the only thing that fails, if any
	oneIn := func(n int) bool {
		mu.Lock()
		defer mu.Unlock()
		return dice.IntN(n) == 0
	}
	d := &simdev.Device{
		Seconds: func(*abi.Kernel, int) float64 {
			if !oneIn(4 * odds) {
				return 0
			}
			s.count("faults: slowness", 1)
			return 2e-3
		},
		Fail: func(op string) error {
			loses := op == "download" || op == "wait"
			switch {
			case harm == harmless || op == "open" || flaw != "" && op != flaw || loses && harm != losing || !oneIn(odds):
				return nil
			case harm == losing && oneIn(8):
				s.count("faults: loss of a device", 1)
				return device.ErrLost
			case op == "alloc":
				s.count("faults: alloc", 1)
				return device.ErrNoMemory
			}
			s.count("faults: "+op, 1)
			return errInjected
		},
	}
	if harm != harmless {
		d.Memory = pick(r, 0, 0, 48<<10, 256<<10)
	}
	return d
}

// sometimes returns a context that, one time in four, ends at a random moment.
func sometimes(r *rand.Rand) (context.Context, context.CancelFunc) {
	if r.IntN(4) > 0 {
		return context.Background(), func() {}
	}
	return context.WithTimeout(context.Background(), time.Duration(r.Int64N(1<<r.IntN(24))))
}

// excuse returns err unless the docs allow it of this episode's devices and of ctx.
func (e *episode) excuse(ctx context.Context, err error) error {
	switch {
	case err == nil || errors.Is(err, hybrid.ErrClosed):
		return err
	case errors.Is(err, hybrid.ErrPoisoned):
		if e.harm != losing {
			return err
		}
		e.count("errors: ErrPoisoned", 1)
	case errors.Is(err, hybrid.ErrDevice) && (e.harm == losing || e.harm == refusing && !e.host):
		e.count("errors: ErrDevice", 1)
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil:
		e.count("errors: cancelled", 1)
	default:
		return err
	}
	return nil
}
