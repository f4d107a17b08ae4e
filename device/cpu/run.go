package cpu

import (
	"unsafe"

	"github.com/troika/troika/abi"
)

// Job is one invocation of an abi.Loop. The frame, all that it points to and
// the span's Out must be on the heap and stay reachable while the job runs.
type Job struct {
	Func  unsafe.Pointer
	Frame *abi.Frame
	Span  abi.Span
}

// Cut says how a job is divided among blocks. Its points have the positions from Lo up to Hi
// along one axis of its span, whose indices are those less Lag. Axis is -1 if they all have one position.
type Cut struct{ Axis, Lo, Hi, Lag int }

// Blocks is the positions from From up to To, taken Width at a time.
type Blocks struct{ From, To, Width int }
