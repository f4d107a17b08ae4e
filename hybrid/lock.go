package hybrid

import (
	"context"
	"fmt"
	"slices"
)

// lock takes the plan's arrays, in one order so that runs cannot deadlock.
func (r *runner) lock(ctx context.Context) error {
	uses := r.plan.arrays
	for i := range uses {
		u := &uses[i]
		var err error
		if !u.tryLock() {
			err = u.awaitLock(ctx)
		}
		if err == nil && u.store == nil {
			u.unlock()
			err = r.plan.closedError(u.array)
		}
		if err != nil {
			unlockAll(uses[:i])
			return err
		}
	}
	if r.locked = true; r.rt.closed.Load() {
		return errRuntimeClosed
	}
	return nil
}

func (r *runner) unlock() {
	if r.locked {
		r.locked = false
		unlockAll(r.plan.arrays)
	}
}

func unlockAll(uses []use) {
	for i := range uses {
		uses[i].unlock()
	}
}

func (u *use) tryLock() bool {
	if u.write {
		return u.mu.TryLock()
	}
	return u.mu.TryRLock()
}

func (u *use) lock() {
	if u.write {
		u.mu.Lock()
	} else {
		u.mu.RLock()
	}
}

func (u *use) unlock() {
	if u.write {
		u.mu.Unlock()
	} else {
		u.mu.RUnlock()
	}
}

// awaitLock waits its turn at an array, unless ctx ends first.
func (u use) awaitLock(ctx context.Context) error {
	if ctx.Done() == nil {
		u.lock()
		return nil
	}
	taken := make(chan struct{})
	go func() {
		u.lock()
		select {
		case taken <- struct{}{}:
		case <-ctx.Done():
			u.unlock()
		}
	}()
	select {
	case <-taken:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *plan) closedError(a *array) error {
	if a.rt.closed.Load() {
		return errRuntimeClosed
	}
	for i := range p.ops {
		if o := &p.ops[i]; o.kernel != nil && slices.Contains(o.arrays, a) {
			return fmt.Errorf("kernel %s: %s: %w", o.kernel.Name, o.kernel.Arrays[slices.Index(o.arrays, a)].Name, errArrayClosed)
		}
	}
	return fmt.Errorf("Swap: %w", errArrayClosed)
}
