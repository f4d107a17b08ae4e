package hybrid

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/device/cuda"
	"github.com/troika/troika/device/opencl"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/internal/runtime/pool"
)

// largeArray is the size of array, in bytes, that starts the search for devices.
const largeArray = 1 << 20

var errRuntimeClosed = fmt.Errorf("the Runtime is %w", ErrClosed)

// Runtime owns the devices, one pool of threads, and what its loops have learned.
type Runtime struct {
	options
	selection selection
	ranks     *ranks // nil unless it is one of several
	pool      pool.Pool
	kernels   sync.Map // of *abi.Kernel to *kernelInfo
	tables    sync.Map // of package variables' addresses to *table
	lent      sync.Map // of section names to direct.Reporter
	tasks     atomic.Pointer[scheduler]
	timelines atomic.Pointer[[]*Timeline] // nil unless some are recording
	closed    atomic.Bool

	meter     atomic.Pointer[func(string) Marker]
	objective atomic.Pointer[objective]
	baselines atomic.Int32 // tuners that are timing their fastest values for the objective

	discovering sync.Once
	discovered  chan struct{}
	inventory   atomic.Pointer[inventory]

	mu       sync.RWMutex
	arrays   map[*array]struct{}
	lastID   uint64
	loops    map[string]*loop
	tuners   map[string]*Tuner
	sections map[string]func() any
}

type options struct {
	devices, from string // the selection, and where it came from
	drivers       []driver
	log           *slog.Logger
	untuned       bool
	network       Network
	seat, seats   int // see WithHostShare
}

// Option changes how a Runtime is opened.
type Option func(*options)

// WithDevices names the devices to use, in place of TROIKA_DEVICES: a list such
// as "cpu,cuda:1", or "cpu=0.3,opencl=0.7" to pin their shares. An empty list
// lets Troika choose.
func WithDevices(list string) Option {
	return func(o *options) { o.devices, o.from = list, "WithDevices" }
}

// WithDriver adds a kind of device, or replaces the driver of a kind.
func WithDriver(kind device.Kind, find func() ([]device.Found, error)) Option {
	return func(o *options) {
		o.drivers = slices.DeleteFunc(o.drivers, func(d driver) bool { return d.kind == kind })
		o.drivers = append(o.drivers, driver{kind, find})
	}
}

// WithLogger sends a record of each decision to log. By default there are none.
// Its handler is called with locks held, so it must not call the Runtime.
func WithLogger(log *slog.Logger) Option { return func(o *options) { o.log = log } }

// Open returns a runtime on the CPU and every GPU, or on the devices that
// TROIKA_DEVICES names. Named devices are opened now, and one that cannot be is
// an error; others are opened in the background once there is work for them.
//
// TROIKA_TUNE=off holds the runtime's own speed constants at their defaults.
func Open(opts ...Option) (*Runtime, error) {
	rt := &Runtime{
		options: options{
			devices: os.Getenv("TROIKA_DEVICES"), from: "TROIKA_DEVICES",
			drivers: []driver{{device.CUDA, cuda.Find}, {device.OpenCL, opencl.Find}},
		},
		discovered: make(chan struct{}),
		tuners:     map[string]*Tuner{},
		arrays:     map[*array]struct{}{}, loops: map[string]*loop{}, sections: map[string]func() any{},
	}
	for _, opt := range opts {
		opt(&rt.options)
	}
	if rt.log == nil {
		rt.log = slog.New(slog.DiscardHandler)
	}
	if err := rt.join(rt.configure()); err != nil {
		return nil, fmt.Errorf("hybrid: %w", err)
	}
	return rt, nil
}

// configure applies the settings that can be wrong.
func (rt *Runtime) configure() error {
	if err := cpu.CheckArithmetic(); err != nil {
		return fmt.Errorf("%w: %w", ErrDevice, err)
	}
	switch tune := os.Getenv("TROIKA_TUNE"); strings.ToLower(strings.TrimSpace(tune)) {
	case "", "on":
	case "off":
		rt.untuned = true
	default:
		return invalid("TROIKA_TUNE is %q; use on or off", tune)
	}
	if rt.seat < 0 || rt.seat >= max(rt.seats, 1) {
		return invalid("WithHostShare(%d, %d): the index runs from 0 up to the count", rt.seat, rt.seats)
	}
	if err := rt.openNamed(); err != nil {
		return fmt.Errorf("%s %q: %w", rt.from, rt.devices, err)
	}
	return nil
}

func (rt *Runtime) openNamed() (err error) {
	kinds := []device.Kind{device.CPU}
	for _, d := range rt.drivers {
		kinds = append(kinds, d.kind)
	}
	if rt.selection, err = parseSelection(rt.devices, kinds); err != nil || len(rt.selection) == 0 {
		return err
	}
	v, err := rt.survey()
	if err != nil {
		return errors.Join(err, v.close())
	}
	rt.inventory.Store(v)
	rt.discovering.Do(func() { close(rt.discovered) })
	return nil
}

// Close saves what was learned, closes every array and releases the devices. It
// waits for runs and tasks that have begun; other tasks fail with [ErrClosed].
// Closing twice is harmless.
func (rt *Runtime) Close() error {
	rt.mu.Lock()
	already := rt.closed.Swap(true)
	arrays, loops := slices.Collect(maps.Keys(rt.arrays)), slices.Collect(maps.Values(rt.loops))
	rt.mu.Unlock()
	if already {
		return nil
	}
	rt.closeTasks()
	for _, a := range arrays {
		a.close()
	}
	for _, l := range loops {
		l.save()
	}
	for _, t := range rt.userTuners() {
		t.save()
	}
	for name, state := range rt.lent.Range {
		if err := state.(direct.Reporter).Save(); err != nil {
			rt.log.Warn("timings not saved", "section", name, "error", err)
		}
	}
	rt.pool.Close()
	if v := rt.inventory.Load(); v != nil {
		return errors.Join(v.close(), rt.leave())
	}
	return rt.leave()
}

func (rt *Runtime) register(a *array) error {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if rt.closed.Load() {
		return errRuntimeClosed
	}
	rt.lastID++
	a.id, rt.arrays[a] = rt.lastID, struct{}{}
	if a.len()*a.elemSize >= largeArray {
		rt.discover()
	}
	return nil
}

func (rt *Runtime) unregister(a *array) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	delete(rt.arrays, a)
}
