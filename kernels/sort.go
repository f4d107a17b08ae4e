package kernels

import (
	"context"
	"fmt"
	"slices"
	"unsafe"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/kernels/internal/sortcpu"
	"github.com/troika/troika/kernels/internal/sortkey"
	"github.com/troika/troika/kernels/internal/sortplan"
)

// Key is what can be sorted and searched: a 32- or 64-bit integer or float.
type Key interface {
	~int32 | ~uint32 | ~float32 | ~int64 | ~uint64 | ~float64 | ~int | ~uint | ~uintptr
}

// SortVariant names a sorting algorithm. All give the same bits. With none, or
// with the zero SortVariant, the fastest is chosen.
type SortVariant string

// The sorting algorithms. Each runs on every kind of device.
const (
	QuickSort = SortVariant(sortplan.Quick)
	RadixSort = SortVariant(sortplan.Radix)
	ShellSort = SortVariant(sortplan.Shell)
)

// Sort sorts keys in the order of [slices.Sort], NaNs first. Keys that compare
// equal are ordered by their bits, with -0 before +0, so the result is the same
// on every device. At most one variant may be named.
//
// If Sort is cancelled or fails, keys holds a permutation of what it did.
func Sort[K Key](ctx context.Context, rt *hybrid.Runtime, keys []K, variant ...SortVariant) error {
	if is32[K]() {
		return blame("Sort", sortSlice(ctx, (*direct.Runtime)(rt), sortkey.Words[int32](keys), sortkey.CodeOf[int32, K](), variant))
	}
	return blame("Sort", sortSlice(ctx, (*direct.Runtime)(rt), sortkey.Words[int64](keys), sortkey.CodeOf[int64, K](), variant))
}

func sortSlice[W sortkey.Word](ctx context.Context, rt *direct.Runtime, keys []W, c sortkey.Code[W], variant []SortVariant) error {
	mayStay, err := begin(ctx, rt)
	if err != nil {
		return err
	}
	if mayStay && len(keys) < sortplan.Small && len(variant) == 0 {
		sortcpu.Small(keys, c)
		return nil
	}
	named, err := oneOf(variant, QuickSort, RadixSort, ShellSort)
	if err != nil {
		return err
	}
	return sortplan.Sort(ctx, rt, sortplan.Slice(keys), sortplan.Operand[W]{}, c, named)
}

// SortArray is [Sort] for an array with one axis. An array that a device sorts
// stays there. If that device is lost, so is the array: see [hybrid.ErrPoisoned].
func SortArray[K Key](ctx context.Context, rt *hybrid.Runtime, keys *hybrid.Array[K], variant ...SortVariant) error {
	return blame("SortArray", holding(ctx, rt, 1, []*direct.Handle{handle(keys)}, func(rt *direct.Runtime, held []*direct.Array) error {
		named, err := oneOf(variant, QuickSort, RadixSort, ShellSort)
		if err != nil {
			return err
		}
		return sortAny[K, K](ctx, rt, sortplan.Held[K](held[0]), sortplan.Operand[K]{}, named)
	}))
}

// SortPairs sorts keys as [Sort] does, and moves each of values with its key.
// It is stable: values whose keys have the same bits keep their order. To sort
// larger records, use their indices as the values.
//
// If it is cancelled or fails, the slices hold a permutation of the pairs.
func SortPairs[K, V Key](ctx context.Context, rt *hybrid.Runtime, keys []K, values []V) error {
	inner := (*direct.Runtime)(rt)
	_, err := begin(ctx, inner)
	if err == nil {
		err = apart("keys", keys, "values", values)
	}
	if err == nil {
		err = sortPairs(ctx, inner, sortplan.Slice(keys), sortplan.Slice(values))
	}
	return blame("SortPairs", err)
}

