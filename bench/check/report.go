package check

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/troika/troika/device"
	"github.com/troika/troika/energy"
)

// Report is what a check found. It encodes as JSON.
type Report struct {
	Machine Machine              `json:"machine"`
	Devices []Device             `json:"devices"`
	Meters  []energy.MeterReport `json:"meters"`

	Bits   []Row `json:"bits"`   // at small sizes, and not timed
	Speeds []Row `json:"speeds"` // their bits are compared too
	Cores  []Row `json:"cores"`  // as are these

	Quick    bool   `json:"quick"`
	Finished bool   `json:"finished"`
	Stopped  string `json:"stopped,omitempty"` // why or where, if it did not finish
}

// Machine says where a check ran.
type Machine struct {
	Troika string `json:"troika"` // the module's version
	Go     string `json:"go"`
	System string `json:"system"`
	CPU    string `json:"cpu"`
	Cores  int    `json:"cores"` // GOMAXPROCS, which counts hardware threads
}

// Device is one that was checked, or else a device or a driver that was left out.
type Device struct {
	ID     string `json:"id"`
	Name   string `json:"name,omitempty"`
	Driver string `json:"driver,omitempty"`
	Memory int64  `json:"memory,omitempty"`
	Used   bool   `json:"used"`
	Reason string `json:"reason,omitempty"`

	CopyGBps  float64 `json:"copy_gb_per_s,omitempty"` // bytes read plus bytes written
	CopyError string  `json:"copy_error,omitempty"`
}

// Row is one workload on one device, or on all the GPUs of a kind. With no Error, it gave the CPU's bits.
type Row struct {
	Work   string `json:"work"`
	N      int    `json:"n"`
	Device string `json:"device"`
	Cores  int    `json:"cores,omitempty"`
	Error  string `json:"error,omitempty"`

	Speed       float64 `json:"speed,omitempty"`
	Unit        string  `json:"unit,omitempty"`
	StepSeconds float64 `json:"step_seconds,omitempty"`
	OfCopy      float64 `json:"of_copy,omitempty"` // the fraction of the device's copy bandwidth

	// StepJoules is from all meters that can be read, so it includes devices that were idle.
	StepJoules *float64 `json:"step_joules,omitempty"`
	NoJoules   string   `json:"no_joules,omitempty"` // the reason
}

func (r Row) name() string {
	if r.Cores > 0 {
		return fmt.Sprintf("%s at %d on %d of the cores", r.Work, r.N, r.Cores)
	}
	return fmt.Sprintf("%s at %d on %s", r.Work, r.N, r.Device)
}

func describeMachine() Machine {
	m := Machine{Go: runtime.Version(), System: runtime.GOOS + "/" + runtime.GOARCH, CPU: runtime.GOARCH, Cores: runtime.GOMAXPROCS(0)}
	if build, ok := debug.ReadBuildInfo(); ok {
		m.Troika = build.Main.Version
	}
	info, _ := os.ReadFile("/proc/cpuinfo") // absent except on Linux
	if name := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); name != nil {
		m.CPU = string(name[1])
	}
	return m
}

// Problems describes each row, and each timing of copies, that failed.
func (r Report) Problems() (problems []string) {
	for _, d := range r.Devices {
		if d.CopyError != "" {
			problems = append(problems, "copies on "+d.ID+": "+d.CopyError)
		}
	}
	for _, row := range slices.Concat(r.Bits, r.Speeds, r.Cores) {
		if row.Error != "" {
			problems = append(problems, row.name()+": "+row.Error)
		}
	}
	return problems
}

func (r Report) device(id string) Device {
	if i := slices.IndexFunc(r.Devices, func(d Device) bool { return d.ID == id }); i >= 0 {
		return r.Devices[i]
	}
	return Device{}
}

func kindOf(id string) device.Kind {
	kind, _, _ := strings.Cut(id, ":")
	return device.Kind(kind)
}

// targets lists the devices of the rows: the CPU, each accelerator, and then together those
// of any kind that has several.
func (r Report) targets() []string {
	targets, byKind := []string{cpu}, map[device.Kind][]string{}
	for _, d := range r.Devices {
		if d.Used && d.ID != cpu {
			targets, byKind[kindOf(d.ID)] = append(targets, d.ID), append(byKind[kindOf(d.ID)], d.ID)
		}
	}
	for _, kind := range []device.Kind{device.CUDA, device.OpenCL} {
		if len(byKind[kind]) > 1 {
			targets = append(targets, strings.Join(byKind[kind], ","))
		}
	}
	return targets
}
