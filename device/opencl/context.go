package opencl

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/internal/dl"
	"github.com/troika/troika/device/internal/driver"
)

// context implements driver.Context.
type context struct {
	*api
	platform       platform
	device, handle uintptr
	chores         uintptr // a queue for allocation, which must not wait for kernels
	options        string
	scopedLanguage string // the option for source whose atomics name a scope
	maxBlock       int    // a kernel's own limit ignores that of the x axis
	streams        streams
}

func (a *api) open(p platform, id uintptr, info device.Info) (driver.Context, error) {
	// Without -w, some compilers count their warnings on the program's stderr.
	c := &context{api: a, platform: p, device: id, options: "-w", maxBlock: info.MaxBlock}
	if info.DivSqrt32 { // elsewhere the option fails the build
		c.options += " -cl-fp32-correctly-rounded-divide-sqrt"
	}
	version, err := query(&a.getDeviceInfo, id, clDeviceVersion)
	if err != nil {
		return nil, err
	}
	c.scopedLanguage = "-cl-std=CL2.0"
	if from3(dl.Text(version)) {
		c.scopedLanguage = "-cl-std=CL3.0"
	}
	properties := [...]uintptr{clContextPlatform, p.id, 0}
	c.handle, err = create(&a.createContext, uintptr(unsafe.Pointer(&properties)), 1, uintptr(unsafe.Pointer(&id)), 0, 0)
	if err != nil {
		return nil, err
	}
	if c.chores, err = create(&a.createQueue, c.handle, id, 0); err != nil {
		return nil, errors.Join(err, call(&a.releaseContext, c.handle))
	}
	return c, nil
}

// Enter has nothing to do: any thread may call OpenCL.
func (c *context) Enter() error { return nil }
func (c *context) Leave()       {}

func (c *context) Close() error {
	return errors.Join(call(&c.releaseQueue, c.chores), call(&c.releaseContext, c.handle))
}

// Alloc writes to the new buffer, since drivers find memory only on first use,
// and a launch is too late to learn that there is none.
func (c *context) Alloc(bytes int) (uintptr, error) {
	memory, err := create(&c.createBuffer, c.handle, clMemReadWrite, uintptr(bytes), 0)
	if err != nil {
		return 0, asNoMemory(err)
	}
	var event uintptr
	if err = call(&c.fill, c.chores, memory, uintptr(unsafe.Pointer(&zeros)), 1, 0, 1, 0, 0, uintptr(unsafe.Pointer(&event))); err == nil {
		err = errors.Join(call(&c.waitForEvents, 1, uintptr(unsafe.Pointer(&event))), call(&c.releaseEvent, event))
	}
	if err != nil {
		return 0, errors.Join(asNoMemory(err), c.Free(memory))
	}
	return memory, nil
}

// asNoMemory gives two vague errors the meaning that they have in an allocation.
func asNoMemory(err error) error {
	if code := codeOf(err); code == clOutOfResources || code == clExecStatusErrorForEventsInWaitList {
		return fmt.Errorf("%w: %w", device.ErrNoMemory, err)
	}
	return err
}

func (c *context) Free(memory uintptr) error { return call(&c.releaseBuffer, memory) }

var zeros [16]byte
