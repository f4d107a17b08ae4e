package energy

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/troika/troika/energy/internal/nvidia"
	"github.com/troika/troika/energy/internal/sysfs"
)

const (
	raplTick = time.Millisecond
	nvmlTick = 100 * time.Millisecond // the slowest that GPUs are reported to have
)

// A Meter is an energy counter. The meters of one [Monitor] must not overlap.
type Meter struct {
	Name string
	// Joules returns a running total. Calls never overlap.
	Joules func() (float64, error)
	// Tick is the time between updates of the total.
	Tick time.Duration
	// Device is what it measures: "cpu", the UUID of a GPU, a name from
	// TROIKA_DEVICES such as "opencl:0", or "" for the whole machine.
	Device string
}

// counter is a meter in use. One that fails stays failed, since its total
// could have missed any amount.
type counter struct {
	Meter
	tick int64 // nanoseconds, as are all times

	mu          sync.Mutex
	first, last float64
	readAt      int64
	err         error
}

func newCounter(m Meter) (*counter, error) {
	if m.Joules == nil || m.Tick <= 0 {
		return nil, fmt.Errorf("energy: %w: meter %q needs Joules and a positive Tick", ErrInvalid, m.Name)
	}
	c := &counter{Meter: m, tick: int64(m.Tick), last: math.Inf(-1), readAt: -int64(m.Tick)}
	c.first, _ = c.read(0)
	return c, nil
}

// read returns the total. Readers close together share a reading, which bounds
// what any number of regions can cost.
func (c *counter) read(now int64) (float64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil && now-c.readAt > c.tick/8 {
		total, err := c.Joules()
		switch {
		case err != nil:
			c.err = err
		case !(total >= c.last) || math.IsInf(total, 0):
			c.err = fmt.Errorf("its total went from %v to %v", c.last, total)
		default:
			c.last, c.readAt = total, now
		}
	}
	return c.last, c.err
}

var errClosed = errors.New("the monitor is closed")

func (c *counter) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		c.err = errClosed
	}
}

// findMeters returns the machine's meters, and notes those that it lacks.
func (m *Monitor) findMeters(root string) (meters []Meter) {
	if rapl, err := sysfs.OpenRAPL(root); err != nil {
		m.missing = append(m.missing, MeterReport{Name: "rapl", Reason: err.Error()})
	} else {
		meters = append(meters, Meter{Name: "rapl", Joules: rapl.Joules, Tick: raplTick, Device: "cpu"})
	}
	gpus, err := nvidia.Find()
	if err != nil {
		m.missing = append(m.missing, MeterReport{Name: "nvml", Reason: err.Error()})
	}
	for _, g := range gpus {
		meters = append(meters, Meter{Name: "nvml:" + g.UUID(), Joules: g.Joules, Tick: nvmlTick, Device: g.UUID()})
	}
	m.gpus = gpus
	return meters
}