// SortPairsArray is [SortPairs] for arrays, which stay as [SortArray]'s do.
func SortPairsArray[K, V Key](ctx context.Context, rt *hybrid.Runtime, keys *hybrid.Array[K], values *hybrid.Array[V]) error {
	return blame("SortPairsArray", holding(ctx, rt, 2, []*direct.Handle{handle(keys), handle(values)}, func(rt *direct.Runtime, held []*direct.Array) error {
		return sortPairs(ctx, rt, sortplan.Held[K](held[0]), sortplan.Held[V](held[1]))
	}))
}

func sortPairs[K, V Key](ctx context.Context, rt *direct.Runtime, keys sortplan.Operand[K], values sortplan.Operand[V]) error {
	if len(keys.Words) != len(values.Words) {
		return fmt.Errorf("%w: %d keys and %d values; each key needs one value", hybrid.ErrInvalid, len(keys.Words), len(values.Words))
	}
	return sortAny(ctx, rt, keys, values, sortplan.Auto)
}

// sortAny picks the instance of a sort for the widths of its keys and values.
func sortAny[K, V Key](ctx context.Context, rt *direct.Runtime, keys sortplan.Operand[K], values sortplan.Operand[V], named sortplan.Variant) error {
	switch {
	case is32[K]() && is32[V]():
		return sortplan.Sort(ctx, rt, sortplan.As[int32](keys), sortplan.As[int32](values), sortkey.CodeOf[int32, K](), named)
	case is32[K]():
		return sortplan.Sort(ctx, rt, sortplan.As[int32](keys), sortplan.As[int64](values), sortkey.CodeOf[int32, K](), named)
	case is32[V]():
		return sortplan.Sort(ctx, rt, sortplan.As[int64](keys), sortplan.As[int32](values), sortkey.CodeOf[int64, K](), named)
	}
	return sortplan.Sort(ctx, rt, sortplan.As[int64](keys), sortplan.As[int64](values), sortkey.CodeOf[int64, K](), named)
}

func is32[K Key]() bool { return unsafe.Sizeof(K(0)) == 4 }

func blame(function string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("kernels: %s: %w", function, err)
}

// begin checks that a call may start, and reports whether it may stay on the CPU.
func begin(ctx context.Context, rt *direct.Runtime) (mayStay bool, err error) {
	if mayStay, err = rt.Check(); err != nil {
		return false, err
	}
	if ctx == nil {
		return false, fmt.Errorf("%w: the context is nil; use context.Background", hybrid.ErrInvalid)
	}
	return mayStay, ctx.Err()
}

func handle[T any](a *hybrid.Array[T]) *direct.Handle { return (*direct.Handle)(a) }

// holding calls f with some arrays locked, the first few for writing.
func holding(ctx context.Context, rt *hybrid.Runtime, written int, arrays []*direct.Handle, f func(*direct.Runtime, []*direct.Array) error) error {
	inner := (*direct.Runtime)(rt)
	if _, err := begin(ctx, inner); err != nil {
		return err
	}
	held, release, err := inner.Hold(ctx, written, arrays...)
	if err != nil {
		return err
	}
	defer release()
	return f(inner, held)
}

// oneOf returns the variant that a caller named, if any.
func oneOf[V ~string](named []V, known ...V) (sortplan.Variant, error) {
	switch {
	case len(named) == 0 || len(named) == 1 && named[0] == "":
		return sortplan.Auto, nil
	case len(named) == 1 && slices.Contains(known, named[0]):
		return sortplan.Variant(named[0]), nil
	}
	return "", fmt.Errorf("%w: variant %q; name at most one of %q", hybrid.ErrInvalid, slices.Clone(named), slices.Clone(known))
}

// apart refuses slices that share memory.
func apart[A, B Key](aName string, a []A, bName string, b []B) error {
	aFrom, bFrom := uintptr(unsafe.Pointer(unsafe.SliceData(a))), uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	aTo, bTo := aFrom+uintptr(len(a))*unsafe.Sizeof(A(0)), bFrom+uintptr(len(b))*unsafe.Sizeof(B(0))
	if max(aFrom, bFrom) < min(aTo, bTo) {
		return fmt.Errorf("%w: %s and %s share memory; give each its own", hybrid.ErrOverlap, aName, bName)
	}
	return nil
}
