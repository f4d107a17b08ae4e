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
