package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/internal/driver"
	"github.com/troika/troika/device/internal/signals"
)

// stream implements driver.Stream.
type stream struct {
	*context
	queue uintptr

	// unguard is set while a launch may be compiling: a driver may build a kernel
	// again for each shape of block, in the background.
	unguard func()

	// A command that the device gives up, as after a reset, need not fail clFinish:
	// only its event tells. So each has one, until it is confirmed.
	events    []uintptr // oldest first
	confirmed int       // commands before those

	accesses []access            // of the next command
	lastUses map[uintptr]lastUse // by buffer

	// What calls take by pointer is kept here, on the heap.
	from, to, size [3]uintptr
	word, event    uintptr
	value          []byte
	after          []uintptr
}

func (c *context) NewStream() (driver.Stream, error) {
	queue, err := create(&c.createQueue, c.handle, c.device, 0)
	if err != nil {
		return nil, err
	}
	s := &stream{context: c, queue: queue, lastUses: map[uintptr]lastUse{}}
	c.streams.add(s)
	return s, nil
}

// mostEvents bounds what a stream holds if it is never waited for.
const mostEvents = 4096

// newEvent returns where the next command puts its event.
func (s *stream) newEvent() uintptr { return uintptr(unsafe.Pointer(&s.event)) }

// commands counts all that were ever queued.
func (s *stream) commands() int { return s.confirmed + len(s.events) }

// confirm waits for the stream's first commands, and fails if one did.
func (s *stream) confirm(commands int) error {
	n := commands - s.confirmed
	if n <= 0 {
		return nil
	}
	err := fast(&s.waitForEvents, uintptr(n), uintptr(unsafe.Pointer(&s.events[0])))
	s.streams.mu.Lock()
	defer s.streams.mu.Unlock()
	for _, event := range s.events[:n] {
		err = cmp.Or(err, fast(&s.releaseEvent, event))
	}
	s.events, s.confirmed = slices.Delete(s.events, 0, n), s.confirmed+n
	if len(s.events) == 0 {
		clear(s.lastUses)
	}
	return err
}

// submit has enqueue queue a command that waits for a list of events, once touch has been
// told its buffers. It then sends the command to the device, which may otherwise idle until a wait.
func (s *stream) submit(enqueue func(count, list uintptr) error) error {
	var err error
	s.streams.mu.Lock()
	refused := enqueue(s.conflicts())
	if refused == nil {
		s.record()
		err = fast(&s.flush, s.queue) // another queue may wait only for what has been flushed
	}
	s.streams.mu.Unlock()
	s.accesses = s.accesses[:0]
	if err == nil && len(s.events) == mostEvents {
		err = s.confirm(s.confirmed + mostEvents/2)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", device.ErrLost, err) // the work may or may not run
	}
	return refused
}

func (s *stream) Copy(dst, src driver.Place, r device.Rect) error {
	s.touch(dst, true)
	s.touch(src, false)
	return s.submit(func(count, list uintptr) error {
		if r.Rows > 1 {
			err := s.copyRows(dst, src, r, count, list)
			if code := codeOf(err); code == clInvalidValue || code == clMemCopyOverlap {
				return driver.ErrShape
			}
			return err
		}
		from, to, width := uintptr(r.SrcOffset), uintptr(r.DstOffset), uintptr(r.Width)
		switch {
		case src.Host != nil:
			return fast(&s.write, s.queue, dst.Memory, 0, to, width, uintptr(src.Host)+from, count, list, s.newEvent())
		case dst.Host != nil:
			return fast(&s.read, s.queue, src.Memory, 0, from, width, uintptr(dst.Host)+to, count, list, s.newEvent())
		}
		return fast(&s.copy, s.queue, src.Memory, dst.Memory, from, to, width, count, list, s.newEvent())
	})
}

// origin returns where a rectangle starts, as a column and a row, and whether its
// rows then end within their pitch. Drivers that copy in two dimensions need that.
// The host's offset goes in its pointer instead.
func origin(p driver.Place, offset, pitch, width int) ([3]uintptr, bool) {
	if p.Host != nil {
		offset = 0
	}
	return [3]uintptr{uintptr(offset % pitch), uintptr(offset / pitch)}, offset%pitch+width <= pitch
}

