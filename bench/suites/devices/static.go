package devices

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/bench/workload"
	"github.com/troika/troika/device/cuda"
	"github.com/troika/troika/internal/testsupport/cudatest"
)

// static is a case that needs no GPU. It counts what a workload would ask of one.
//
// Launches are counted at the size that the case is about. Steps are counted at a tiny size:
// the runtime waits for a device about every 20 ms whatever the work, and the stand-in is so
// slow that at a real size that would be a wait for each step. A fused step of Euler takes it
// that long at any size, so Euler's waits are counted with fusion off.
type static struct {
	name    string
	work    workload.Workload
	devices string // "cuda:0" if empty
	params  string // as in TROIKA_PARAMS
	twin    *twin  // may be nil

	wide, tiny int // the two sizes; with no wide, the launches are those of the tiny one
	targets    func(b *harness.B, c counts)
}

// counts is what a static case found.
type counts struct {
	n              int
	kernels, plain []launched
	steps          trace
}

var statics = []static{
	{name: "dot", work: workload.Dot, wide: 250_000, tiny: 1000, targets: fillsTheGPU},
	{name: "cg", work: workload.CG, wide: workload.CG.Size, tiny: 8, targets: all(fillsTheGPU, neverWaits, replays)},
	{name: "scan-int32", work: workload.ScanInts, wide: 1 << 20, tiny: 10_000, targets: scansInParallel},
	{name: "scan-float64", work: workload.ScanFloats, wide: 1 << 20, tiny: 10_000, targets: scansInParallel},
	{name: "histogram", work: workload.Histogram, wide: 1 << 20, tiny: 1000, targets: all(neverWaits, neverAllocates)},
	{name: "kmeans", work: workload.KMeans, tiny: 128, targets: all(neverWaits, neverAllocates)},
	{name: "heat-step", work: workload.HeatStep, twin: heatTwin, wide: 2048, tiny: 32},
	{name: "heat", work: workload.Heat, tiny: 64, targets: fuses},
	{name: "euler-unfused", work: workload.Euler, params: "fused_steps=0", twin: eulerTwin, tiny: 16, targets: all(neverWaits, replays)},
	{name: "euler", work: workload.Euler, tiny: 16, targets: fuses},
	{name: "lbm-step", work: workload.LBMStep, twin: lbmTwin, wide: 384, tiny: 16, targets: indexesCheaply},
	{name: "lbm", work: workload.LBM, tiny: 32, targets: fuses},
	{name: "nbody", work: workload.NBody, twin: nbodyTwin, wide: workload.NBody.Size, tiny: 32, targets: spreads},
	{name: "matmul", work: workload.MatMul, wide: 256, tiny: 16, targets: mostlyMultiplies},
	{name: "two-gpus", work: workload.Heat, devices: "cuda=1", params: "fused_steps=0", tiny: 128, targets: copiesBetweenPeers},
}

func staticCases() (cases []harness.Case) {
	for _, s := range statics {
		cases = append(cases, harness.Case{Name: "static/" + s.name, Run: func(b *harness.B) error {
			return harness.WithEnv("TROIKA_PARAMS", s.params, func() error {
				return withTracer(b, func(t *tracer) error { return s.run(b, t) })
			})
		}})
	}
	return cases
}

func (s static) run(b *harness.B, t *tracer) error {
	// A graph is replayed only once its launches have come a few times.
	const stepRuns, steps = 4, 240
	c := counts{n: s.tiny}
	launches, first, err := s.trace(t, c.n, stepRuns, steps)
	if err != nil {
		return err
	}
	if c.steps = launches; s.wide != 0 {
		c.n = s.wide
		if launches, first, err = s.trace(t, c.n, 1, 1); err != nil {
			return err
		}
	}
	if c.kernels, err = t.kernels(launches); err != nil {
		return err
	}
	if len(c.kernels) == 0 {
		return fmt.Errorf("%s launched nothing", s.work.Name)
	}
	if s.twin != nil {
		if c.plain, err = t.plainKernels(s.twin, c.n, first); err != nil {
			return err
		}
	}
	c.report(b)
	if s.targets != nil {
		s.targets(b, c)
	}
	return nil
}

// trace also returns the state at the start.
func (s static) trace(t *tracer, n, runs, steps int) (_ trace, first []byte, err error) {
	rt, err := rig.Open(cmp.Or(s.devices, "cuda:0"))
	if err != nil {
		return trace{}, nil, err
	}
	defer rt.Close()
	in, err := s.work.New(t.ctx, rt, n)
	if err != nil {
		return trace{}, nil, err
	}
	if first, err = in.Result(); err != nil {
		return trace{}, nil, err
	}
	if in.MaxSteps != 0 {
		steps = min(steps, in.MaxSteps)
	}
	tr, err := t.steady(runs, steps, func() error { return in.Reset(t.ctx) }, func(steps int) error { return in.Advance(t.ctx, steps) })
	return tr, first, err
}

