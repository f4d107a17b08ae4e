package harness

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
)

// Machine says where a report was measured.
type Machine struct {
	CPU      string    `json:"cpu"`
	Threads  int       `json:"threads"`
	Go       string    `json:"go"`
	Compiler string    `json:"compiler,omitempty"`
	Load     float64   `json:"load"`               // the load average at the start, on Linux
	Ceilings *Ceilings `json:"ceilings,omitempty"` // measured when a case first needs them
}

// Ceilings are the best that all threads together achieve on the CPU.
type Ceilings struct {
	GBps   float64 `json:"gb_per_s"`    // bytes read plus bytes written, out of cache
	Gflops float64 `json:"gflop_per_s"` // float64 multiplies and adds, not fused
}

//go:embed c/ceilings.c
var ceilingsSource string

var ceilingsPeer = &Peer{File: "ceilings.c", Source: ceilingsSource}

func describeMachine(ctx context.Context) Machine {
	m := Machine{
		CPU:     runtime.GOARCH,
		Threads: runtime.GOMAXPROCS(0),
		Go:      runtime.Version() + " " + runtime.GOOS + "/" + runtime.GOARCH,
	}
	info, _ := os.ReadFile("/proc/cpuinfo") // absent except on Linux
	if name := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); name != nil {
		m.CPU = string(name[1])
	}
	load, _ := os.ReadFile("/proc/loadavg")
	_, _ = fmt.Sscan(string(load), &m.Load)
	if version, err := output(exec.CommandContext(ctx, "gcc", "-dumpfullversion")); err == nil {
		m.Compiler = "gcc " + strings.TrimSpace(version)
	}
	return m
}

// Ceilings returns nil if they cannot be measured, as with no compiler.
func (b *B) Ceilings() *Ceilings {
	s := b.session
	if s.report.Machine.Ceilings == nil && !s.noCeilings {
		var c Ceilings
		out, err := b.Output(ceilingsPeer, max(1<<26, b.Threads()<<22))
		if err != nil {
			return nil
		}
		if _, err := fmt.Sscan(out, &c.GBps, &c.Gflops); err != nil {
			return nil
		}
		s.report.Machine.Ceilings = &c
	}
	return s.report.Machine.Ceilings
}
