package hybrid

import (
	"cmp"
	"slices"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/ceiling"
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

	Ceilings Ceilings `json:"ceilings,omitzero"`
}

// Ceilings are the most that a device can do. Each is 0 if it is unknown.
//
// The CPU's are measured on all threads together, once some loop has taken 10 ms. A CUDA device's
// follow from its clocks.
type Ceilings struct {
	// Bytes read plus bytes written: in memory, and in the cores' own caches.
	MemoryGBps float64 `json:"memory_gb_per_s,omitempty"`
	CacheGBps  float64 `json:"cache_gb_per_s,omitempty"`
	// Additions and multiplications of float32 and of float64. They are not fused, since a kernel's are not.
	Gflops32 float64 `json:"float32_gflop_per_s,omitempty"`
	Gflops64 float64 `json:"float64_gflop_per_s,omitempty"`
}

// LoopReport describes the loops of one name.
type LoopReport struct {
	Name  string `json:"name"`
	Steps int64  `json:"steps"`
	// Seconds is all the time in Run and Repeat, functions and waits included. Runs that follow
	// each other within 30 µs are sampled.
	Seconds float64 `json:"seconds"`
	// TimeShare is its part of the Seconds of all loops.
	TimeShare float64 `json:"time_share"`
	// StepSeconds is that time for each of the latest steps, which ended IdleSeconds ago.
	StepSeconds float64 `json:"step_seconds"`
	IdleSeconds float64 `json:"idle_seconds"`
	// Error is why its latest run ended early, if it did.
	Error string `json:"error,omitempty"`

	Speed
	Calls []CallReport `json:"calls,omitempty"` // the kernels and functions of each of its chains, in order
	// Advice has a line for each change to the program that should make the loop faster.
	Advice []string `json:"advice,omitempty"`

	Devices []LoopDevice  `json:"devices"` // each device in use
	Tuning  []TunerReport `json:"tuning,omitempty"`
	// Outcome is set while the loop pursues an [Objective].
	Outcome *tune.Outcome   `json:"outcome,omitempty"`
	Ordered []OrderedReport `json:"ordered,omitempty"` // by kernel
}

// Speed is how fast a loop or a call has run in its latest steps, and why no faster.
type Speed struct {
	// GBps counts an element once for each call that reads it, and once for each that writes it,
	// wherever it comes from. Gflops is 0 if there is no float arithmetic, or the data decides how much.
	GBps   float64 `json:"gb_per_s,omitempty"`
	Gflops float64 `json:"gflop_per_s,omitempty"`
	// These are the two over the [Ceilings] of the devices at work, or 0 if one is unknown. OfCache
	// takes OfMemory's place if the arrays fit in the cache, or move faster than memory could.
	OfMemory     float64 `json:"of_memory,omitempty"`
	OfCache      float64 `json:"of_cache,omitempty"`
	OfArithmetic float64 `json:"of_arithmetic,omitempty"`
	// Limit is "memory", "cache", "arithmetic", "instructions", "scattered access", "scalar code",
	// "order", "threads", "overhead", "copies" or "function". It is empty until that can be told.
	Limit string `json:"limit,omitempty"`
	// Rough says that the counts are upper bounds, or that the call's time is a guessed part of a step's.
	Rough bool `json:"rough,omitempty"`
}

// CallReport describes a kernel or a function in a loop's chain.
type CallReport struct {
	Name string `json:"name"`
	// Count is 1, unless the chain has over 64 calls. One report then stands for all those of a kernel.
	Count       int     `json:"count"`
	Points      int     `json:"points,omitempty"` // in its box
	TimeShare   float64 `json:"time_share"`       // of the loop's Seconds
	StepSeconds float64 `json:"step_seconds"`     // in each of the latest steps
	Speed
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
	Reason string `json:"reason,omitempty"` // why it has no share, or only a small one
}

// TunerReport is the state of one tuner.
type TunerReport struct {
	ID string `json:"id"` // names this tuner alone, in a [Steering]
	// Device and Size say which of a loop's constants these are: those of one
	// device, for steps of about so many points.
	Device string `json:"device,omitempty"`
	Size   int    `json:"size,omitempty"`
	// IterationSeconds is the time of each of the latest iterations of a [Tuner].
	IterationSeconds float64 `json:"iteration_seconds,omitempty"`
	// The Phase is also "idle" while its device has no share.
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
//
// At most once in 10 s it has the CPU's [Ceilings] measured, which takes all threads about
// 10 ms. If a loop is running, that is done between its steps, for the next report.
func (rt *Runtime) Report() Report {
	e, parts := rt.engine(), rt.engine().Parts()
	r := Report{Sections: map[string]any{}, Closed: e.Closed()}
	rates := rt.ceilings()
	r.Devices, r.Loops = rt.deviceReports(rates), rt.loopReports(rates)
	for _, t := range e.Tasks().Reports() {
		r.Tasks = append(r.Tasks, TaskReport(t))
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

func (rt *Runtime) deviceReports(rates map[string]ceiling.Rates) []DeviceReport {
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
	for i := range reports {
		r := rates[reports[i].ID]
		reports[i].Ceilings = Ceilings{r.Memory / 1e9, r.Cache / 1e9, r.Flops32 / 1e9, r.Flops64 / 1e9}
	}
	for _, d := range parts.Devices.LeftOut() {
		reports = append(reports, DeviceReport{ID: d.ID, Name: d.Name, Driver: d.Driver, Reason: d.Reason})
	}
	return reports
}
