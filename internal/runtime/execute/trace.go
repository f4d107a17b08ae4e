package execute

import (
	"slices"
	"strings"
	"time"

	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/timeline"
)

// traceKernels records one span for pieces that a site ran together.
func (x *Executor) traceKernels(on *accelerators.Device, pieces []work.Piece, began, ended time.Duration) {
	if len(pieces) == 0 {
		return
	}
	names, points := make([]string, 0, 8), 0
	for i := range pieces {
		if name := pieces[i].Kernel.Name; !slices.Contains(names, name) {
			names = append(names, name)
		}
		points += pieces[i].Part.Points()
	}
	x.Timeline.Add(timeline.Span{
		Device: accelerators.SiteID(on), Track: timeline.Kernels, Name: strings.Join(names, " + "), Loop: x.Loop,
		Calls: len(pieces), Points: points, Begin: began, End: ended,
	})
}

// traceGroup records the work of a group's accelerators, and how long each site then
// waited for the last.
func (x *Executor) traceGroup(flying []*flight, hostEnded time.Duration) {
	last := hostEnded
	for _, f := range flying {
		x.traceKernels(f.on, f.Pieces, f.launched, f.ended)
		last = max(last, f.ended)
	}
	wait := func(on *accelerators.Device, from time.Duration) {
		if from < last {
			x.Timeline.Add(timeline.Span{
				Device: accelerators.SiteID(on), Track: timeline.Waits, Name: "wait for other devices", Loop: x.Loop, Begin: from, End: last,
			})
		}
	}
	wait(nil, hostEnded)
	for _, f := range flying {
		wait(f.on, f.ended)
	}
}
