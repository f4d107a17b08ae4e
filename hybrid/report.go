package hybrid

import (
	"cmp"
	"maps"
	"slices"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/tune"
)

// Report is a snapshot of a runtime. It encodes as JSON and prints as text.
type Report struct {
	// Devices lists the CPU, then the accelerators in use, then those left out.
	// Until [Runtime.WaitDevices] returns, it may hold the CPU alone.
	Devices  []DeviceReport `json:"devices"`
	Loops    []LoopReport   `json:"loops"`             // by name
	Tuners   []TunerReport  `json:"tuners,omitempty"`  // those of NewTuner, by name
	Kernels  []KernelReport `json:"kernels,omitempty"` // the hand-written ones, by name
	Tasks    []TaskReport   `json:"tasks,omitempty"`   // by name
	Sections map[string]any `json:"sections,omitempty"`
	Closed   bool           `json:"closed,omitempty"`
}

// DeviceReport describes a device, or a driver that gave none.
type DeviceReport struct {
	ID     string `json:"id"` // as TROIKA_DEVICES names it
	Name   string `json:"name,omitempty"`
	Driver string `json:"driver,omitempty"`
	Used   bool   `json:"used"`
	Reason string `json:"reason,omitempty"` // why it is not used

	// Bytes: the device's memory, what arrays hold of it, and the copies so far.
	Memory     int64 `json:"memory"`
	Held       int64 `json:"held"`
	Uploaded   int64 `json:"uploaded"`
	Downloaded int64 `json:"downloaded"`
}

// LoopReport describes the loops of one name.
type LoopReport struct {
	Name  string `json:"name"`
	Steps int64  `json:"steps"`
	// Seconds is the time in kernels and copies. Very short runs are sampled.
	Seconds float64 `json:"seconds"`
	// StepSeconds is the time of a step in the latest rounds.
	StepSeconds float64       `json:"step_seconds"`
	Devices     []LoopDevice  `json:"devices"` // each device in use
	Tuning      []TunerReport `json:"tuning,omitempty"`
	// Outcome is set while the loop pursues an [Objective].
	Outcome *tune.Outcome `json:"outcome,omitempty"`
}

// LoopDevice is one device's part in a loop.
type LoopDevice struct {
	ID    string  `json:"id"`
	Share float64 `json:"share"` // of the points in the latest steps
	// Points and Rows count the indices, on all axes and on the first, that it
	// has run in all calls and steps. Work repeated in a halo counts once.
	Points int64  `json:"points"`
	Rows   int64  `json:"rows"`
	Reason string `json:"reason,omitempty"` // why it sits out
}

// TunerReport is the state of one tuner.
type TunerReport struct {
	ID string `json:"id"` // names this tuner alone, in a [Steering]
	// Device and Size say which of a loop's constants these are: those of one
	// device, for steps of about so many points.
	Device string `json:"device,omitempty"`
	Size   int    `json:"size,omitempty"`
	tune.State
}

// Loop returns the report of the loops with a name, or the zero LoopReport.
func (r Report) Loop(name string) LoopReport {
	if i := slices.IndexFunc(r.Loops, func(l LoopReport) bool { return l.Name == name }); i >= 0 {
		return r.Loops[i]
	}
	return LoopReport{}
}

// AddSection has each report hold what f returns, under a name. A nil f removes
// the section. f may be called from any goroutine.
func (rt *Runtime) AddSection(name string, f func() any) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if rt.sections[name] = f; f == nil {
		delete(rt.sections, name)
	}
}

// Report returns what the runtime has found and done. It does not wait for runs.
func (rt *Runtime) Report() Report {
	rt.mu.RLock()
	loops, sections := slices.Collect(maps.Values(rt.loops)), maps.Clone(rt.sections)
	held := 0
	for a := range rt.arrays {
		held += a.len() * a.elemSize
	}
	rt.mu.RUnlock()

	r := Report{Devices: rt.deviceReports(), Tasks: rt.taskReports(), Sections: map[string]any{}, Closed: rt.closed.Load()}
	r.Devices[0].Held = int64(held)
	for _, l := range loops {
		r.Loops = append(r.Loops, l.report())
	}
	slices.SortFunc(r.Loops, func(a, b LoopReport) int { return cmp.Compare(a.Name, b.Name) })
	for _, t := range rt.userTuners() {
		r.Tuners = append(r.Tuners, t.Report())
	}
	for _, value := range rt.kernels.Range {
		if info := value.(*kernelInfo); info.source != nil {
			r.Kernels = append(r.Kernels, info.source.report(&info.hand))
		}
	}
	slices.SortFunc(r.Kernels, func(a, b KernelReport) int { return cmp.Compare(a.Name, b.Name) })
	for name, f := range sections {
		r.Sections[name] = f()
	}
	return r
}

func (rt *Runtime) deviceReports() []DeviceReport {
	info := cpu.Info()
	reports := []DeviceReport{{ID: info.ID(), Name: info.Name, Driver: info.Driver, Used: rt.selection.wants(device.CPU)}}
	if !reports[0].Used {
		reports[0].Reason = "not named"
	}
	v := rt.inventory.Load()
	if v == nil {
		return reports
	}
	for _, d := range v.open {
		r := DeviceReport{
			ID: d.id, Name: d.info.Name, Driver: d.info.Driver, Used: !d.isLost(), Memory: int64(d.info.Memory),
			Held: d.held.Load(), Uploaded: d.uploaded.Load(), Downloaded: d.downloaded.Load(),
		}
		if !r.Used {
			r.Reason = (*d.lost.Load()).Error()
		}
		reports = append(reports, r)
	}
	return append(reports, v.leftOut...)
}

// tallies is the part of a loop's report that needs its lock, and the tuners
// whose states belong in Tuning.
func (l *loop) tallies() (r LoopReport, tuners []*siteTuner) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r = LoopReport{Name: l.name, Steps: l.steps.Load(), Seconds: float64(l.nanos.Load()) / 1e9}
	r.Outcome, r.StepSeconds = l.outcome(), l.recent.seconds/max(l.recent.steps, 1)
	add := func(site int, id string, t *tally, reason string) {
		d := LoopDevice{ID: id, Points: t.points.Load(), Rows: t.rows.Load(), Reason: reason}
		if site < len(l.shares) {
			d.Share = l.shares[site]
		}
		r.Devices = append(r.Devices, d)
	}
	if l.rt.selection.wants(device.CPU) || l.host.points.Load() > 0 {
		add(0, string(device.CPU), &l.host, "")
	}
	for size, counter := range l.brief {
		if steps := counter.Load(); steps > 0 {
			host := &r.Devices[0]
			r.Steps, host.Points, host.Rows = r.Steps+steps, host.Points+steps*int64(size.points), host.Rows+steps*int64(size.rows)
		}
	}
	for i, d := range l.rt.accelerators() {
		add(i+1, d.id, &l.site(i+1).tally, l.site(i+1).reason)
	}
	for t := range l.tuners {
		r.Tuning = append(r.Tuning, TunerReport{ID: t.id, Device: t.site, Size: t.size})
		tuners = append(tuners, t)
	}
	return r, tuners
}

func (l *loop) report() LoopReport {
	r, tuners := l.tallies()
	for i, t := range tuners {
		r.Tuning[i].State = t.State()
	}
	slices.SortStableFunc(r.Tuning, func(a, b TunerReport) int {
		return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.Device, b.Device), cmp.Compare(a.ID, b.ID))
	})
	return r
}
