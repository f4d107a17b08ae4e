// Package direct lends a runtime's threads, devices and arrays to an algorithm
// that is not one loop, such as a sort, and that plans its own launches.
//
// Take arrays first, with [Runtime.Hold], and then devices, one to a goroutine.
package direct

import (
	"context"
	"log/slog"
	"unsafe"

	"github.com/troika/troika/device"
)

// Of returns the inside of a *hybrid.Runtime, which may be nil. Package hybrid sets it.
var Of func(rt any) Runtime

// Runtime is an open runtime. It is safe for concurrent use.
type Runtime interface {
	// Check fails if the runtime is nil or closed. Otherwise it reports whether
	// the user's choice of devices lets any work stay on the CPU.
	Check() (mayStay bool, err error)
	// Clustered reports whether the runtime is one rank of a cluster.
	Clustered() bool
	// Parallel calls do for each chunk on the runtime's pool, and waits.
	Parallel(chunks int, do func(chunk int))
	// Sites lists where work may run, and starts the search for devices.
	Sites() Sites
	// Hold locks some *hybrid.Arrays of one axis until release is called. The
	// first few are to be written, and may share no memory with the others.
	// On a cluster, all ranks must call it, and each gets the whole of the arrays.
	Hold(ctx context.Context, written int, arrays ...any) (held []Array, release func(), err error)
	// Section returns the state that reports show under a name, which create
	// makes the first time.
	Section(name string, create func() Reporter) Reporter
	Log() *slog.Logger
}

// Reporter is state that lasts as long as a runtime.
type Reporter interface {
	Report() any
	// Save stores what later processes should know. The runtime calls it as it closes.
	Save() error
}

// Sites is the places where work may run.
type Sites struct {
	Devices []Device  // nil stands for the CPU, which is first if it is there
	Shares  []float64 // of each, if the user pinned them
	Strict  bool      // work must wait for these devices, and fail with them
	Untuned bool      // TROIKA_TUNE is off: work keeps to its defaults
}

// Device is an accelerator. It is comparable.
type Device interface {
	Info() device.Info
	// Program compiles source, once, and finds some entry points in it. It
	// returns nothing while that goes on, unless it is told to wait.
	Program(ctx context.Context, source string, entries []string, wait bool) (map[string]device.Function, error)
	// Use waits for the device's turn, calls f, and waits for what f queued.
	Use(ctx context.Context, f func(Turn) error) error
}

// Turn is the sole use of a device's queue.
type Turn interface {
	Queue() device.Queue
	// Scratch returns memory that lasts until the turn ends.
	Scratch(bytes int) (device.Buffer, error)
	// Upload and Download copy bytes at the start of a buffer. Download waits.
	Upload(dst device.Buffer, src unsafe.Pointer, bytes int) error
	Download(dst unsafe.Pointer, src device.Buffer, bytes int) error
	// Place returns the device's memory for a whole array, and if load is set
	// makes that current.
	Place(a Array, load bool) (device.Buffer, error)
}

// Array is a held array. In its methods a nil Device is the host.
type Array interface {
	// Memory returns the host's copy, which may be stale, and its elements' count.
	Memory() (unsafe.Pointer, int)
	// Borrowed reports whether the memory is a user's slice. Such an array must
	// not be placed on a device, since its owner may edit it between calls.
	Borrowed() bool
	// Current reports whether d has all the contents.
	Current(d Device) bool
	// Gather makes the host's copy current.
	Gather() error
	// Wrote records that d alone has all the contents.
	Wrote(d Device)
	// Spoilt records that an accelerator's copy is no good. If that was the only
	// one, the array is poisoned.
	Spoilt(d Device)
}
