package hybrid

import (
	"cmp"
	"slices"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/policy"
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
	// Miscompiled has a line for each program that has not given the CPU's bits on the
	// device, and so is not run there.
	Miscompiled string `json:"miscompiled,omitempty"`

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
	Outcome *tune.Outcome   `json:"outcome,omitempty"`
	Ordered []OrderedReport `json:"ordered,omitempty"` // by kernel
}

// OrderedReport says how a recent call of an ordered kernel ran.
type OrderedReport struct {
	Kernel string `json:"kernel"`
	// Way is "independent", "lines", "wavefront", "steps", "pivots", "levels" or "one core".
	Way string `json:"way"`
	Why string `json:"why"`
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

// KernelReport describes a hand-written kernel.
type KernelReport struct {
	Name string `json:"name"`
	// Promises says which of Troika's promises rest on the kernel's author.
	Promises string `json:"promises"`
	// Running is the variant, with its parameters, that each device ran last.
	Running map[string]string `json:"running"`
	// Dropped says of each variant that failed to compile, failed to run or
	// differed from the reference, which it was and why.
	Dropped []string `json:"dropped,omitempty"`
}

// TaskReport counts the tasks of the queues with one name. The time in their
// kernels, and the tuning, is in the [LoopReport] of that name.
type TaskReport struct {
	Name    string `json:"name"`
	Pending int64  `json:"pending"` // waiting or running
	Done    int64  `json:"done"`
	Failed  int64  `json:"failed"`
	Skipped int64  `json:"skipped"`
	// Devices counts the tasks that are done, by the ID of the device that ran them.
	Devices map[string]int64 `json:"devices"`
}

// Task returns the report of the queues with a name, or the zero TaskReport.
func (r Report) Task(name string) TaskReport {
	if i := slices.IndexFunc(r.Tasks, func(t TaskReport) bool { return t.Name == name }); i >= 0 {
		return r.Tasks[i]
	}
	return TaskReport{}
}

// Loop returns the report of the loops with a name, or the zero LoopReport.
func (r Report) Loop(name string) LoopReport {
	if i := slices.IndexFunc(r.Loops, func(l LoopReport) bool { return l.Name == name }); i >= 0 {
		return r.Loops[i]
	}
	return LoopReport{}
}

// Report returns what the runtime has found and done. It does not wait for runs.
func (rt *Runtime) Report() Report {
	e, parts := rt.engine(), rt.engine().Parts()
	r := Report{Devices: rt.deviceReports(), Sections: map[string]any{}, Closed: e.Closed()}
	for _, t := range e.Tasks().Reports() {
		r.Tasks = append(r.Tasks, TaskReport(t))
	}
	for _, l := range parts.Policy.Loops() {
		r.Loops = append(r.Loops, loopReport(l))
	}
	for _, t := range parts.Policy.Tuners() {
		r.Tuners = append(r.Tuners, reportOf(t))
	}
	for _, k := range parts.Variants.Reports() {
		r.Kernels = append(r.Kernels, KernelReport(k))
	}
	slices.SortFunc(r.Kernels, func(a, b KernelReport) int { return cmp.Compare(a.Name, b.Name) })
	for name, section := range e.Sections() {
		r.Sections[name] = section.Report()
	}
	if c := e.Cluster(); c != nil {
		r.Sections["cluster"] = ClusterReport(c.Report())
	}
	return r
}

func (rt *Runtime) deviceReports() []DeviceReport {
	parts, info := rt.engine().Parts(), cpu.Info()
	host := DeviceReport{ID: info.ID(), Name: info.Name, Driver: info.Driver, Used: true, Held: int64(parts.Memory.Bytes())}
	if !parts.Devices.Selection.Wants(device.CPU) {
		host.Used, host.Reason = false, "not named"
	}
	reports := []DeviceReport{host}
	for _, d := range parts.Devices.Devices() {
		r := DeviceReport{
			ID: d.ID, Name: d.Info.Name, Driver: d.Info.Driver, Used: true, Memory: int64(d.Info.Memory),
			Held: int64(d.Held()), Uploaded: d.Uploaded.Load(), Downloaded: d.Downloaded.Load(),
			Miscompiled: d.Miscompiled(),
		}
		if lost := d.Lost(); lost != nil {
			r.Used, r.Reason = false, lost.Error()
		}
		reports = append(reports, r)
	}
	for _, d := range parts.Devices.LeftOut() {
		reports = append(reports, DeviceReport{ID: d.ID, Name: d.Name, Driver: d.Driver, Reason: d.Reason})
	}
	return reports
}

func loopReport(l *policy.Loop) LoopReport {
	s := l.State()
	r := LoopReport{Name: l.Name, Steps: s.Steps, Seconds: s.Seconds, StepSeconds: s.StepSeconds, Outcome: s.Outcome}
	for _, d := range s.Devices {
		r.Devices = append(r.Devices, LoopDevice(d))
	}
	for _, o := range s.Ordered {
		r.Ordered = append(r.Ordered, OrderedReport(o))
	}
	for _, t := range s.Tuners {
		r.Tuning = append(r.Tuning, TunerReport(t))
	}
	slices.SortStableFunc(r.Tuning, func(a, b TunerReport) int {
		return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.Device, b.Device), cmp.Compare(a.ID, b.ID))
	})
	return r
}
