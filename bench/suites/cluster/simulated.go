package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/testsupport/simdev"
	"github.com/troika/troika/internal/testsupport/testkernels"
)

// The simulated machine. These are assumptions, not measurements.
const (
	gpusPerNode    = 3
	pointSeconds   = 16 / 2e12 // a GPU moves 16 bytes for a point, at 2 TB/s
	launchSeconds  = 5e-6
	copySeconds    = 10e-6 // to or from the host, then at copyRate
	copyRate       = 25e9
	messageSeconds = 2e-6 // between nodes, then at networkRate
	networkRate    = 25e9

	// columns is the width of the arrays that really run. The planner works by rows,
	// so it makes the plan that it would for any width, and costs are scaled up.
	columns = 16
)

// node is the network as one rank in the middle of a cluster sees it, when all the
// others do as it does. It adds up the time that the rank's work would take.
type node struct {
	nodes, width int

	mu      sync.Mutex
	gpus    [gpusPerNode]float64 // busy since the last exchange
	seconds float64
}

func (n *node) Rank() int    { return n.nodes / 2 }
func (n *node) Size() int    { return n.nodes }
func (n *node) Close() error { return nil }

// Exchange answers with what it is sent. Nothing is counted as overlapped.
func (n *node) Exchange(out, in []hybrid.Message) func() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	bytes := 0.0
	for i, m := range out {
		if bytes += float64(len(m.Data)); i < len(in) {
			copy(in[i].Data, m.Data)
		}
	}
	if len(out) == 2 { // halos go to two neighbours, and a step of a meeting to one rank or three
		bytes *= float64(n.width) / columns
	}
	n.seconds += slices.Max(n.gpus[:]) + messageSeconds + bytes/networkRate
	clear(n.gpus[:])
	return func() error { return nil }
}

func (n *node) gpu(i int) *simdev.Device {
	charge := func(seconds float64) float64 {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.gpus[i] += seconds
		return 0
	}
	return &simdev.Device{
		Seconds: func(_ *abi.Kernel, points int) float64 {
			return charge(launchSeconds + float64(points)/(columns-2)*float64(n.width)*pointSeconds)
		},
		CopySeconds: func(bytes int) float64 { return charge(copySeconds + float64(bytes)/columns*float64(n.width)/copyRate) },
	}
}

// efficiency runs heat on rows × width points through the runtime's own planner,
// and returns the time of a step were it all kernel, over the simulated time.
func efficiency(ctx context.Context, nodes, rows, width int) (_ float64, err error) {
	const steps = 256
	n := &node{nodes: nodes, width: width}
	rt, err := hybrid.Open(engine.WithNetwork(n), hybrid.WithDevices("sim=1"), simdev.With(n.gpu(0), n.gpu(1), n.gpu(2)))
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	u, err := hybrid.NewArray[float64](rt, rows, columns)
	if err != nil {
		return 0, err
	}
	next, err := hybrid.NewArray[float64](rt, rows, columns)
	if err != nil {
		return 0, err
	}
	loop, calls := hybrid.NewFor(rt, "heat"), []hybrid.Call{testkernels.HeatOver(hybrid.Range2(1, rows-1, 1, columns-1), next, u, 0.2), hybrid.Swap(next, u)}
	waiting := func() float64 { return rt.Report().Sections["cluster"].(hybrid.ClusterReport).Waiting }
	best := 0.0
	for run := range 4 { // the first puts the rows on the GPUs
		before, planned := n.seconds, waiting()
		if err := loop.Repeat(ctx, steps, calls...); err != nil {
			return 0, err
		}
		// The network here takes no time, so all of the wait is real planning.
		if seconds := n.seconds - before + waiting() - planned; run > 0 {
			best = max(best, steps*float64(rows)*float64(width)*pointSeconds/float64(gpusPerNode*nodes)/seconds)
		}
	}
	return best, nil
}

// simulated reports parallel efficiency on 4 to 1,024 nodes, for a fixed grid and
// for a fixed slab, and the most nodes on which the fixed grid keeps half.
func simulated(b *harness.B) error {
	const side, slab = 1 << 16, 12288
	last := 0
	err := harness.WithEnv("TROIKA_TUNE", "off", func() error { // simulated devices take no real time to tune by
		for nodes := 4; nodes <= 1024; nodes *= 2 {
			fixed, err := efficiency(b.Context(), nodes, side, side)
			if err != nil {
				return err
			}
			if fixed >= 0.5 {
				last = nodes
			}
			growing, err := efficiency(b.Context(), nodes, slab*nodes, side)
			if err != nil {
				return err
			}
			b.Figure(harness.Figure{
				Name: fmt.Sprint(nodes, "-nodes"), Value: fixed, Unit: "efficiency",
				Note: fmt.Sprintf("65,536², %d rows a GPU; %.2f with %d rows a GPU", side/nodes/gpusPerNode, growing, slab/gpusPerNode),
			})
		}
		return nil
	})
	if err == nil {
		b.Figure(harness.Figure{Name: "slabs-scale-to", Value: float64(last), Unit: "nodes", Note: "the most with an efficiency of 0.5 on 65,536²; simulated GPUs and network"})
	}
	return err
}
