package hybrid

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/troika/troika/internal/runtime/comm"
	"github.com/troika/troika/internal/runtime/rowset"
)

// WriteOwned replaces the array's contents in place, without any rank of a cluster
// holding all of them. It calls f, in order, with each contiguous run of the
// elements that this rank owns, and with the row-major index of the run's first.
// With no cluster the runs cover the array.
//
// f must set every element, must not keep the run, and must not use the runtime.
// If it fails the array is poisoned.
func (x *Array[T]) WriteOwned(f func(at int, run []T) error) error {
	defer runtime.KeepAlive(x)
	return operation("WriteOwned", x.inner().writeOwned(typed(f)))
}

// ReadOwned is [Array.WriteOwned] for reading. Each element is passed to f on
// exactly one rank.
func (x *Array[T]) ReadOwned(f func(at int, run []T) error) error {
	defer runtime.KeepAlive(x)
	return operation("ReadOwned", x.inner().readOwned(typed(f)))
}

// ReadAt fills dst with consecutive elements, from the one with row-major index at.
// On a cluster every rank asks for, and gets, the same ones.
func (x *Array[T]) ReadAt(dst []T, at int) error {
	defer runtime.KeepAlive(x)
	return operation("ReadAt", x.inner().readAt(unsafe.Pointer(unsafe.SliceData(dst)), at, len(dst)))
}

func operation(name string, err error) error {
	if err != nil {
		return fmt.Errorf("hybrid: %s: %w", name, err)
	}
	return nil
}

// spanFunc takes the bytes of consecutive elements, and the index of the first.
type spanFunc = func(at int, run []byte) error

func typed[T any](f func(int, []T) error) spanFunc {
	if f == nil {
		return func(int, []byte) error { return invalid("the function is nil") }
	}
	return func(at int, run []byte) error {
		return f(at, unsafe.Slice((*T)(unsafe.Pointer(&run[0])), len(run)/int(unsafe.Sizeof(*new(T)))))
	}
}

// visit runs f with the array locked, once all ranks are doing the same, and unless
// it is closed. Unless it is a write, the host first gets the rows that devices have.
func (a *array) visit(what string, write bool, f func(s *store) error) (err error) {
	if a == nil {
		return a.checkLen(0)
	}
	c, u := a.rt.ranks, use{array: a, write: write}
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
	}
	u.lock()
	defer u.unlock()
	if a.store == nil {
		err = errArrayClosed
	} else if !write {
		err = a.store.gather()
	}
	if c != nil {
		_, err = c.agree(named("%s of array %d", what, a.id), nil, err)
	}
	if err != nil {
		return err
	}
	if err = f(a.store); c != nil {
		_, err = c.agree(named("the end of %s", what), nil, err)
	}
	if err != nil && write {
		a.store.spoil(err)
	}
	return err
}

func (a *array) readOwned(f spanFunc) error {
	return a.visit("ReadOwned", false, func(s *store) error {
		if c := a.rt.ranks; c != nil {
			return s.eachSpanIn(s.spread.axis, c.owners(s)[c.self], 0, a.len(), f)
		}
		return s.eachSpan(0, a.len(), f)
	})
}

func (a *array) writeOwned(f spanFunc) error {
	if a != nil {
		a.returnSlices()
	}
	return a.visit("WriteOwned", true, func(s *store) (err error) {
		s.renew()
		if c, d := a.rt.ranks, &s.spread; c == nil || a.home != nil { // a wrapped slice is whole on every rank
			d.held, err = nil, s.eachSpan(0, a.len(), f)
		} else {
			if d.everywhere() { // no loop has shown how it is best cut
				long := min(16*c.size, slices.Max(a.dims()))
				d.axis = slices.IndexFunc(a.dims(), func(n int) bool { return n >= long })
			}
			*d = holdings{axis: d.axis, held: c.slabs(s.Len[d.axis]), length: s.Len[d.axis]}
			c.trim(s, nil)
			err = s.eachSpanIn(d.axis, d.held[c.self], 0, a.len(), f)
		}
		return err
	})
}

func (a *array) readAt(dst unsafe.Pointer, at, n int) error {
	if a != nil && (at < 0 || n > a.len()-at) {
		return invalid("%d elements from index %d are not within the array's %d", n, at, a.len())
	}
	return a.stream(at, at+n, func(from int, run []byte) error {
		copy(bytesAt(unsafe.Add(dst, (from-at)*a.elemSize), len(run)), run)
		return nil
	})
}

// stream passes f, in order and on every rank, the elements from lo up to hi. They
// cross the network a few at a time, and are not kept.
func (a *array) stream(lo, hi int, f spanFunc) error {
	return a.visit(fmt.Sprintf("a read of elements %d to %d", lo, hi), false, func(s *store) (failure error) {
		c := a.rt.ranks
		if s.spread.everywhere() {
			return s.eachSpan(lo, hi, f)
		}
		owners, step := c.owners(s), max(maxMessage/4/a.elemSize, 1)
		chunk := make([]byte, min(step, hi-lo)*a.elemSize)
		for ; lo < hi; lo += step {
			end := min(lo+step, hi)
			if err := c.gatherElements(s, owners, lo, end, chunk); err != nil {
				return c.lose(err)
			}
			if failure == nil { // otherwise it goes on only for the other ranks' sake
				failure = f(lo, chunk[:(end-lo)*a.elemSize])
			}
		}
		return failure
	})
}

// gatherElements fills chunk with the elements from lo up to hi.
func (c *ranks) gatherElements(s *store, owners []rowset.Set, lo, hi int, chunk []byte) error {
	segments := func(rank int, f func(part []byte)) {
		_ = s.eachSegment(s.spread.axis, owners[rank], lo, hi, func(from, to int) error {
			f(chunk[(from-lo)*s.ElemSize : (to-lo)*s.ElemSize])
			return nil
		})
	}
	sizes := make([]int, c.size)
	for rank := range sizes {
		segments(rank, func(part []byte) { sizes[rank] += len(part) })
		sizes[rank] = (sizes[rank] + 7) / 8
	}
	mine := make([]uint64, sizes[c.self])
	rest := comm.Bytes(mine)
	_ = s.eachSpanIn(s.spread.axis, owners[c.self], lo, hi, func(_ int, run []byte) error {
		rest = rest[copy(rest, run):]
		return nil
	})
	all, err := comm.GatherSized(c.network, mine, sizes)
	for rank, words := range all {
		rest := comm.Bytes(words)
		segments(rank, func(part []byte) { rest = rest[copy(part, rest):] })
	}
	return err
}
