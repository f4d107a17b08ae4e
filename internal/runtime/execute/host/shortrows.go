package host

import (
	"unsafe"

	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
)

// A call of one axis and at most fewPoints points runs in a scalar loop, if its kernel has one.
// That matters where one point is a long inner loop.
const fewPoints = 2

// fitShortRows makes one row of a job's short ones if it can. If not, it may give the job
// a loop that is meant for short rows.
func fitShortRows(s *work.Stage, box *footprint.Box, job *cpu.Job) {
	last := box.Rank - 1
	if s.Order != nil {
		return
	}
	if joinsRows(s, box) {
		hi := box.Hi
		hi[last-1], hi[last] = box.Lo[last-1]+1, box.Lo[last]+box.Len(last)*box.Len(last-1)
		job.Span.SetBounds(&box.Lo, &hi)
	}
	if lo, hi := job.Span.Bounds(last); hi-lo <= s.Short.Points {
		job.Func = s.Short.Loop
	}
}

// joinsRows reports whether the last two axes of a box may run as one, and had better.
func joinsRows(s *work.Stage, box *footprint.Box) bool {
	last := box.Rank - 1
	return s.Kernel.Elementwise && last > 0 && box.Len(last) < shortRow && rowsFollow(s, box)
}

// rowsFollow reports whether each access, from the point after a row's last, would reach what
// it does from the next row's first. So it is with an image whose last axis is the colour.
func rowsFollow(s *work.Stage, box *footprint.Box) bool {
	last := s.Box.Rank - 1
	if box.Checker != 0 || s.Facts.FloatSum || len(s.Facts.Bins) > 0 {
		return false
	}
	step := footprint.Step{Views: s.Views, Scalars: unsafe.Slice((*uint64)(s.Frame.Scalars), (s.Kernel.ScalarBytes+7)/8)}
	step.Indices[last-1], step.Indices[last] = 1, -box.Len(last)
	for i := range s.Kernel.Accesses {
		if !step.Stays(&s.Kernel.Accesses[i]) {
			return false
		}
	}
	return true
}
