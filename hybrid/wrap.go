package hybrid

import "github.com/troika/troika/internal/runtime/footprint"

// borrow makes the caller's memory the array's store.
func (a *array) borrow(b block) {
	a.store = &store{block: b, owner: a, axis: uncut}
	a.home = a.store
}

// displaced returns a borrowed store that swaps have parted from its own array,
// if a is that array or now holds it. The caller has a locked.
func (a *array) displaced() *store {
	switch {
	case a.store == nil || a.store == a.home:
		return nil
	case a.home != nil:
		return a.home
	case a.store.owner != nil:
		return a.store
	}
	return nil
}

// returnSlices undoes the effect of swaps on borrowed memory: it moves contents
// until a has its own slice, if any, and nobody else's. The caller holds no lock.
func (a *array) returnSlices() {
	for {
		a.mu.RLock()
		s := a.displaced()
		a.mu.RUnlock()
		if s == nil {
			return
		}
		s.goHome()
	}
}

// handBack leaves a wrapped array's contents in its slice, and nowhere else,
// so that its owner may read and edit them. The caller holds no lock.
func (a *array) handBack() error {
	if a.home == nil {
		return nil
	}
	if a.home.holder.Load() != a {
		a.returnSlices()
	}
	if !a.home.resident.Load() && a.home.poison.Load() == nil {
		return nil
	}
	a.mu.RLock()
	defer a.mu.RUnlock()
	if a.store != a.home {
		return nil // another run has it, and will hand it back
	}
	return a.home.surrender()
}

// goHome gives a borrowed store back to its array, and leaves the contents of
// both arrays concerned as they were.
func (s *store) goHome() {
	first, second := s.owner, s.holder.Load()
	if first == second {
		return
	}
	if first.id > second.id {
		first, second = second, first
	}
	first.mu.Lock()
	defer first.mu.Unlock()
	second.mu.Lock()
	defer second.mu.Unlock()
	if s.owner.store == s || first.store != s && second.store != s {
		return // it moved again meanwhile
	}
	x, y := first.store, second.store
	_, _ = x.gather(), y.gather() // a failure poisons the contents, which travel below
	xPoison, yPoison := x.poison.Load(), y.poison.Load()
	x.renew()
	y.renew()
	first.rt.copyBlock(x.block, y.block, true)
	x.poison.Store(yPoison)
	y.poison.Store(xPoison)
	x.spread, y.spread = y.spread, x.spread
	swapStores(first, second)
}

func swapStores(a, b *array) {
	a.store, b.store = b.store, a.store
	if a.store.owner != nil || b.store.owner != nil {
		a.store.holder.Store(a)
		b.store.holder.Store(b)
	}
}

// reclaimIfShared makes it safe for a Do to Read into, or Write from, the very
// slice that the array wraps, which another array may be using after a Swap.
func (a *array) reclaimIfShared(b *block) {
	if a.home != nil && footprint.Shares(&a.home.Layout, &b.Layout) {
		a.home.goHome()
	}
}
