// Package devices measures Troika on a GPU, and on several devices at once.
package devices

import (
	"fmt"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/device"
)

// Suite holds the cases that need more than the CPU.
var Suite = harness.Suite{
	Name: "devices",
	Cases: []harness.Case{
		onGPU("gpu-one-step", 8192, oneStep),
		onGPU("gpu-fused", 8192, fused),
		onGPU("gpu-together", 8192, together),
		{Name: "real-balance", Run: realBalance},
	},
	Children: []*harness.Child{balanceChild},
}

// trial is the heat example, alone on a GPU.
type trial struct {
	rig.Solver
	gpu      device.Found
	n, steps int
	blocks   int // the most threads in a block of the plain kernel
	warm     time.Duration
	host     []float64 // room for one grid
}

func onGPU(name string, n int, run func(b *harness.B, t trial) error) harness.Case {
	return harness.Case{Name: name, Run: func(b *harness.B) error {
		gpu, err := rig.FindGPU()
		if err != nil {
			return err
		}
		n := harness.Pick(b, n, n/4)
		s, rt, err := rig.Example(rig.Heat).On(b.Context(), gpu.Info.ID(), n)
		if err != nil {
			return err
		}
		defer rt.Close()
		return run(b, trial{
			Solver: s, gpu: gpu, n: n, steps: harness.Pick(b, 200, 16), blocks: 1024,
			warm: harness.Pick(b, 5*time.Second, time.Second), host: make([]float64, n*n),
		})
	}}
}

func (t trial) comparison(target float64) harness.Comparison {
	return harness.Comparison{
		Work: float64(t.Cells()*t.steps) / 1e9, Unit: "Gcell/s", Target: harness.AtLeast(target),
		Warm: t.warm, Note: t.gpu.Info.Name,
	}
}

// oneStep makes each step a run of its own, so that it reads and writes as many
// bytes as a copy of the grid does.
func oneStep(b *harness.B, t trial) error {
	p, err := newPlain(t.gpu, t.n)
	if err != nil {
		return err
	}
	defer p.close()
	var steps, copies []float64
	for range harness.Pick(b, 21, 5) {
		start := time.Now()
		for range t.steps {
			if err := t.Advance(b.Context(), 1); err != nil {
				return err
			}
		}
		middle := time.Now()
		if err := p.copies(t.steps); err != nil {
			return err
		}
		steps, copies = append(steps, middle.Sub(start).Seconds()), append(copies, time.Since(middle).Seconds())
	}
	b.Figure(harness.Figure{
		Value: 100 * harness.Median(copies) / harness.Median(steps), Unit: "% of copy bandwidth", Target: harness.AtLeast(90),
		Note: fmt.Sprintf("%s copies at %.0f GB/s", t.gpu.Info.Name, float64(16*t.n*t.n*t.steps)/1e9/harness.Median(copies)),
	})
	return nil
}

func fused(b *harness.B, t trial) error {
	p, err := newPlain(t.gpu, t.n)
	if err != nil {
		return err
	}
	defer p.close()
	start := make([]float64, len(t.host))
	if err := t.Reset(b.Context()); err != nil {
		return err
	}
	if err := t.State.Read(start); err != nil {
		return err
	}
	if err := p.write(start); err != nil {
		return err
	}
	block, err := p.bestBlock(t.blocks, t.steps/8)
	if err != nil {
		return err
	}
	c := t.comparison(2)
	c.Plot, c.Troika = true, t.Contender(b.Context(), "Troika", t.steps, t.host)
	c.Peers = []harness.Contender{harness.Timed(fmt.Sprintf("plain %s %d×%d", t.gpu.Info.Kind, block[0], block[1]),
		func() error { return p.write(start) },
		func() error { return p.advance(block, t.steps) },
		func() (uint64, error) {
			err := p.read(t.host)
			return harness.Checksum(t.host), err
		})}
	return b.Compare(c)
}

// together compares the CPU and all GPUs of one kind with the faster of the CPU
// and the first GPU.
func together(b *harness.B, t trial) error {
	ctx, heat := b.Context(), rig.Example(rig.Heat)
	all, allRT, err := heat.On(ctx, "cpu,"+string(t.gpu.Info.Kind), t.n)
	if err != nil {
		return err
	}
	defer allRT.Close()
	cpu, cpuRT, err := heat.On(ctx, "cpu", t.n)
	if err != nil {
		return err
	}
	defer cpuRT.Close()

	c := t.comparison(0.97)
	c.Troika = all.Contender(ctx, "together", t.steps, t.host)
	c.Peers = []harness.Contender{t.Contender(ctx, t.gpu.Info.ID(), t.steps, t.host), cpu.Contender(ctx, "cpu", t.steps, t.host)}
	var last [2]harness.Sample
	for i, alone := range c.Peers {
		for start := time.Now(); last[i].Elapsed == 0 || time.Since(start) < c.Warm; { // these are tuned too
			if last[i], err = alone.Run(); err != nil {
				return err
			}
		}
	}
	if last[1].Elapsed < last[0].Elapsed {
		c.Peers[0], c.Peers[1] = c.Peers[1], c.Peers[0]
	}
	return b.Compare(c)
}
