package host

import (
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/origin"
)

// faultOf returns the error of a job that has just run, and has faulted.
func (t *thread) faultOf(i int) error {
	job, o := &t.jobs[i], t.owners[i]
	f := origin.Faulted{
		Call: o.Call, Site: job.Span.Fault - 1, Part: o.Box, Views: slices.Clone(t.viewsOf(i)),
		Loaded: unsafe.Slice((*uint64)(job.Frame.Scalars), (o.Kernel.ScalarBytes+7)/8),
	}
	for axis := range o.Box.Rank {
		f.Part.Lo[axis], f.Part.Hi[axis] = job.Span.Bounds(axis)
	}
	if last := o.Box.Rank - 1; job.Frame == &t.packed.frame { // its points are not the call's
		f.Part = footprint.Box{}
	} else if last > 0 && f.Part.Hi[last] > o.Box.Hi[last] { // short rows have run as one
		rows := f.Part.Len(last) / o.Box.Len(last)
		f.Part.Hi[last-1], f.Part.Hi[last] = f.Part.Lo[last-1]+rows, o.Box.Hi[last]
	}
	for arg := range f.Views {
		if t.writes(i, f.Views[arg].Data) {
			f.Views[arg].Data = nil
		}
	}
	return work.Fault(o.Kernel, f.Site, f.Numbers())
}

func (t *thread) viewsOf(job int) []abi.View {
	return unsafe.Slice(t.jobs[job].Frame.Views, len(t.owners[job].Kernel.Arrays))
}

// writes reports whether one of the jobs from the first may write the array that lies at data.
func (t *thread) writes(first int, data unsafe.Pointer) bool {
	for job := first; job < len(t.jobs); job++ {
		for arg, view := range t.viewsOf(job) {
			if t.owners[job].Facts.Writes[arg] && (view.Data == data || t.host.chain.Aliased) {
				return true
			}
		}
	}
	return false
}
