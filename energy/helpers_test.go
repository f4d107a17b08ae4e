package energy_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/energy"
	"github.com/troika/troika/hybrid"
	sim "github.com/troika/troika/internal/testsupport/energysim"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// supply is a simulated counter, which shows what was used up to its last tick.
type supply struct {
	idle float64 // watts

	mu     sync.Mutex
	began  time.Time
	spent  float64
	active []load
	reads  int
}

type load struct {
	from, to time.Time
	watts    float64
}

func newSupply(idle float64) *supply { return &supply{idle: idle, began: time.Now()} }

// draw adds a load from now on, and returns its length.
func (s *supply) draw(seconds, watts float64) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := time.Duration(seconds * 1e9)
	s.active = append(s.active, load{time.Now(), time.Now().Add(d), watts})
	return d
}

func (s *supply) work(seconds, watts float64) { time.Sleep(s.draw(seconds, watts)) }

// at returns the joules up to a time, which must never go back.
func (s *supply) at(now time.Time) float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reads++
	total, left := s.idle*now.Sub(s.began).Seconds(), s.active[:0]
	for _, l := range s.active {
		if l.to.Before(now) {
			s.spent += l.watts * l.to.Sub(l.from).Seconds()
		} else {
			total, left = total+l.watts*max(now.Sub(l.from).Seconds(), 0), append(left, l)
		}
	}
	s.active = left
	return total + s.spent
}

func (s *supply) joules() float64 { return s.at(time.Now().Truncate(time.Millisecond)) }

func (s *supply) meter(device string) energy.Meter {
	return energy.Meter{Name: "simulated", Tick: time.Millisecond, Device: device, Joules: func() (float64, error) { return s.joules(), nil }}
}

// over returns the time and energy of f.
func (s *supply) over(f func()) energy.Total {
	began, before := time.Now(), s.joules()
	f()
	return energy.Total{Seconds: time.Since(began).Seconds(), Joules: s.joules() - before}
}

func monitor(t *testing.T, rt *hybrid.Runtime, meters ...energy.Meter) *energy.Monitor {
	t.Helper()
	m, err := energy.Open(rt, energy.WithMeters(meters...))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, m.Close()) })
	return m
}

func open(t *testing.T, opts ...hybrid.Option) *hybrid.Runtime {
	t.Helper()
	t.Setenv("TROIKA_CACHE", t.TempDir())
	rt, err := hybrid.Open(append([]hybrid.Option{hybrid.WithDevices("cpu")}, opts...)...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, rt.Close()) })
	return rt
}

var (
	desktop    = sim.Processor{MHz: []int{1200, 1500, 1800, 2000, 2200, 2400, 2600, 2800, 3000}, Static: 25, Dynamic: 90}
	twoRegions = []sim.Region{
		{Name: "copy", Memory: 0.018, Arithmetic: 0.002, Calls: 1},
		{Name: "solve", Memory: 0.001, Arithmetic: 0.019, Calls: 1},
	}
)

func plan(t *testing.T, regions []sim.Region, slowdown float64) *energy.Plan {
	t.Helper()
	p, err := energy.NewPlan(desktop.Profile(regions, desktop.MHz), energy.PlanOptions{Slowdown: slowdown})
	require.NoError(t, err)
	return p
}

// chip is a simulated processor and its program, as a meter and a clock.
type chip struct {
	sim.Processor
	*supply
	regions []sim.Region
	mhz     int
	refuse  error
}

func newChip(regions []sim.Region) *chip {
	return &chip{Processor: desktop, supply: newSupply(0), regions: regions, mhz: 3000}
}

func (c *chip) Frequencies() []int { return c.MHz }
func (c *chip) Close() error       { return nil }

func (c *chip) Set(mhz int) error {
	if c.refuse == nil {
		c.mhz = mhz
	}
	return c.refuse
}

// run goes through the program n times.
func (c *chip) run(m *energy.Monitor, n int) energy.Total {
	return c.over(func() {
		for range n {
			for _, r := range c.regions {
				m.Region(r.Name).Do(func() { c.work(c.Call(r, c.mhz)) })
			}
		}
	})
}

func (c *chip) program(m *energy.Monitor, n int) func(context.Context) error {
	return func(context.Context) error { c.run(m, n); return nil }
}
