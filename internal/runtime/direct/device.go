package direct

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/rowset"
	"github.com/troika/troika/internal/runtime/timeline"
)

// Device is an accelerator.
type Device accelerators.Device

// Program compiles source, once, and finds some entry points in it. It returns nothing while
// that goes on, unless it is told to wait.
func (d *Device) Program(ctx context.Context, source string, entries []string, wait bool) (map[string]device.Function, error) {
	on := (*accelerators.Device)(d)
	if err := on.Lost(); err != nil {
		return nil, err
	}
	functions, done, err := on.Compile(ctx, accelerators.Source{Text: source, Entries: strings.Join(entries, " ")}, wait)
	if !done {
		return nil, ctx.Err()
	}
	return functions, err
}

// Use waits for a device's turn, calls f, and waits for what f queued.
func (rt *Runtime) Use(ctx context.Context, d *Device, f func(*Turn) error) error {
	on := (*accelerators.Device)(d)
	release, err := accelerators.Take(ctx, on)
	if err != nil {
		return err
	}
	defer release()
	defer on.Trace(timeline.Kernels, "library kernels", 0)()
	t := &Turn{on: on, memory: rt.Engine().Parts().Memory}
	err = f(t)
	err = cmp.Or(err, t.Queue().Wait())
	on.KeepSpares(t.scratch)
	return on.Check(err)
}

// Turn is the sole use of a device's queue.
type Turn struct {
	on      *accelerators.Device
	memory  *memory.Manager
	scratch []accelerators.Buffer
}

// Queue is where launches go.
func (t *Turn) Queue() device.Queue { return t.on.Stream.Queue() }

// Scratch returns memory that lasts until the turn ends.
func (t *Turn) Scratch(bytes int) (device.Buffer, error) {
	b, ok := t.on.TakeSpare(bytes)
	if !ok {
		if err := t.memory.WithRoom(t.on, memory.KeepNone, func() (err error) {
			b, err = t.on.Alloc(bytes)
			return err
		}); err != nil {
			return nil, err
		}
	}
	t.scratch = append(t.scratch, b)
	return b.Handle, nil
}

func whole(bytes int) device.Rect {
	return device.Rect{Width: bytes, Rows: 1, SrcPitch: bytes, DstPitch: bytes}
}

// Upload copies bytes to the start of a buffer.
func (t *Turn) Upload(dst device.Buffer, src unsafe.Pointer, bytes int) error {
	if bytes == 0 {
		return nil
	}
	t.on.Uploaded.Add(int64(bytes))
	defer t.on.Trace(timeline.Copies, "upload", bytes)()
	return t.Queue().Upload(dst, src, whole(bytes))
}

// Download copies bytes from the start of a buffer, and waits.
func (t *Turn) Download(dst unsafe.Pointer, src device.Buffer, bytes int) error {
	t.on.Downloaded.Add(int64(bytes))
	defer t.on.Trace(timeline.Copies, "download", bytes)()
	return errors.Join(t.Queue().Download(dst, src, whole(bytes)), t.Queue().Wait())
}

// Place returns the device's memory for a whole array, and if load is set makes that current.
func (t *Turn) Place(a *Array, load bool) (device.Buffer, error) {
	s := a.store()
	if err := s.Poisoned(); err != nil && load {
		return nil, err
	}
	s.CutAlong(0, false)
	view, err := s.Place(t.on, rowset.Range{Hi: s.Len[0]}, load)
	if err != nil {
		return nil, fmt.Errorf("placing an array: %w", err)
	}
	return view.Buffer, nil
}
