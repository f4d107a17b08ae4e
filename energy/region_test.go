package energy_test

import (
	"encoding/json"
	"math"
	"os/exec"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/energy"
	"github.com/troika/troika/hybrid"
)

func TestRegionsAndLoopsGetTheirJoules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, rt := newSupply(10), open(t)
		m := monitor(t, rt, s.meter(""))
		m.Region("all").Begin()
		for range 20 {
			m.Region("hot").Do(func() { s.work(0.0503, 90) })
			s.work(0.1, 0)
			require.NoError(t, hybrid.NewFor(rt, "loop").Repeat(t.Context(), 3, hybrid.Do(func() error { s.work(0.01, 30); return nil })))
		}
		reads := s.reads
		for range 5000 { // short calls that follow each other
			m.Region("tight").Do(func() { s.work(20e-6, 50) })
		}
		assert.Less(t, s.reads-reads, 200)
		m.Region("hot").End() // has no Begin

		report := rt.Report().Sections[energy.Section].(energy.Report)
		for name, joules := range map[string]float64{"hot": 100.6, "loop": 24, "tight": 6, "all": 150.6} {
			require.NotNil(t, report.Region(name).Joules, name)
			assert.InEpsilon(t, joules, *report.Region(name).Joules, 0.03, name)
		}
		assert.EqualValues(t, 20, report.Region("hot").Calls)
		assert.InDelta(t, 0.6, report.Region("loop").Seconds, 1e-9)
		require.NoError(t, m.Close())
		assert.Equal(t, report, m.Report())
	})
}

func TestAMissingReadingIsUnknownAndNotZero(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSupply(10)
		m := monitor(t, nil, s.meter(""))
		m.Region("blink").Do(func() { s.work(0.0004, 90) })
		for range 2000 { // no tick belongs to either
			m.Region("left").Do(func() { s.work(100e-6, 90) })
			m.Region("right").Do(func() { s.work(100e-6, 5) })
		}
		for _, r := range m.Report().Regions {
			assert.Nil(t, r.Joules, r.Name)
			assert.Equal(t, "too short for simulated, which ticks every 1ms", r.Reason)
			assert.Positive(t, r.Seconds)
		}
		text, err := json.Marshal(m.Report().Region("blink"))
		require.NoError(t, err)
		assert.Contains(t, string(text), `"joules":null`)

		for reason, next := range map[string]float64{"did not move": 5, "went from 5 to 4": 4, "went from 5 to NaN": math.NaN()} {
			total := 5.0
			m := monitor(t, nil, energy.Meter{Name: "odd", Tick: time.Millisecond, Joules: func() (float64, error) { return total, nil }})
			m.Region("long").Do(func() { total = next; time.Sleep(time.Second) })
			assert.Nil(t, m.Report().Region("long").Joules)
			assert.Contains(t, m.Report().Region("long").Reason, reason)
		}
	})
}

func TestWithNoMeterTheReportSaysWhy(t *testing.T) {
	m, err := energy.Open(open(t), energy.WithSysfs(t.TempDir()))
	require.NoError(t, err)
	defer m.Close()
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for range 100 {
				m.Region("work").Do(func() { m.Report() })
			}
		})
	}
	callers.Wait()
	report := m.Report()
	assert.EqualValues(t, 400, report.Region("work").Calls)
	if report.Meters[0].Readable {
		t.Skip("this machine has a GPU with a meter")
	}
	assert.Contains(t, report.Meters[0].Reason, "no RAPL zone")
	assert.Contains(t, report.Meters[1].Reason, "NVML")
	assert.Nil(t, report.Region("work").Joules)
	err = m.Minimize(7)
	require.ErrorIs(t, err, energy.ErrNoMeter)
	require.ErrorContains(t, err, "no RAPL zone")
	_, err = energy.Open(nil, energy.WithMeters(energy.Meter{}))
	require.ErrorIs(t, err, energy.ErrInvalid)
}

func TestImportsStayLight(t *testing.T) {
	for pkg, heavy := range map[string]string{".": "gonum.org/v1/plot", "../hybrid": "gonum.org/v1/plot|go-nvml"} {
		out, err := exec.Command("go", "list", "-deps", pkg).Output()
		require.NoError(t, err)
		assert.NotRegexp(t, heavy, string(out))
	}
}
