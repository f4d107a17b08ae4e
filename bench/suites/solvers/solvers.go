// Package solvers times the examples' own solvers against OpenMP C and plain Go.
package solvers

import (
	_ "embed"
	"fmt"
	"slices"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

var (
	//go:embed c/heat.c
	heatC string
	//go:embed c/laplace.c
	laplaceC string
	//go:embed c/euler.c
	eulerC string
)

// problem is one example and its peers.
type problem struct {
	open         rig.Example
	peer         *harness.Peer
	plain        plainSolver
	bytes, flops float64 // for one cell in one step
	fusable      bool    // the peer also has a form with its loops fused by hand, to which the target applies
}

var (
	heat    = problem{rig.Heat, &harness.Peer{File: "heat.c", Source: heatC}, plainHeat, 16, 7, false}
	laplace = problem{rig.Laplace, &harness.Peer{File: "laplace.c", Source: laplaceC}, plainLaplace, 16, 6, false}
	euler   = problem{rig.Euler, &harness.Peer{File: "euler.c", Source: eulerC}, plainEuler, 320, 178, true}
)

// size is a problem's grid and length of run.
type size struct{ n, steps int }

// Suite holds the solvers' cases.
var Suite = harness.Suite{
	Name: "solvers",
	Cases: []harness.Case{
		heat.outOfCache("heat-8192", 3, size{8192, 200}, size{4096, 64}),
		laplace.outOfCache("laplace-400", 2.2, size{400, 200}, size{256, 48}),
		euler.outOfCache("euler-2048", 1.3, size{2048, 50}, size{2048, 10}),
		heat.inCache("heat-256", 1.2, size{256, 10000}),
		laplace.inCache("laplace-48", 1.2, size{48, 4000}),
		euler.inCache("euler-256", 1.3, size{256, 400}),
		heat.tuning("tuned-heat", size{4096, 200}),
		laplace.tuning("tuned-laplace", size{256, 200}),
		euler.tuning("tuned-euler", size{2048, 40}),
		rig.OnCPU("cold-run", coldRun),
	},
	Peers: []*harness.Peer{heat.peer, laplace.peer, euler.peer},
}

func (p problem) outOfCache(name string, target float64, full, quick size) harness.Case {
	return rig.OnCPU(name, func(b *harness.B, rt *hybrid.Runtime) error {
		s := harness.Pick(b, full, quick)
		return p.compare(b, rt, s, harness.Comparison{
			Target: harness.AtLeast(target), Rounds: 3, Bytes: p.bytes, Warm: harness.Pick(b, 3*time.Second, time.Second),
			Note: harness.Pick(b, "", fmt.Sprint("n = ", s.n)),
			Plot: p.fusable, // Halide is the stronger peer for the others
		})
	})
}

func (p problem) inCache(name string, target float64, s size) harness.Case {
	return rig.OnCPU(name, func(b *harness.B, rt *hybrid.Runtime) error {
		return p.compare(b, rt, s, harness.Comparison{Target: harness.AtLeast(target), Rounds: harness.Pick(b, 9, 3), Warm: time.Second / 2, Plot: true})
	})
}

// compare completes c, whose Bytes are those of one cell, and runs it.
func (p problem) compare(b *harness.B, rt *hybrid.Runtime, s size, c harness.Comparison) error {
	in, err := p.open(b.Context(), rt, s.n)
	if err != nil {
		return err
	}
	host := make([]float64, in.State.Len())
	cells := float64(in.Cells()) * float64(s.steps)
	c.Work, c.Unit = cells/1e9, "Gcell/s"
	c.Bytes, c.Flops = c.Bytes*cells, p.flops*cells
	c.Troika = in.Contender(b.Context(), "Troika", s.steps, host)
	c.Peers = []harness.Contender{b.Peer("OpenMP C", p.peer, s.n, s.steps), p.plain.contender(b, in, s, host)}
	if p.fusable {
		c.Peers = slices.Insert(c.Peers, 0, b.Peer("C fused by hand", p.peer, s.n, s.steps, "fused"))
	}
	return b.Compare(c)
}
