package energy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/troika/troika/device"
	"github.com/troika/troika/energy/internal/nvidia"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/engine"
)

// Errors of this package wrap one of these where they apply.
var (
	// ErrInvalid is a wrong argument, profile or plan.
	ErrInvalid = errors.New("invalid input")
	// ErrNoMeter is a request that needs joules where none can be read.
	ErrNoMeter = errors.New("no energy meter can be read")
)

const (
	// Section is the name of the [Report] among the runtime's sections.
	Section = "energy"

	maxRegions = 4096
	// pollEvery is well under the time in which a RAPL counter wraps.
	pollEvery = 10 * time.Second
	// A comparison spans this many ticks, so that rounding to ticks moves it by about 1%.
	windowTicks = 32
	minWindow   = 20 * time.Millisecond
)

// A Monitor charges the joules of some meters to loops and regions. It is safe
// for concurrent use.
type Monitor struct {
	rt       *hybrid.Runtime
	epoch    time.Time
	counters []*counter
	missing  []MeterReport
	gpus     []nvidia.GPU
	governor atomic.Pointer[governor] // of the plan applied last
	nesting  atomic.Pointer[nesting]  // while a profile is taken
	stop     chan struct{}
	polling  sync.WaitGroup

	mu      sync.RWMutex
	regions map[string]*Region
	final   *Report // once closed
}

// An Option changes where meters and clocks are found.
type Option func(*options)

type options struct {
	sysfs  string
	meters []Meter
	given  bool
}

func newOptions(opts []Option) options {
	o := options{sysfs: "/sys"}
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// WithSysfs names the folder where sysfs is mounted, if that is not /sys.
func WithSysfs(root string) Option { return func(o *options) { o.sysfs = root } }

// WithMeters uses the given meters in place of RAPL and NVML.
func WithMeters(meters ...Meter) Option {
	return func(o *options) { o.meters, o.given = append(o.meters, meters...), true }
}

// Open starts measuring each loop of a runtime as a region of the loop's name,
// and adds the [Report] to the runtime's. rt may be nil, to measure only regions;
// it can have one monitor at a time. Having no meter is not an error.
func Open(rt *hybrid.Runtime, opts ...Option) (*Monitor, error) {
	m := &Monitor{rt: rt, stop: make(chan struct{}), regions: map[string]*Region{}}
	o := newOptions(opts)
	if !o.given {
		o.meters = m.findMeters(o.sysfs)
	}
	m.epoch = time.Now()
	for _, meter := range o.meters {
		c, err := newCounter(meter)
		if err != nil {
			return nil, err
		}
		if c.err != nil {
			m.missing = append(m.missing, MeterReport{Name: c.Name, Reason: c.err.Error()})
		} else {
			m.counters = append(m.counters, c)
		}
	}
	if len(m.counters) > 0 {
		m.polling.Go(m.poll)
	}
	if rt != nil {
		rt.SetMeter(func(loop string) hybrid.Marker { return m.Region(loop) })
		(*engine.Runtime)(rt).SetSection(Section, func() any { return m.Report() })
	}
	return m, nil
}

func (m *Monitor) now() int64 { return int64(time.Since(m.epoch)) }

func (m *Monitor) poll() {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			m.total()
		case <-m.stop:
			return
		}
	}
}

// total adds up the meters, and reports whether all could be read.
func (m *Monitor) total() (joules float64, ok bool) {
	ok = len(m.counters) > 0
	for _, c := range m.counters {
		total, err := c.read(m.now())
		joules, ok = joules+total, ok && err == nil
	}
	return joules, ok
}

// window is the least time over which to compare two totals.
func (m *Monitor) window() time.Duration {
	window := minWindow
	for _, c := range m.counters {
		window = max(window, windowTicks*c.Tick)
	}
	return window
}

// needMeters returns an error unless joules can be read.
func (m *Monitor) needMeters() error {
	if _, ok := m.total(); ok {
		return nil
	}
	reasons := ""
	for _, meter := range m.meterReports() {
		if !meter.Readable {
			reasons += "; " + meter.Name + ": " + meter.Reason
		}
	}
	return fmt.Errorf("energy: %w%s", ErrNoMeter, reasons)
}

// Minimize makes joules the objective of the runtime's loops and tuners. Each
// may be up to slowdown percent slower than at its fastest. It changes no clock
// and needs no privilege beyond reading a meter. Work is never moved to a device
// that no meter covers. With no meter it returns [ErrNoMeter] and changes nothing.
func (m *Monitor) Minimize(slowdown float64) error {
	if m.rt == nil {
		return fmt.Errorf("energy: %w: Minimize needs a Monitor opened on a Runtime", ErrInvalid)
	}
	if err := errors.Join(checkSlowdown(slowdown), m.needMeters()); err != nil {
		return err
	}
	return m.rt.SetObjective(&hybrid.Objective{Name: "joules", Read: m.total, Window: m.window(), Slowdown: slowdown, Covers: m.covers})
}

func (m *Monitor) covers(info device.Info) bool {
	return slices.ContainsFunc(m.counters, func(c *counter) bool {
		return c.Device == "" || c.Device == info.ID() || strings.EqualFold(c.Device, info.UUID) ||
			info.HostCPU && c.Device == string(device.CPU)
	})
}

// Close ends any plan, makes time the runtime's objective again, and lets go of
// the meters. The report stays as it is now. Closing twice is harmless.
func (m *Monitor) Close() error {
	err := m.governor.Load().end("the monitor was closed")
	report := m.Report()
	m.mu.Lock()
	closed := m.final != nil
	m.final = &report
	m.mu.Unlock()
	if closed {
		return nil
	}
	if m.rt != nil {
		m.rt.SetMeter(nil)
		err = errors.Join(err, m.rt.SetObjective(nil))
	}
	close(m.stop)
	m.polling.Wait()
	for _, c := range m.counters {
		c.stop()
	}
	for _, g := range m.gpus {
		err = errors.Join(err, g.Close())
	}
	return err
}
