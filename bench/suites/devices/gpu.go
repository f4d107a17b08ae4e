// Package devices measures Troika on a GPU and on several devices at once, and with no GPU
// counts what it would ask of one.
package devices

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/troika/troika/bench/check"
	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/bench/workload"
	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cuda"
)

// Suite holds the cases that need more than the CPU.
var Suite = harness.Suite{
	Name: "devices",
	Cases: slices.Concat([]harness.Case{
		onGPU("gpu-one-step", workload.HeatStep, againstCopies),
		onGPU("gpu-fused", workload.Heat, against(heatTwin, 2)),
		onGPU("gpu-dot", workload.Dot, againstCopies),
		onGPU("gpu-cg", workload.CG, cgLibrary.compare),
		onGPU("gpu-matmul", workload.MatMul, matMulLibrary.compare),
		onGPU("gpu-euler", workload.Euler, against(eulerTwin, 1.3)),
		onGPU("gpu-lbm-step", workload.LBMStep, againstCopies),
		onGPU("gpu-lbm", workload.LBM, against(lbmTwin, 1.3)),
		onGPU("gpu-nbody", workload.NBody, against(nbodyTwin, 1)),
		onGPU("gpu-scan", workload.ScanInts, scanLibrary.compare),
		onGPU("gpu-histogram", workload.Histogram, histogramLibrary.compare),
		onGPU("gpu-pair", workload.Heat, pair),
		onGPU("gpu-together", workload.Heat, together),
		{Name: "real-balance", Run: realBalance},
	}, staticCases()),
	Peers:    []*harness.Peer{cudaLibraries, cub},
	Children: []*harness.Child{balanceChild},
}

// trial is a workload, alone on a GPU.
type trial struct {
	*workload.Instance
	work     workload.Workload
	gpu      device.Found
	n, steps int
	blocks   int // the most threads in a block of a plain kernel
	warm     time.Duration
}

func onGPU(name string, work workload.Workload, run func(b *harness.B, t trial) error) harness.Case {
	return harness.Case{Name: name, Run: func(b *harness.B) error {
		gpu, err := rig.FindGPU()
		if err != nil {
			return err
		}
		t := trial{
			work: work, gpu: gpu, n: harness.Pick(b, work.Size, work.Small), steps: harness.Pick(b, 200, 8),
			blocks: harness.Pick(b, 1024, 64), warm: harness.Pick(b, 3*time.Second, 0),
		}
		return t.on(b.Context(), gpu.Info.ID(), func(t trial) error { return run(b, t) })
	}}
}

// on calls f with the same trial on other devices.
func (t trial) on(ctx context.Context, devices string, f func(t trial) error) error {
	rt, err := rig.Open(devices)
	if err != nil {
		return err
	}
	defer rt.Close()
	if t.Instance, err = t.work.New(ctx, rt, t.n); err != nil {
		return err
	}
	if t.MaxSteps != 0 {
		t.steps = min(t.steps, t.MaxSteps)
	}
	return f(t)
}

// contender times the steps from the start.
func (t trial) contender(ctx context.Context, name string) harness.Contender {
	return harness.Timed(name, func() error { return t.Reset(ctx) }, func() error { return t.Advance(ctx, t.steps) }, checksum(t.Result))
}

func checksum(read func() ([]byte, error)) func() (uint64, error) {
	return func() (uint64, error) {
		result, err := read()
		return harness.Checksum(result), err
	}
}

func (t trial) comparison(target float64, troika harness.Contender, peers ...harness.Contender) harness.Comparison {
	return harness.Comparison{
		Work: t.Work * float64(t.steps), Unit: t.work.Unit, Target: harness.AtLeast(target),
		Troika: troika, Peers: peers, Warm: t.warm, Note: t.gpu.Info.Name,
	}
}

// againstCopies is for work that passes once over its memory in each step.
func againstCopies(b *harness.B, t trial) error {
	copies, err := check.CopyBandwidth(t.gpu, int(t.Bytes)/2)
	if err != nil {
		return err
	}
	var seconds []float64
	for range harness.Pick(b, 21, 3) {
		start := time.Now()
		if err := t.Advance(b.Context(), t.steps); err != nil {
			return err
		}
		seconds = append(seconds, time.Since(start).Seconds())
	}
	b.Figure(harness.Figure{
		Value: 100 * t.Bytes * float64(t.steps) / harness.Median(seconds) / copies, Unit: "% of copy bandwidth", Target: harness.AtLeast(90),
		Note: fmt.Sprintf("%s copies at %.0f GB/s", t.gpu.Info.Name, copies/1e9),
	})
	return nil
}

// against compares with plain kernels at their best block size.
func against(tw *twin, target float64) func(b *harness.B, t trial) error {
	return func(b *harness.B, t trial) error {
		first, err := t.Result()
		if err != nil {
			return err
		}
		p, err := newPlain(t.gpu, tw, t.n, first)
		if err != nil {
			return err
		}
		defer p.close()
		if err := p.chooseBlock(t.blocks, t.steps/8); err != nil {
			return err
		}
		name := fmt.Sprintf("plain %s %d×%d", t.gpu.Info.Kind, p.block[0], p.block[1])
		c := t.comparison(target, t.contender(b.Context(), "Troika"),
			harness.Timed(name, p.reset, func() error { return p.advance(t.steps) }, checksum(p.read)))
		c.Plot = true
		return b.Compare(c)
	}
}

// tuned runs a contender for the time that Troika gets to tune, and returns its last time.
func (t trial) tuned(c harness.Contender) (last time.Duration, err error) {
	for start := time.Now(); last == 0 || time.Since(start) < t.warm; {
		s, err := c.Run()
		if err != nil {
			return 0, err
		}
		last = max(s.Elapsed, 1)
	}
	return last, nil
}

// pair compares two CUDA GPUs with one.
func pair(b *harness.B, t trial) error {
	if gpus, _ := cuda.Find(); len(gpus) < 2 || t.gpu.Info.Kind != device.CUDA {
		return harness.NotMeasured("it needs two CUDA GPUs")
	}
	ctx := b.Context()
	one := t.contender(ctx, "one GPU")
	if _, err := t.tuned(one); err != nil {
		return err
	}
	return t.on(ctx, "cuda:0,cuda:1", func(two trial) error {
		return b.Compare(t.comparison(1.8, two.contender(ctx, "two GPUs"), one))
	})
}

// together compares the CPU and all GPUs of one kind with the faster of the CPU
// and the first GPU.
func together(b *harness.B, t trial) error {
	ctx := b.Context()
	return t.on(ctx, "cpu", func(cpu trial) (err error) {
		alone := []harness.Contender{t.contender(ctx, t.gpu.Info.ID()), cpu.contender(ctx, "cpu")}
		var took [2]time.Duration
		for i, c := range alone {
			if took[i], err = t.tuned(c); err != nil {
				return err
			}
		}
		if took[1] < took[0] {
			slices.Reverse(alone)
		}
		return t.on(ctx, "cpu,"+string(t.gpu.Info.Kind), func(all trial) error {
			return b.Compare(t.comparison(0.97, all.contender(ctx, "together"), alone...))
		})
	})
}
