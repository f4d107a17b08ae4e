package sortgpu

import (
	"context"
	"errors"
	"fmt"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/kernels/internal/gpusource"
	"github.com/troika/troika/kernels/internal/sortkey"
)

// ErrCorrupt marks a failure after which the buffers hold nothing of use. After
// any other, a sort's buffers hold a permutation of what they did.
var ErrCorrupt = errors.New("the device's copy is corrupt")

// Run is one sort or search, on a device whose turn it has.
type Run[W sortkey.Word] struct {
	Turn      *direct.Turn
	Units     int // the device's multiprocessors
	Program   Program
	Functions map[string]device.Function
	Code      sortkey.Code[W]

	err error // the first; after it nothing more is queued
}

// do calls f unless something has failed, and reports whether all is still well.
func (r *Run[W]) do(f func() error) bool {
	if r.err == nil {
		r.err = f()
	}
	return r.err == nil
}

func (r *Run[W]) live(ctx context.Context) bool { return r.do(ctx.Err) }

func (r *Run[W]) scratch(bytes int) (b device.Buffer) {
	r.do(func() (err error) {
		b, err = r.Turn.Scratch(bytes)
		return err
	})
	return b
}

func (r *Run[W]) zero(b device.Buffer, bytes int) {
	r.do(func() error { return r.Turn.Queue().Zero(b, 0, bytes) })
}

func upload[W sortkey.Word, T any](r *Run[W], dst device.Buffer, src []T) {
	r.do(func() error {
		return r.Turn.Upload(dst, unsafe.Pointer(unsafe.SliceData(src)), len(src)*int(unsafe.Sizeof(src[0])))
	})
}

// launch queues a kernel, with the code as its first arguments. An int is passed
// in 32 bits.
func (r *Run[W]) launch(name string, blocks int, args ...any) bool {
	return r.do(func() error {
		l := device.Launch{Function: r.Functions[name], Grid: [3]int{blocks, 1, 1}, Block: [3]int{threads, 1, 1}}
		if most := l.Function.MaxBlock(); most < threads {
			return fmt.Errorf("%s needs blocks of %d threads, and may have %d", name, threads, most)
		}
		l.Args = append(l.Args, gpusource.Value(r.Code.Flip), gpusource.Value(r.Code.Add))
		for _, arg := range args {
			switch arg := arg.(type) {
			case int:
				l.Args = append(l.Args, gpusource.Value(uint32(arg)))
			case int64:
				l.Args = append(l.Args, gpusource.Value(arg))
			default:
				l.Args = append(l.Args, device.Arg{Buffer: arg.(device.Buffer)})
			}
		}
		return r.Turn.Queue().Launch(&l)
	})
}

// across returns the number of blocks for a kernel that strides over n items.
func (r *Run[W]) across(n int) int { return min(ceilDiv(n, threads), 64*r.Units) }

// rescue copies some bytes back from scratch, though something has failed.
func (r *Run[W]) rescue(dst, src device.Buffer, offset, bytes int) {
	rect := device.Rect{Width: bytes, Rows: 1, SrcOffset: offset, SrcPitch: bytes, DstOffset: offset, DstPitch: bytes}
	if !errors.Is(r.err, ErrCorrupt) {
		r.corrupt(r.Turn.Queue().Copy(dst, src, rect))
	}
}

func (r *Run[W]) corrupt(err error) {
	if err != nil {
		r.err = fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
}

// wait returns once the queue is empty, with the first failure.
func (r *Run[W]) wait() error {
	r.corrupt(r.Turn.Queue().Wait())
	return r.err
}

// result is wait for kernels that leave their outcome at the start of a buffer.
func result[T any, W sortkey.Word](r *Run[W], b device.Buffer) (T, error) {
	if r.err != nil {
		return *new(T), r.wait()
	}
	outcome := new(T)
	r.corrupt(r.Turn.Download(unsafe.Pointer(outcome), b, int(unsafe.Sizeof(*outcome))))
	return *outcome, r.err
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
