package monitor

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/troika/troika/hybrid"
)

const (
	// Samples are a second apart, or more if they would take over one part in
	// duty of a core.
	minInterval, maxInterval = time.Second, 15 * time.Second
	duty                     = 400

	maxSamples = 300 // in each of a history's two lists
	maxCharted = 128 // loops in a sample
)

// A sample holds running totals, so any two give the averages between them,
// and dropping samples loses detail and nothing else.
type sample struct {
	time    time.Time
	loops   map[string]loopTotals
	devices []deviceTotals
	meters  []joules
}

type loopTotals struct {
	steps   int64
	seconds float64
	points  []int64 // by the sample's devices
}

type deviceTotals struct {
	id                         string
	held, uploaded, downloaded int64
}

// history is the latest samples, and a thinner record of the whole run.
type history struct {
	began  time.Time
	report func() hybrid.Report

	mu            sync.Mutex
	latest        hybrid.Report
	recent, whole []*sample
	count, stride int // samples taken; whole has one in every stride
}

// watch takes samples until ctx ends or the runtime is closed.
func watch(ctx context.Context, report func() hybrid.Report) *history {
	h := &history{began: time.Now(), report: report, stride: 1}
	r := h.sample()
	go func() {
		var cost, before time.Duration
		for !r.Closed {
			select {
			case <-ctx.Done():
				return
			// One slow sample is more often an interruption than a large report.
			case <-time.After(min(max(duty*min(cost, before), minInterval), maxInterval)):
			}
			now := time.Now()
			r = h.sample()
			cost, before = time.Since(now), cost
		}
	}()
	return h
}

// refresh takes a new report, which it keeps and returns.
func (h *history) refresh() hybrid.Report {
	h.mu.Lock() // or an older report could replace one that shows an edit
	defer h.mu.Unlock()
	h.latest = encodable(h.report())
	return h.latest
}

// sample is refresh, and adds the report's totals to the history.
func (h *history) sample() hybrid.Report {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.latest = encodable(h.report())
	h.add(sampleOf(h.latest, time.Now()))
	return h.latest
}

func sampleOf(r hybrid.Report, now time.Time) *sample {
	s := &sample{time: now, loops: map[string]loopTotals{}, meters: section[energySection](r, "energy").Meters}
	for _, d := range r.Devices {
		if d.Used || d.Uploaded > 0 || d.ID == "cpu" {
			s.devices = append(s.devices, deviceTotals{d.ID, d.Held, d.Uploaded, d.Downloaded})
		}
	}
	loops := loopsOf(r)
	slices.SortStableFunc(loops, func(a, b hybrid.LoopReport) int { return bySeconds(b, a) })
	for _, l := range loops[:min(len(loops), maxCharted)] {
		totals := loopTotals{steps: l.Steps, seconds: l.Seconds, points: make([]int64, len(s.devices))}
		for _, d := range l.Devices {
			if i := s.device(d.ID); i >= 0 {
				totals.points[i] = d.Points
			}
		}
		s.loops[l.Name] = totals
	}
	return s
}

func (s *sample) device(id string) int {
	return slices.IndexFunc(s.devices, func(d deviceTotals) bool { return d.id == id })
}

// add keeps a sample. The caller holds mu.
func (h *history) add(s *sample) {
	if len(h.recent) == maxSamples {
		h.recent = slices.Delete(h.recent, 0, 1)
	}
	h.recent = append(h.recent, s)
	if len(h.whole) == maxSamples {
		for i := range maxSamples / 2 {
			h.whole[i] = h.whole[2*i]
		}
		h.whole, h.stride = slices.Delete(h.whole, maxSamples/2, maxSamples), 2*h.stride
	}
	if h.count%h.stride == 0 {
		h.whole = append(h.whole, s)
	}
	h.count++
}

// read returns the latest report and some samples. Neither may be changed.
func (h *history) read(whole bool) (hybrid.Report, []*sample) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if whole {
		return h.latest, slices.Compact(slices.Concat(h.whole, h.recent[len(h.recent)-1:]))
	}
	return h.latest, slices.Clone(h.recent)
}