func (t *tracer) plainKernels(tw *twin, n int, first []byte) ([]launched, error) {
	gpus, err := cuda.Find()
	if err != nil {
		return nil, err
	}
	p, err := newPlain(gpus[0], tw, n, first)
	if err != nil {
		return nil, err
	}
	defer p.close()
	t.Trace()
	if err := p.advance(1); err != nil {
		return nil, err
	}
	return t.kernels(trace{t.Trace(), 1})
}

// report adds a row for each kernel, and one for a step.
func (c counts) report(b *harness.B) {
	row := func(name string, k launched) {
		b.Figure(harness.Figure{Name: name, Value: float64(k.Instructions()), Unit: "instructions", Note: fmt.Sprintf(
			"%d registers, %d bytes spilled or on the stack, %d shared; %d blocks of %d at n = %d",
			k.Registers, k.Local, k.Shared, k.blocks, k.threads, c.n)})
	}
	for i, k := range c.kernels {
		row(fmt.Sprintf("%d-%s", i+1, k.name), k)
	}
	for _, k := range c.plain {
		row("plain-"+k.name, k)
	}
	each := c.steps.eachStep
	b.Figure(harness.Figure{Name: "step", Value: each(cudatest.Launch), Unit: "launches", Note: fmt.Sprintf(
		"%.2g waits, %.2g uploads, %.2g downloads, %.2g allocations and %.2g graph replays, over %d steps",
		each(cudatest.Wait), each(cudatest.Upload), each(cudatest.Download), each(cudatest.Allocate), each(cudatest.Replay), c.steps.steps)})
}

func all(targets ...func(*harness.B, counts)) func(*harness.B, counts) {
	return func(b *harness.B, c counts) {
		for _, add := range targets {
			add(b, c)
		}
	}
}

// fillsTheGPU looks at the first kernel of a step, which in these workloads is a float sum.
func fillsTheGPU(b *harness.B, c counts) {
	b.Figure(harness.Figure{Name: "warps", Value: c.kernels[0].warps(), Unit: "on a multiprocessor", Target: harness.AtLeast(32)})
}

// spreads looks at the first kernel of a step, whose points must go to nine tenths of the multiprocessors.
func spreads(b *harness.B, c counts) {
	b.Figure(harness.Figure{
		Name: "spread", Value: 100 * float64(min(c.kernels[0].blocks, multiprocessors)) / multiprocessors,
		Unit: "% of multiprocessors", Target: harness.AtLeast(90),
	})
}

// neverWaits allows for the wait at the end of a run, and for a test of the end now and then.
func neverWaits(b *harness.B, c counts) {
	b.Figure(harness.Figure{Name: "waits", Value: c.steps.eachStep(cudatest.Wait), Unit: "for each step", Target: harness.AtMost(0.25)})
}

func replays(b *harness.B, c counts) {
	b.Figure(harness.Figure{Name: "graphs", Value: float64(c.steps.count(cudatest.Replay)), Unit: "replays in a run", Target: harness.AtLeast(1)})
}

func neverAllocates(b *harness.B, c counts) {
	b.Figure(harness.Figure{
		Name: "allocations", Value: c.steps.eachStep(cudatest.Allocate) + c.steps.eachStep(cudatest.Free),
		Unit: "and frees for each step", Target: harness.AtMost(0),
	})
}

// scansInParallel asks for a warp, at least, to each block of 1,000 elements.
func scansInParallel(b *harness.B, c counts) {
	threads := 0
	for _, k := range c.kernels {
		threads = max(threads, k.blocks*k.threads)
	}
	b.Figure(harness.Figure{Name: "elements", Value: float64(c.n) / float64(threads), Unit: "for each thread", Target: harness.AtMost(warp)})
}

func fuses(b *harness.B, c counts) {
	fused := slices.DeleteFunc(slices.Clone(c.kernels), func(k launched) bool { return !strings.Contains(k.name, "fused") })
	b.Figure(harness.Figure{Name: "fused", Value: float64(len(fused)), Unit: "fused kernels", Target: harness.AtLeast(1)})
}

func indexesCheaply(b *harness.B, c counts) {
	b.Figure(harness.Figure{
		Name: "instructions", Value: float64(c.kernels[0].Instructions()) / float64(c.plain[0].Instructions()),
		Unit: "× plain CUDA's", Target: harness.AtMost(1.2),
	})
}

func mostlyMultiplies(b *harness.B, c counts) {
	const fma = "FFMA"
	loop := c.kernels[0].InnerLoop(fma)
	b.Figure(harness.Figure{
		Name: "inner-loop", Value: 100 * float64(loop.Count(fma)) / float64(max(loop.Instructions(), 1)),
		Unit: "% FMAs", Target: harness.AtLeast(75), Note: fmt.Sprintf("of %d instructions", loop.Instructions()),
	})
}

// copiesBetweenPeers counts uploads, since a halo that crosses the host ends in one.
func copiesBetweenPeers(b *harness.B, c counts) {
	b.Figure(harness.Figure{Name: "through-host", Value: float64(c.steps.count(cudatest.Upload)), Unit: "uploads in a run", Target: harness.AtMost(0)})
}
