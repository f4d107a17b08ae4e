package energy

import (
	"maps"
	"slices"
	"strings"
)

// Report is a snapshot of a [Monitor]. It encodes as JSON. Joules that are not
// known are nil, and a Reason says why.
type Report struct {
	Meters  []MeterReport  `json:"meters"`
	Regions []RegionReport `json:"regions"` // with the loops, by name
	Plan    *PlanReport    `json:"plan,omitempty"`
}

// MeterReport describes a meter, or a kind of meter that cannot be read.
type MeterReport struct {
	Name     string   `json:"name"`
	Readable bool     `json:"readable"`
	Joules   *float64 `json:"joules"` // since the monitor was opened
	Reason   string   `json:"reason,omitempty"`
}

// RegionReport describes a region or a loop.
type RegionReport struct {
	Name    string   `json:"name"`
	Calls   int64    `json:"calls"`
	Seconds float64  `json:"seconds"`
	Joules  *float64 `json:"joules"`
	Reason  string   `json:"reason,omitempty"`
	// Meters holds the joules of each meter that has a figure for the region.
	Meters map[string]float64 `json:"meters,omitempty"`
}

// PlanReport describes the plan that was applied last.
type PlanReport struct {
	Active bool           `json:"active"`
	MHz    map[string]int `json:"mhz"` // by region, after any backing off
	// Slowdown and Saving are percentages, as last measured against the highest frequency.
	Slowdown *float64 `json:"slowdown_percent"`
	Saving   *float64 `json:"saving_percent"`
	Reason   string   `json:"reason,omitempty"` // why it last backed off, or ended
}

// Region returns the report of a region or loop, or the zero RegionReport.
func (r Report) Region(name string) RegionReport {
	if i := slices.IndexFunc(r.Regions, func(r RegionReport) bool { return r.Name == name }); i >= 0 {
		return r.Regions[i]
	}
	return RegionReport{}
}

// Report returns what has been measured, calls that are still running included.
func (m *Monitor) Report() Report {
	m.mu.RLock()
	final := m.final
	m.mu.RUnlock()
	if final != nil {
		return *final
	}
	report := Report{Meters: m.meterReports(), Regions: []RegionReport{}, Plan: m.governor.Load().report()}
	for _, region := range m.allRegions() {
		t := region.snapshot()
		r := RegionReport{Name: region.name, Calls: t.calls, Seconds: t.seconds(), Meters: map[string]float64{}}
		var joules float64
		if joules, r.Reason = m.joules(t); r.Reason == "" {
			r.Joules = &joules
		}
		for i, c := range m.counters {
			if joules, reason := m.share(t, i); reason == "" {
				r.Meters[c.Name] += joules
			}
		}
		report.Regions = append(report.Regions, r)
	}
	return report
}

func (m *Monitor) allRegions() []*Region {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.SortedFunc(maps.Values(m.regions), func(a, b *Region) int { return strings.Compare(a.name, b.name) })
}

func (m *Monitor) meterReports() []MeterReport {
	reports := []MeterReport{}
	for _, c := range m.counters {
		r := MeterReport{Name: c.Name}
		total, err := c.read(m.now())
		switch r.Readable = err == nil; {
		case err != nil:
			r.Reason = err.Error()
		case total == c.first:
			r.Reason = "it has not moved"
		default:
			r.Joules = new(total - c.first)
		}
		reports = append(reports, r)
	}
	return append(reports, m.missing...)
}
