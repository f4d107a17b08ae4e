package hybrid

import (
	"io"
	"unsafe"

	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/memory"
)

// use calls f unless the array is nil, and says which method an error comes from.
func (x *Array[T]) use(method string, f func(*engine.Runtime, *memory.Array) error) error {
	a := x.array()
	if a == nil {
		return blame(method, errs.Invalid("the array is nil"))
	}
	if a.Temp != nil {
		return blame(method, memory.ErrTemp)
	}
	return blame(method, f(x.handle().Runtime(), a))
}

// Read copies the array to dst, which must have exactly Len elements.
func (x *Array[T]) Read(dst []T) error {
	return x.use("Read", func(rt *engine.Runtime, a *memory.Array) error {
		if err := a.CheckLen(len(dst)); err != nil {
			return err
		}
		return rt.Read(a, pointerTo(dst), 0, len(dst))
	})
}

// ReadAt fills dst with consecutive elements, from the one with row-major index at. On a
// cluster every rank asks for, and gets, the same ones.
func (x *Array[T]) ReadAt(dst []T, at int) error {
	return x.use("ReadAt", func(rt *engine.Runtime, a *memory.Array) error { return rt.Read(a, pointerTo(dst), at, len(dst)) })
}

// Write replaces the array's contents with src, which must have exactly Len elements.
func (x *Array[T]) Write(src []T) error {
	return x.use("Write", func(rt *engine.Runtime, a *memory.Array) error {
		if err := a.CheckLen(len(src)); err != nil {
			return err
		}
		return rt.Write(a, pointerTo(src))
	})
}

// WriteOwned replaces the array's contents in place, without any rank of a cluster holding all
// of them. It calls f, in order, with each contiguous run of the elements that this rank owns,
// and with the row-major index of the run's first. With no cluster the runs cover the array.
//
// f must set every element, and must not keep the run. If it fails the array is poisoned. It
// gets [ErrInvalid] if it uses the array or, on a cluster, the runtime.
func (x *Array[T]) WriteOwned(f func(at int, run []T) error) error {
	return x.use("WriteOwned", func(rt *engine.Runtime, a *memory.Array) error { return rt.WriteOwned(a, typed(f), nil) })
}

// ReadOwned is [Array.WriteOwned] for reading. Each element is passed to f on exactly one rank.
func (x *Array[T]) ReadOwned(f func(at int, run []T) error) error {
	return x.use("ReadOwned", func(rt *engine.Runtime, a *memory.Array) error { return rt.ReadOwned(a, typed(f)) })
}

func typed[T any](f func(int, []T) error) memory.RunFunc {
	if f == nil {
		return func(int, []byte) error { return errs.Invalid("the function is nil") }
	}
	return func(at int, run []byte) error {
		return f(at, unsafe.Slice((*T)(pointerTo(run)), len(run)/int(unsafe.Sizeof(*new(T)))))
	}
}

// Encode writes the elements to w in row-major order, each as it lies in memory, without
// copying the whole array. Runs that write the array wait meanwhile.
func (x *Array[T]) Encode(w io.Writer) error {
	return x.use("Encode", func(rt *engine.Runtime, a *memory.Array) error { return rt.Encode(a, w) })
}

// Decode replaces the elements with what Encode wrote, and reads no further. If r fails or
// ends early, the array is poisoned.
func (x *Array[T]) Decode(r io.Reader) error {
	return x.use("Decode", func(rt *engine.Runtime, a *memory.Array) error { return rt.Decode(a, r) })
}
