// Package overhead measures what the runtime costs beyond the kernels' work.
package overhead

import (
	"context"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/hybrid"
)

//go:generate go tool troikagen

// Suite holds the overheads' cases.
var Suite = harness.Suite{
	Name: "overhead",
	Cases: []harness.Case{
		{Name: "small-run", Run: smallRun},
		{Name: "changing-run", Run: changingRun},
		{Name: "long-chain", Run: longChain},
		{Name: "fork-join", Run: forkJoin},
		{Name: "open", Run: open},
		{Name: "memory", Run: memory},
		{Name: "dropped-arrays", Run: droppedArrays},
		{Name: "cancel", Run: cancellation},
		{Name: "crowded-cores", Run: crowdedCores},
	},
	Peers:    []*harness.Peer{forkPeer},
	Children: []*harness.Child{openChild, memoryChild, dropChild, heatChild, busyChild},
}

//troika:kernel
func increment(i int, a []float64) { a[i]++ }

//troika:kernel
func addTo(i int, out, in []float64, amount float64) { out[i] = in[i] + amount }

//troika:kernel
func relax(i int, a []float64, substeps int) {
	x := a[i]
	for range substeps {
		x = x*0.999 + 1
	}
	a[i] = x
}

var openChild = &harness.Child{Name: "open", Run: func(context.Context, []int) ([]float64, error) {
	start := time.Now()
	rt, err := hybrid.Open()
	if err != nil {
		return nil, err
	}
	return []float64{time.Since(start).Seconds() * 1e3}, rt.Close()
}}

// open times the first hybrid.Open of a process, with no device named.
func open(b *harness.B) error {
	var times []float64
	for range harness.Pick(b, 9, 3) {
		ms, err := b.Spawn(openChild, []string{"TROIKA_DEVICES="})
		if err != nil {
			return err
		}
		times = append(times, ms...)
	}
	b.Figure(harness.Figure{Value: harness.Median(times), Unit: "ms", Target: harness.AtMost(20)})
	return nil
}
