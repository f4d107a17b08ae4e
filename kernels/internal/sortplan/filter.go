package sortplan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"unsafe"

	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/kernels/internal/sortcpu"
	"github.com/troika/troika/kernels/internal/sortgpu"
	"github.com/troika/troika/kernels/internal/sortkey"
)

// Filter counts the true elements of keep and, if dst has room for so many, copies those of src
// to its front. The rest of dst is not touched, and stays where it is.
func Filter[T any](ctx context.Context, rt *direct.Runtime, dst, src Operand[T], keep Operand[bool]) (kept int, err error) {
	f := &filtering[T]{dst: dst, src: src, keep: keep}
	err = runUnlessSmall(ctx, rt, f)
	return f.kept, err
}

// filtering is a task.
type filtering[T any] struct {
	undivided
	dst, src Operand[T]
	keep     Operand[bool]
	kept     int
}

func (f *filtering[T]) items() int                { return len(f.src.Words) }
func (f *filtering[T]) elementBits() int          { return 8 * int(unsafe.Sizeof(*new(T))) }
func (f *filtering[T]) has(d *direct.Device) bool { return f.src.at(d) && f.keep.at(d) }

func (f *filtering[T]) moved(d *direct.Device) int {
	return f.src.toRead(d) + f.keep.toRead(d) + f.dst.toWrite(d)
}

func (f *filtering[T]) class() class {
	return class{op: "filter", keyBits: f.elementBits(), keys: bits.Len(uint(f.items())), pattern: "unseen"}
}

func (f *filtering[T]) variants(*direct.Device) []Variant { return []Variant{Counting} }

func (f *filtering[T]) guess(c class, d *direct.Device, _ Variant) float64 {
	words := float64(f.src.bytes()+f.keep.bytes()) / 4
	if d != nil {
		return words * 0.5 * nano / float64(max(d.Info.Units, 1))
	}
	return words * 0.2 * nano / float64(c.cores)
}

func (f *filtering[T]) program(Variant) (sortgpu.Program, error) {
	p := sortgpu.Program{Family: sortgpu.FilterKernels, KeyBits: 32, ValueBits: f.elementBits()}
	if uint64(f.items()) > sortgpu.MaxKeys {
		return p, fmt.Errorf("%d elements are over an accelerator's limit of %d; let the CPU filter them", f.items(), uint64(sortgpu.MaxKeys))
	}
	return p, nil
}

func (f *filtering[T]) onHost(_ context.Context, rt *direct.Runtime, _ Variant) error {
	if err := cmp.Or(f.src.gather(), f.keep.gather(), f.dst.poisoned()); err != nil {
		return err
	}
	if f.kept = sortcpu.Filter(rt, f.dst.Words, f.src.Words, f.keep.Words); f.kept <= len(f.dst.Words) {
		f.dst.wroteFront(nil, f.kept)
	}
	return nil
}

func (f *filtering[T]) onDevice(ctx context.Context, rt *direct.Runtime, k kernels, _ Variant) error {
	return rt.Use(ctx, k.on, func(t *direct.Turn) error {
		src, e1 := f.src.place(t, true)
		keep, e2 := f.keep.place(t, true)
		dst, e3 := f.dst.place(t, false)
		err := cmp.Or(e1, e2, e3, f.dst.poisoned())
		if err != nil {
			return err
		}
		f.kept, err = newRun(k, t, sortkey.Code[int32]{}).Filter(dst, len(f.dst.Words), src, keep, f.items())
		if errors.Is(err, sortgpu.ErrCorrupt) {
			f.dst.discard(k.on)
		}
		if err != nil || f.kept > len(f.dst.Words) {
			return err
		}
		return f.dst.deliver(t, k.on, dst, f.kept)
	})
}

// sampleBytes bounds a sample of large elements.
const sampleBytes = 1 << 20

func (f *filtering[T]) sample(n int) task {
	n = min(n, 1+sampleBytes*8/f.elementBits())
	s := &filtering[T]{dst: Slice(make([]T, n)), src: Slice(make([]T, n)), keep: Slice(make([]bool, n))}
	random := rand.NewChaCha8([32]byte{})
	_, _ = random.Read(memory.BytesAt(s.src.data(), s.src.bytes())) // it never fails
	for i := range s.keep.Words {
		s.keep.Words[i] = random.Uint64()%3 > 0
	}
	return s
}

func (f *filtering[T]) differs(want task) error {
	w := want.(*filtering[T])
	if f.kept != w.kept {
		return fmt.Errorf("%d elements are kept, not %d", f.kept, w.kept)
	}
	bytes := func(o Operand[T]) Operand[byte] { return Slice(memory.BytesAt(o.data(), o.bytes())) }
	return firstDifference("byte", bytes(f.dst), bytes(w.dst))
}
