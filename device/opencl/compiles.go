package opencl

import (
	gocontext "context"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// platform is one OpenCL implementation.
type platform struct {
	id   uintptr
	pocl bool
}

const poclName = "Portable Computing Language"

// builders holds a *sync.Mutex for each platform's id.
var builders sync.Map

// lockBuilds lets one goroutine build at a time. The specification allows more,
// but they crash Oclgrind, and PoCL takes them one by one in any case.
func (p platform) lockBuilds() (unlock func()) {
	stored, _ := builders.LoadOrStore(p.id, new(sync.Mutex))
	mu := stored.(*sync.Mutex)
	mu.Lock()
	return mu.Unlock
}

// While PoCL makes machine code it holds a lock that every launch in the process
// needs. So each pause takes one unit of codegen, and that work takes them all.
var codegen = semaphore.NewWeighted(allUnits)

const (
	allUnits = math.MaxInt64

	// longestPause bounds a compile's wait, since whoever paused it may need its result.
	longestPause = 2 * time.Second
)

// PauseCompiles waits until no compile is holding up launches, or until ctx ends.
// If it returns nil, no compile starts to do so for two seconds, or until the
// matching [ResumeCompiles]. So work that is queued and waited for between the two
// calls takes only its own time. Pauses may overlap, and cover the whole process.
// Only PoCL's compiles hold up launches.
func PauseCompiles(ctx gocontext.Context) error { return codegen.Acquire(ctx, 1) }

// ResumeCompiles ends one pause. Any goroutine may call it.
func ResumeCompiles() { codegen.Release(1) }

// betweenPauses waits for the pauses under way to end, and holds off new ones until done.
func betweenPauses() (done func()) {
	ctx, cancel := gocontext.WithTimeout(gocontext.Background(), longestPause)
	defer cancel()
	if codegen.Acquire(ctx, allUnits) != nil {
		return func() {}
	}
	return func() { codegen.Release(allUnits) }
}
