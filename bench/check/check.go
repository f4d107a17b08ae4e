// Package check is the work of "troika check". It compares each device's bits with the CPU's,
// times the workloads on each, and times the CPU on more and more of its cores.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/troika/troika/bench/workload"
	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cuda"
	"github.com/troika/troika/device/opencl"
	"github.com/troika/troika/energy"
	"github.com/troika/troika/hybrid"
)

// Options say what to check.
type Options struct {
	// Devices is in the form of TROIKA_DEVICES. If it is empty, the devices are those that
	// a program would get. The CPU is always run, since it gives the bits to compare with.
	Devices   string
	Workloads []workload.Workload

	BitsOnly bool // time nothing
	Quick    bool // small sizes and short times, whose speeds mean little

	Energy []energy.Option
	// Progress, if set, gets the report so far before each row, with the row's name.
	Progress func(sofar Report, next string)
}

const cpu = string(device.CPU)

// scaled are the workloads that are timed on each number of cores: one that memory
// bounds, one that caches help, one with sums and barriers, and one of arithmetic.
var scaled = []string{workload.HeatStep.Name, workload.Heat.Name, workload.CG.Name, workload.NBody.Name}

type checker struct {
	Options
	report    Report
	monitor   *energy.Monitor
	reference map[problem]digest // the CPU's first result
}

type problem struct {
	work string
	n    int
}

// Run checks all bits first, and then takes times. A row that fails does not stop it, and is
// in [Report.Problems]. The error says why it could not start, or that ctx ended; the
// report then holds the rows that were finished. Run changes GOMAXPROCS while it lasts.
func Run(ctx context.Context, opt Options) (Report, error) {
	c := &checker{Options: opt, report: Report{Machine: describeMachine(), Quick: opt.Quick}, reference: map[problem]digest{}}
	err := c.run(ctx)
	if err != nil {
		c.report.Stopped = err.Error()
	}
	c.report.Finished = err == nil
	return c.report, err
}

func (c *checker) run(ctx context.Context) (err error) {
	c.announce("opening the devices")
	// This runtime stays open, so that a GPU is not started again for each row.
	rt, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer rt.Close()
	if c.monitor, err = energy.Open(nil, c.Energy...); err != nil {
		return err
	}
	defer c.monitor.Close()
	c.report.Meters = c.monitor.Report().Meters

	targets := c.report.targets()
	for _, w := range c.Workloads {
		for _, target := range targets {
			c.add(ctx, &c.report.Bits, w, Row{N: w.Small, Device: target}, c.bitsEffort(target))
		}
	}
	if c.BitsOnly {
		return context.Cause(ctx)
	}
	c.copyBandwidths(ctx)
	for _, w := range c.Workloads {
		for _, target := range targets {
			c.add(ctx, &c.report.Speeds, w, Row{N: c.size(w), Device: target}, c.timingEffort())
		}
	}
	c.scale(ctx)
	return context.Cause(ctx)
}

func (c *checker) open(ctx context.Context) (*hybrid.Runtime, error) {
	var opts []hybrid.Option
	if c.Devices != "" {
		opts = append(opts, hybrid.WithDevices(c.Devices))
	}
	rt, err := hybrid.Open(opts...)
	if err != nil {
		return nil, err
	}
	if err := rt.WaitDevices(ctx); err != nil {
		return nil, errors.Join(err, rt.Close())
	}
	for _, d := range rt.Report().Devices {
		c.report.Devices = append(c.report.Devices, Device{ID: d.ID, Name: d.Name, Driver: d.Driver, Memory: d.Memory, Used: d.Used || d.ID == cpu, Reason: d.Reason})
	}
	return rt, nil
}

func (c *checker) size(w workload.Workload) int {
	if c.Quick {
		return w.Small
	}
	return w.Size
}

// bitsEffort gives an accelerator the time to compile its fused programs, and to try some
// of its block shapes.
func (c *checker) bitsEffort(target string) effort {
	if c.Quick || target == cpu {
		return effort{}
	}
	return effort{tuning: 1500 * time.Millisecond}
}

// timingEffort times for long enough that a GPU's energy counter ticks about ten times.
func (c *checker) timingEffort() effort {
	if c.Quick {
		return effort{timing: 10 * time.Millisecond}
	}
	return effort{tuning: 1500 * time.Millisecond, timing: 1200 * time.Millisecond}
}

func (c *checker) announce(next string) {
	if c.Progress != nil {
		sofar := c.report
		sofar.Devices = slices.Clone(sofar.Devices) // rows are only added, but these change
		sofar.Stopped = "it was at: " + next
		c.Progress(sofar, next)
	}
}

// add fills in a row, which has its size and device, and appends it unless ctx ends first.
func (c *checker) add(ctx context.Context, rows *[]Row, w workload.Workload, row Row, e effort) {
	if ctx.Err() != nil {
		return
	}
	row.Work = w.Name
	c.announce(row.name())
	err := c.measure(ctx, w, &row, e)
	if ctx.Err() != nil && !errors.Is(err, errBits) {
		return
	}
	if err != nil {
		row.Error = err.Error()
	}
	*rows = append(*rows, row)
}

func (c *checker) copyBandwidths(ctx context.Context) {
	const large, small = 256 << 20, 1 << 20 // the first is past any GPU's cache
	bytes := large
	if c.Quick {
		bytes = small
	}
	for i := range c.report.Devices {
		d := &c.report.Devices[i]
		if !d.Used || d.ID == cpu || ctx.Err() != nil {
			continue
		}
		c.announce("copies on " + d.ID)
		found, err := find(d.ID)
		var bandwidth float64
		if err == nil {
			bandwidth, err = CopyBandwidth(found, min(bytes, found.Info.MaxBuffer))
		}
		if d.CopyGBps = bandwidth / 1e9; err != nil {
			d.CopyError = err.Error()
		}
	}
}

func find(id string) (device.Found, error) {
	driver := opencl.Find
	if kindOf(id) == device.CUDA {
		driver = cuda.Find
	}
	all, err := driver()
	if i := slices.IndexFunc(all, func(f device.Found) bool { return f.Info.ID() == id }); i >= 0 {
		return all[i], nil
	}
	return device.Found{}, cmp.Or(err, fmt.Errorf("the driver no longer lists %s", id))
}

// scale times the CPU on 1, 2, 4… cores, and on all.
func (c *checker) scale(ctx context.Context) {
	all := runtime.GOMAXPROCS(0)
	defer runtime.GOMAXPROCS(all)
	for _, w := range c.Workloads {
		if !slices.Contains(scaled, w.Name) {
			continue
		}
		for _, cores := range coreCounts(all) {
			runtime.GOMAXPROCS(cores)
			c.add(ctx, &c.report.Cores, w, Row{N: c.size(w), Device: cpu, Cores: cores}, c.timingEffort())
		}
	}
}

func coreCounts(all int) (counts []int) {
	for cores := 1; cores < all; cores *= 2 {
		counts = append(counts, cores)
	}
	return append(counts, all)
}