func (s *stream) copyRows(dst, src driver.Place, r device.Rect, count, list uintptr) error {
	var srcFits, dstFits bool
	s.from, srcFits = origin(src, r.SrcOffset, r.SrcPitch, r.Width)
	s.to, dstFits = origin(dst, r.DstOffset, r.DstPitch, r.Width)
	if !srcFits || !dstFits {
		return driver.ErrShape
	}
	s.size = [3]uintptr{uintptr(r.Width), uintptr(r.Rows), 1}
	from, to, size := uintptr(unsafe.Pointer(&s.from)), uintptr(unsafe.Pointer(&s.to)), uintptr(unsafe.Pointer(&s.size))
	srcPitch, dstPitch := uintptr(r.SrcPitch), uintptr(r.DstPitch)
	switch {
	case src.Host != nil:
		return fast(&s.writeRect, s.queue, dst.Memory, 0, to, from, size, dstPitch, 0, srcPitch, 0, uintptr(src.Host)+uintptr(r.SrcOffset), count, list, s.newEvent())
	case dst.Host != nil:
		return fast(&s.readRect, s.queue, src.Memory, 0, from, to, size, srcPitch, 0, dstPitch, 0, uintptr(dst.Host)+uintptr(r.DstOffset), count, list, s.newEvent())
	}
	return fast(&s.copyRect, s.queue, src.Memory, dst.Memory, from, to, size, srcPitch, 0, dstPitch, 0, count, list, s.newEvent())
}

func (s *stream) Zero(memory uintptr, offset, bytes int) error {
	either := offset | bytes | len(zeros)
	pattern := either & -either // the widest that divides both is the fastest
	s.touch(driver.Place{Memory: memory}, true)
	return s.submit(func(count, list uintptr) error {
		return fast(&s.fill, s.queue, memory, uintptr(unsafe.Pointer(&zeros)), uintptr(pattern), uintptr(offset), uintptr(bytes), count, list, s.newEvent())
	})
}

func (s *stream) Launch(f device.Function, l *device.Launch) error {
	for _, a := range l.Args {
		if a.Buffer != nil {
			s.touch(driver.Place{Memory: driver.Memory(a.Buffer)}, !a.ReadOnly)
		}
	}
	return s.submit(func(count, list uintptr) error { return s.enqueue(f.(*kernel), l, count, list) })
}

func (s *stream) enqueue(k *kernel, l *device.Launch, count, list uintptr) error {
	if len(l.Args) != k.args { // OpenCL would fill in those of the last launch
		return fmt.Errorf("it takes %d arguments, not %d", k.args, len(l.Args))
	}
	for i, a := range l.Args {
		size, value := unsafe.Sizeof(s.word), unsafe.Pointer(&s.word)
		if a.Buffer != nil {
			s.word = driver.Memory(a.Buffer)
		} else {
			s.value = append(s.value[:0], a.Value...)
			size, value = uintptr(len(s.value)), unsafe.Pointer(&s.value[0])
		}
		if err := fast(&s.setArg, k.handle, uintptr(i), size, uintptr(value)); err != nil {
			return fmt.Errorf("argument %d: %w", i, err)
		}
	}
	if !k.blocks[l.Block] {
		k.blocks[l.Block] = true
		if s.unguard == nil {
			s.unguard = signals.Guard()
		}
	}
	global, local := &s.to, &s.size
	for axis, n := range l.Block {
		global[axis], local[axis] = uintptr(l.Grid[axis]*n), uintptr(n)
	}
	return fast(&s.launch, s.queue, k.handle, 3, 0, uintptr(unsafe.Pointer(global)), uintptr(unsafe.Pointer(local)), count, list, s.newEvent())
}

func (s *stream) Wait() error {
	err := s.confirm(s.commands())
	if err != nil { // the wait may have ended early, with pinned memory still in use
		_ = fast(&s.finish, s.queue)
	}
	if s.unguard != nil {
		s.unguard()
		s.unguard = nil
	}
	return err
}

func (s *stream) Close() error {
	err := s.Wait()
	s.streams.remove(s)
	return errors.Join(err, call(&s.releaseQueue, s.queue))
}
