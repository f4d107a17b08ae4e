package devices

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/sass"
	"github.com/troika/troika/device/cuda/nvrtc"
	"github.com/troika/troika/internal/testsupport/cudatest"
)

// The GPU that the counts are for: an H100.
const (
	arch            = 90
	multiprocessors = 132
)

// tracer runs work on the CUDA stand-in, and has the real NVRTC compile what was launched.
type tracer struct {
	*cudatest.StandIn
	ctx      context.Context
	compiler *nvrtc.Compiler
	cubins   map[string]map[string]*sass.Kernel // by the path of the source
}

// withTracer calls f while the stand-in is the CUDA driver, and tuning is off.
func withTracer(b *harness.B, f func(t *tracer) error) error {
	for _, tool := range slices.Concat(sass.Tools, []string{"gcc", "g++"}) {
		if _, err := exec.LookPath(tool); err != nil {
			return harness.NotMeasured("%s is not on the PATH", tool)
		}
	}
	compiler, err := nvrtc.Find(math.MaxInt, arch)
	if err != nil {
		return harness.NotMeasured("%v", err)
	}
	dir, err := os.MkdirTemp(b.Shared(), "standin-")
	if err != nil {
		return err
	}
	standIn, library, err := cudatest.Load(dir)
	if err != nil {
		return harness.NotMeasured("the CUDA stand-in needs linux/amd64, and cuda.h and nvrtc.h under CUDA_PATH: %v", err)
	}
	standIn.Set(cudatest.Arch, arch).Set(cudatest.Multiprocessors, multiprocessors).Set(cudatest.Devices, 2).Set(cudatest.Tracing, 1)
	run := func() error { return f(&tracer{standIn, b.Context(), compiler, map[string]map[string]*sass.Kernel{}}) }
	for key, value := range map[string]string{"TROIKA_CUDA_LIBRARY": library, "TROIKA_NVRTC_LIBRARY": library, "TROIKA_TUNE": "off"} {
		inner := run
		run = func() error { return harness.WithEnv(key, value, inner) }
	}
	if err := run(); err != nil {
		return err
	}
	if broken := standIn.Violations(); broken != "" {
		return errors.New("CUDA's rules were broken: " + broken)
	}
	return nil
}

// trace is what one run of some steps asked of the driver.
type trace struct {
	events []cudatest.Event
	steps  int
}

// steady returns the trace of the last of so many runs in a row during which nothing was compiled.
func (t *tracer) steady(runs, steps int, reset func() error, advance func(steps int) error) (trace, error) {
	const pause, mostRuns = 50 * time.Millisecond, 40
	var last trace
	compiling, quiet := 0, -1 // the first run has uploads and trials that no later one has
	take := func() trace {
		tr := trace{t.Trace(), steps}
		if change := tr.count(cudatest.Compiling) - tr.count(cudatest.Compiled); change != 0 || tr.count(cudatest.Compiled) > 0 {
			compiling, quiet = compiling+change, -1
		}
		return tr
	}
	for range mostRuns {
		if err := reset(); err != nil {
			return last, err
		}
		take()
		if err := advance(steps); err != nil {
			return last, err
		}
		last = take()
		for again := true; again; again = compiling > 0 && t.ctx.Err() == nil {
			time.Sleep(pause) // for a compile in the background to start, or to end
			take()
		}
		if quiet++; quiet == runs {
			return last, nil
		}
	}
	return last, fmt.Errorf("programs were still being compiled after %d runs", mostRuns)
}

func (tr trace) count(kind cudatest.EventKind) (n int) {
	for _, e := range tr.events {
		if e.Kind == kind {
			n++
		}
	}
	return n
}

func (tr trace) eachStep(kind cudatest.EventKind) float64 {
	return float64(tr.count(kind)) / float64(tr.steps)
}

// launched is a kernel in its widest launch of a trace.
type launched struct {
	*sass.Kernel
	name            string
	blocks, threads int
}

func (l launched) warps() float64 { return l.ResidentWarps(l.blocks, l.threads, multiprocessors) }

// kernels returns those that a trace launched, in the order of their first launches.
func (t *tracer) kernels(tr trace) (all []launched, err error) {
	index := map[*sass.Kernel]int{}
	for _, e := range tr.events {
		if e.Kind != cudatest.Launch {
			continue
		}
		source, err := os.ReadFile(e.Source)
		if err != nil {
			return nil, err
		}
		if t.cubins[e.Source] == nil {
			if t.cubins[e.Source], err = t.compile(string(source), filepath.Dir(e.Source)); err != nil {
				return nil, err
			}
		}
		k := t.cubins[e.Source][e.Entry]
		if k == nil {
			return nil, fmt.Errorf("cuobjdump lists no kernel %s", e.Entry)
		}
		if i, seen := index[k]; !seen {
			index[k] = len(all)
			all = append(all, launched{k, e.Entry, e.Blocks, e.Threads})
		} else if e.Blocks*e.Threads > all[i].blocks*all[i].threads {
			all[i].blocks, all[i].threads = e.Blocks, e.Threads
		}
	}
	return all, nil
}

func (t *tracer) compile(source, dir string) (map[string]*sass.Kernel, error) {
	out, err := t.compiler.Compile(source, arch)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "troika.cubin")
	if err := os.WriteFile(path, out.Cubin, 0o600); err != nil {
		return nil, err
	}
	return sass.Read(t.ctx, path)
}
