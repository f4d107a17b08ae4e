package memory

import (
	"context"
	"errors"
	"unsafe"

	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/footprint"
)

// Wrap makes the user's memory the array's store.
func (a *Array) Wrap(b Block) {
	a.store = &Store{Block: b, manager: a.Manager, owner: a, axis: uncut}
	a.store.holder.Store(a)
	a.Home = a.store
}

// WrapStrided is Wrap for a slice of n elements in which the axes have given strides.
func (a *Array) WrapStrided(data unsafe.Pointer, n int, strides []int) error {
	l := a.Dense(nil).Layout
	switch {
	case len(strides) != a.Rank:
		return errs.Invalid("shape %v needs %d strides, not %v", a.Dims(), a.Rank, strides)
	case n == 0 && a.Len > 0:
		return a.CheckLen(n)
	}
	span := 1 // of the axes after this one
	for axis := a.Rank - 1; axis >= 0 && a.Len > 0; axis-- {
		stride, steps := strides[axis], a.Shape[axis]-1
		switch {
		case steps == 0: // the stride is never used
			stride = span
		case axis == a.Rank-1 && stride != 1:
			return errs.Invalid("strides %v: the last must be 1; to wrap a column, add an axis of length 1", strides)
		case stride < span:
			return errs.Invalid("strides %v overlap or are out of order for shape %v: that of axis %d must be at least %d", strides, a.Dims(), axis, span)
		case stride > (n-span)/steps:
			return errs.Invalid("shape %v with strides %v runs past the slice's %d elements; strides count elements, not bytes", a.Dims(), strides, n)
		}
		l.Stride[axis], span = stride, span+steps*stride
	}
	a.Wrap(HostBlock(data, l))
	return nil
}

// Wraps reports whether the array wraps any of some memory.
func (a *Array) Wraps(l *footprint.Layout) bool {
	return a.Home != nil && footprint.Shares(&a.Home.Layout, l)
}

// SharesMemory reports whether two arrays are one, or wrap some of the same memory.
func (a *Array) SharesMemory(b *Array) bool {
	return a == b || b.Home != nil && a.Wraps(&b.Home.Layout)
}

// Away reports whether a wrapped array's contents may be elsewhere than in its slice
// alone: in another array's memory after a swap, or on an accelerator.
func (a *Array) Away() bool { return a.Home.holder.Load() != a || a.Home.Resident() }

// HandBack leaves a wrapped array's contents in its slice, for its owner to read. If
// the owner may also edit them, it forgets all other copies. It returns the array's
// poison, if any. The caller holds no lock.
func (a *Array) HandBack(mayEdit bool) error {
	if !a.Away() {
		return a.Home.Poisoned()
	}
	if err := a.ReturnSlices(); err != nil {
		return err
	}
	u := Use{a, false}
	if err := u.lock(nil); err != nil {
		return err
	}
	defer u.unlock()
	if a.store != a.Home {
		return nil // another run has it, and will hand it back
	}
	if mayEdit {
		return a.Home.MoveToHost()
	}
	return a.Home.Gather()
}

// Poisoned reports whether the array's contents are lost. The caller holds no lock.
func (a *Array) Poisoned() bool {
	u := Use{a, false}
	if u.lock(nil) != nil {
		return false
	}
	defer u.unlock()
	return a.store != nil && a.store.Poisoned() != nil
}

// Reclaim makes it safe to copy between the array and memory that it may wrap, which
// another array may be using after a swap. The caller holds no lock.
func (a *Array) Reclaim(l *footprint.Layout) error {
	if !a.Wraps(l) {
		return nil
	}
	return a.Home.goHome()
}

// displaced returns a wrapped store that swaps have parted from its own array, if a is
// that array or now holds it. The caller has a locked.
func (a *Array) displaced() *Store {
	switch {
	case a.store == nil || a.store == a.Home:
		return nil
	case a.Home != nil:
		return a.Home
	case a.store.owner != nil:
		return a.store
	}
	return nil
}

// ReturnSlices undoes the effect of swaps on wrapped memory: it moves contents until a
// has its own slice, if any, and nobody else's. The caller holds no lock.
func (a *Array) ReturnSlices() error {
	for u := (Use{a, false}); ; {
		if err := u.lock(nil); err != nil {
			return err
		}
		s := a.displaced()
		u.unlock()
		if s == nil {
			return nil
		}
		if err := s.goHome(); err != nil {
			return err
		}
	}
}

// goHome gives a wrapped store back to its array, and leaves the contents of both
// arrays concerned as they were.
func (s *Store) goHome() error {
	owner, holder := s.owner, s.holder.Load()
	if owner == holder {
		return nil
	}
	uses := Distinct([]Use{{owner, true}, {holder, true}})
	if _, err := Lock(context.Background(), uses); errors.Is(err, errs.ErrArrayClosed) {
		return nil // an array is closed only once this has been done for it
	} else if err != nil {
		return err
	}
	defer Unlock(uses)
	if holder.store != s {
		return nil // it moved again meanwhile
	}
	x, y := owner.store, holder.store
	xPoison, yPoison := x.MoveToHost(), y.MoveToHost()
	s.manager.transfer(x.Block, y.Block, exchangeBytes)
	x.setPoison(yPoison)
	y.setPoison(xPoison)
	x.Spread, y.Spread = y.Spread, x.Spread
	Swap(owner, holder)
	return nil
}
