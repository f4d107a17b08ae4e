package hybrid

import (
	"context"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/internal/runtime/rowset"
	"github.com/troika/troika/internal/runtime/timeline"
)

// lentDevice is a direct.Device.
type lentDevice struct{ d *accelerator }

func (l lentDevice) Info() device.Info { return l.d.info }

func (l lentDevice) Program(ctx context.Context, source string, entries []string, wait bool) (map[string]device.Function, error) {
	if err := l.d.lost.Load(); err != nil {
		return nil, *err
	}
	b := l.d.inBackground(ctx, buildKey{source: source}, wait, func(b *build) (err error) {
		b.entries = map[string]device.Function{}
		b.program, err = l.d.dev.Compile(source)
		for i := 0; i < len(entries) && err == nil; i++ {
			b.entries[entries[i]], err = b.program.Function(entries[i])
		}
		return err
	})
	if b == nil {
		return nil, ctx.Err()
	}
	return b.entries, b.err
}

func (l lentDevice) Use(ctx context.Context, f func(direct.Turn) error) error {
	d := l.d
	if !d.take(ctx.Done()) {
		return ctx.Err()
	}
	defer d.release()
	if d.rt.closed.Load() {
		return errRuntimeClosed
	}
	defer d.rt.trace(d.span(timeline.Kernels, "library kernels", 0))
	t := &lentTurn{d: d}
	err := f(t)
	if failure := t.Queue().Wait(); err == nil {
		err = failure
	}
	d.spares.keep(d, t.scratch)
	return d.check(err)
}

// lentTurn is a direct.Turn.
type lentTurn struct {
	d       *accelerator
	scratch []sizedBuffer
}

func (t *lentTurn) Queue() device.Queue { return t.d.stream.Queue() }

// withRoom evicts arrays for an allocation, unless it could never fit.
func (t *lentTurn) withRoom(bytes int, allocate func() error) error {
	if bytes > min(t.d.info.MaxBuffer, t.d.info.Memory) {
		return allocate()
	}
	return t.d.withRoom(math.MaxInt64, allocate)
}

func (t *lentTurn) Scratch(bytes int) (device.Buffer, error) {
	b, ok := t.d.spares.take(bytes)
	if !ok {
		b.bytes = bytes
		if err := t.withRoom(bytes, func() (err error) {
			b.buffer, err = t.d.allocBuffer(bytes)
			return err
		}); err != nil {
			return nil, err
		}
	}
	t.scratch = append(t.scratch, b)
	return b.buffer, nil
}

func (t *lentTurn) Upload(dst device.Buffer, src unsafe.Pointer, bytes int) error {
	if bytes == 0 {
		return nil
	}
	t.d.uploaded.Add(int64(bytes))
	defer t.d.rt.trace(t.d.span(timeline.Copies, "upload", bytes))
	return t.Queue().Upload(dst, src, device.Rect{Width: bytes, Rows: 1, SrcPitch: bytes, DstPitch: bytes})
}

func (t *lentTurn) Download(dst unsafe.Pointer, src device.Buffer, bytes int) error {
	t.d.downloaded.Add(int64(bytes))
	defer t.d.rt.trace(t.d.span(timeline.Copies, "download", bytes))
	err := t.Queue().Download(dst, src, device.Rect{Width: bytes, Rows: 1, SrcPitch: bytes, DstPitch: bytes})
	return errors.Join(err, t.Queue().Wait())
}

func (t *lentTurn) Place(a direct.Array, load bool) (buffer device.Buffer, err error) {
	s := a.(lentArray).s
	if err := s.poisoned(); err != nil && load {
		return nil, err
	}
	s.cutAlong(0, false)
	err = t.withRoom(s.bytes(), func() error {
		view, err := s.reserve(t.d, rowset.Range{Hi: s.Len[0]}, true)
		buffer = view.Buffer
		return err
	})
	if err == nil && load {
		err = s.push(t.d, rowset.Of(0, s.Len[0]))
	}
	if err != nil {
		return nil, fmt.Errorf("placing an array: %w", err)
	}
	return buffer, nil
}
