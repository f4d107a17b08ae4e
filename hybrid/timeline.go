package hybrid

import (
	"io"
	"slices"
	"strings"
	"time"

	"github.com/troika/troika/internal/runtime/rowset"
	"github.com/troika/troika/internal/runtime/timeline"
)

// Timeline records when each device runs kernels, copies and waits, as the host
// sees it. It keeps the latest 65,536 spans. It is safe for concurrent use.
type Timeline struct {
	rt    *Runtime
	spans timeline.Ring
}

// StartTimeline records until the timeline is stopped. Several may record at once.
func (rt *Runtime) StartTimeline() *Timeline {
	t := &Timeline{rt: rt}
	rt.changeTimelines(func(all []*Timeline) []*Timeline { return append(all, t) })
	return t
}

// Stop ends the recording, and keeps what it has. Stopping twice is harmless.
func (t *Timeline) Stop() {
	t.rt.changeTimelines(func(all []*Timeline) []*Timeline {
		return slices.DeleteFunc(all, func(other *Timeline) bool { return other == t })
	})
}

// WriteTo writes the spans so far as a JSON trace, which Perfetto opens. A slow
// writer holds up no run.
func (t *Timeline) WriteTo(w io.Writer) (int64, error) { return t.spans.WriteTo(w) }

func (rt *Runtime) changeTimelines(change func([]*Timeline) []*Timeline) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	var all []*Timeline
	if old := rt.timelines.Load(); old != nil {
		all = slices.Clone(*old)
	}
	if all = change(all); len(all) == 0 {
		rt.timelines.Store(nil)
	} else {
		rt.timelines.Store(&all)
	}
}

// stamp reads the clock for the timelines. It is 0 if none is recording.
func (rt *Runtime) stamp() time.Duration {
	if rt.timelines.Load() == nil {
		return 0
	}
	return time.Since(epoch) | 1
}

// trace records a span, unless it began while nothing was recording. It ends
// now if it has no end.
func (rt *Runtime) trace(s timeline.Span) {
	all := rt.timelines.Load()
	if all == nil || s.Begin == 0 {
		return
	}
	if s.End == 0 {
		s.End = rt.stamp()
	}
	for _, t := range *all {
		t.spans.Add(s)
	}
}

// span begins a span of the accelerator's, to be passed to trace.
func (d *accelerator) span(track timeline.Track, name string, bytes int) timeline.Span {
	return timeline.Span{Device: d.id, Track: track, Name: name, Bytes: bytes, Begin: d.rt.stamp()}
}

// copySpan begins the span of a copy of some of a replica's rows.
func (r *replica) copySpan(name string, axis int, rows rowset.Set) timeline.Span {
	if len(rows) == 0 {
		return timeline.Span{}
	}
	return r.on.span(timeline.Copies, name, r.count()/max(r.Len[axis], 1)*r.ElemSize*rows.Len())
}

// tracedHost is host.run, with a span.
func (r *runner) tracedHost(pieces []piece, spare int) error {
	began := r.rt.stamp()
	err := r.host.run(r, pieces, spare)
	r.traceKernels(nil, pieces, began, r.rt.stamp())
	return err
}

// traceKernels records one span for pieces that a site ran together.
func (r *runner) traceKernels(on *accelerator, pieces []piece, began, ended time.Duration) {
	if began == 0 || len(pieces) == 0 {
		return
	}
	names, points := make([]string, 0, 8), 0
	for i := range pieces {
		if name := pieces[i].kernel.Name; !slices.Contains(names, name) {
			names = append(names, name)
		}
		points += pieces[i].part.Points()
	}
	r.rt.trace(timeline.Span{
		Device: placed{on: on}.site(), Track: timeline.Kernels, Name: strings.Join(names, " + "), Loop: r.loop.name,
		Calls: len(pieces), Points: points, Begin: began, End: ended,
	})
}

// traceGroup records the work of a group's accelerators, and how long each site
// then waited for the last.
func (s *splitter) traceGroup(flying []*part, hostEnded time.Duration) {
	r, last := s.r, hostEnded
	for _, t := range flying {
		r.traceKernels(t.on, t.pieces, t.launched, t.landed)
		last = max(last, t.landed)
	}
	wait := func(on *accelerator, from time.Duration) {
		if from < last {
			r.rt.trace(timeline.Span{
				Device: placed{on: on}.site(), Track: timeline.Waits, Name: "wait for other devices", Loop: r.loop.name, Begin: from, End: last,
			})
		}
	}
	wait(nil, hostEnded)
	for _, t := range flying {
		wait(t.on, t.landed)
	}
}
