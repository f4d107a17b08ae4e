package memory

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/petermattis/goid"

	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/gate"
)

// Use is an array, and whether it is to be written.
type Use struct {
	*Array
	Write bool
}

// Distinct merges the uses of each array, and sorts them alike on every rank.
func Distinct(uses []Use) []Use {
	slices.SortFunc(uses, byID)
	merged := uses[:0]
	for _, u := range uses {
		if last := len(merged) - 1; last >= 0 && merged[last].Array == u.Array {
			merged[last].Write = merged[last].Write || u.Write
		} else {
			merged = append(merged, u)
		}
	}
	return merged
}

func byID(a, b Use) int { return cmp.Compare(a.id, b.id) }

// Lock takes all of some distinct arrays or none, and may reorder them. If an array is to
// blame for a failure, Lock returns it.
func Lock(ctx context.Context, uses []Use) (culprit *Array, err error) {
	for i, u := range uses {
		if !u.TryLock() {
			Unlock(uses[:i])
			return lockInOrder(ctx, uses)
		}
	}
	return nil, nil
}

// lockInOrder waits for arrays in one order, so that callers cannot deadlock.
func lockInOrder(ctx context.Context, uses []Use) (culprit *Array, err error) {
	slices.SortFunc(uses, byID)
	for i, u := range uses {
		if err = u.lock(ctx.Done()); err == nil && u.store == nil {
			u.unlock()
			err = errs.ErrArrayClosed
		}
		if err != nil {
			Unlock(uses[:i])
			if errors.Is(err, errInterrupted) {
				return nil, ctx.Err()
			}
			return u.Array, err
		}
	}
	return nil, nil
}

// Unlock releases what Lock took.
func Unlock(uses []Use) {
	for _, u := range uses {
		u.unlock()
	}
}

// TryLock takes an array that is open and free, and reports whether it did.
func (u Use) TryLock() bool {
	locked := u.mu.TryAcquire(u.mode())
	if locked && u.store == nil {
		u.unlock()
		return false
	}
	return locked
}

func (u Use) mode() gate.Mode {
	if u.Write {
		return gate.Write
	}
	return gate.Read
}

func (u Use) unlock() {
	if u.Write {
		u.writes++
	}
	u.mu.Release(u.mode())
}

// Writes counts the times that an array, which the caller has locked, has been locked for writing.
func (a *Array) Writes() uint64 { return a.writes }

var (
	errInterrupted = errors.New("interrupted")
	errOnLoan      = errs.Invalid("a function that works on an array in place cannot also read, write or close it, or run a loop on it; use a Do")
)

// lock waits its turn at an array, unless done is closed first or the caller would
// be waiting for itself.
func (u Use) lock(done <-chan struct{}) error {
	switch {
	case u.mu.TryAcquire(u.mode()):
	case u.loans.toCaller():
		return errOnLoan
	case !u.mu.Acquire(u.mode(), done):
		return errInterrupted
	}
	return nil
}

// loans lists the goroutines that have an array locked while they run a user's function.
type loans struct {
	mu         sync.Mutex
	goroutines []int64
}

// Lend calls a user's function while the caller has some arrays locked. Should that
// function try to lock one of them, it gets an error instead of waiting for ever.
func Lend(uses []Use, f func() error) error {
	self := goid.Get()
	for _, u := range uses {
		u.loans.add(self)
	}
	defer func() {
		for _, u := range uses {
			u.loans.remove(self)
		}
	}()
	return f()
}

// LentToCaller reports whether the calling goroutine is inside Lend.
func (m *Manager) LentToCaller() bool {
	return slices.ContainsFunc(m.liveArrays(), func(a *Array) bool { return a.loans.toCaller() })
}

// WaitsForCaller reports whether another goroutine could not take the array until the calling one
// has left Lend.
func (u Use) WaitsForCaller() bool {
	if !u.loans.toCaller() {
		return false
	}
	free := u.TryLock()
	if free {
		u.unlock()
	}
	return !free
}

func (l *loans) add(goroutine int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.goroutines = append(l.goroutines, goroutine)
}

func (l *loans) remove(goroutine int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := slices.Index(l.goroutines, goroutine)
	l.goroutines = slices.Delete(l.goroutines, at, at+1)
}

func (l *loans) toCaller() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Contains(l.goroutines, goid.Get())
}
