package hybrid

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/ceiling"
	"github.com/troika/troika/internal/runtime/policy"
	"github.com/troika/troika/internal/runtime/profile"
)

const (
	// worthCeilings is the seconds that some loop must have taken for the CPU's ceilings to be measured.
	worthCeilings = 10e-3
	// Pins get a line of advice if steps take slowedByPins times as long with them.
	slowedByPins = 1.2
)

// ceilings returns those of each device, by its ID.
func (rt *Runtime) ceilings() map[string]ceiling.Rates {
	parts := rt.engine().Parts()
	threads := parts.Pool.Cores()
	if slices.ContainsFunc(parts.Policy.Loops(), func(l *policy.Loop) bool { return l.Profile.Seconds() >= worthCeilings }) {
		parts.Profiler.MeasureCeilings(threads)
	}
	rates := map[string]ceiling.Rates{string(device.CPU): ceiling.Best(threads)}
	for _, d := range parts.Devices.Devices() {
		rates[d.ID] = ceiling.Rates{Memory: d.Info.Bandwidth, Flops32: d.Info.Flops32, Flops64: d.Info.Flops64}
	}
	return rates
}

func (rt *Runtime) loopReports(rates map[string]ceiling.Rates) (loops []LoopReport) {
	total := 0.0
	for _, l := range rt.engine().Parts().Policy.Loops() {
		r := loopReport(l, rates)
		loops, total = append(loops, r), total+r.Seconds
	}
	for i := 0; i < len(loops) && total > 0; i++ {
		loops[i].TimeShare = loops[i].Seconds / total
	}
	return loops
}

func loopReport(l *policy.Loop, rates map[string]ceiling.Rates) LoopReport {
	s := l.State()
	p := l.Profile.Summary(profile.Ceilings{Host: rates[string(device.CPU)], Sharing: ratesOfSharing(s.Devices, rates)})
	r := LoopReport{
		Name: l.Name, Steps: s.Steps, Outcome: s.Outcome,
		Seconds: p.Seconds, StepSeconds: p.StepSeconds, IdleSeconds: p.IdleSeconds, Error: p.Error, Speed: Speed(p.Speed), Advice: p.Advice,
	}
	for _, c := range p.Calls {
		r.Calls = append(r.Calls, CallReport{c.Name, c.Count, c.Points, c.TimeShare, c.StepSeconds, Speed(c.Speed)})
	}
	for _, d := range s.Devices {
		r.Devices = append(r.Devices, LoopDevice(d))
	}
	for _, o := range s.Ordered {
		r.Ordered = append(r.Ordered, OrderedReport(o))
	}
	for _, t := range s.Tuners {
		r.Tuning = append(r.Tuning, TunerReport{ID: t.ID, Device: t.Device, Size: t.Size, State: t.State})
	}
	slices.SortStableFunc(r.Tuning, func(a, b TunerReport) int {
		return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.Device, b.Device), cmp.Compare(a.ID, b.ID))
	})
	r.Advice = append(r.Advice, adviceOnPins(r.Tuning)...)
	return r
}

// adviceOnPins has a line for each tuner whose pins have made a loop slower than its start.
func adviceOnPins(tuners []TunerReport) (lines []string) {
	for _, t := range tuners {
		var pinned []string
		for _, p := range t.Params {
			if p.Pinned {
				pinned = append(pinned, p.Name)
			}
		}
		if len(pinned) > 0 && t.Gain*slowedByPins <= 1 {
			lines = append(lines, fmt.Sprintf("steps on %s take %.1f times as long with %s pinned; release the pins", t.Device, 1/t.Gain, strings.Join(pinned, ", ")))
		}
	}
	return lines
}

// ratesOfSharing adds up the ceilings of the devices that have a share.
func ratesOfSharing(devices []policy.DeviceState, rates map[string]ceiling.Rates) (sum ceiling.Rates) {
	first := true
	for _, d := range devices {
		if d.Share > 0 && first {
			sum, first = rates[d.ID], false
		} else if d.Share > 0 {
			sum = sum.Plus(rates[d.ID])
		}
	}
	return sum
}
