package hybrid

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/pool"
	"github.com/troika/troika/internal/runtime/rowset"
)

func init() {
	direct.Of = func(rt any) direct.Runtime { return lentRuntime{rt.(*Runtime)} }
}

// lentRuntime is a direct.Runtime.
type lentRuntime struct{ rt *Runtime }

func (l lentRuntime) Log() *slog.Logger { return l.rt.log }

func (l lentRuntime) Clustered() bool { return l.rt.ranks != nil }

func (l lentRuntime) Check() (mayStay bool, err error) {
	switch {
	case l.rt == nil:
		return false, invalid("the Runtime is nil")
	case l.rt.closed.Load():
		return false, errRuntimeClosed
	}
	s := l.rt.selection
	return s.wants(device.CPU) && (!s.pinned() || len(s) == 1), nil
}

type chunkFunc struct{ do func(chunk int) }

func (f *chunkFunc) Chunk(_, chunk int) { f.do(chunk) }

func (l lentRuntime) Parallel(chunks int, do func(chunk int)) {
	if chunks == 1 {
		do(0)
		return
	}
	cores := runtime.GOMAXPROCS(0)
	new(pool.Team).Run(&l.rt.pool, cores, cores, chunks, &chunkFunc{do})
}

func (l lentRuntime) Sites() direct.Sites {
	l.rt.discover()
	sites := direct.Sites{Strict: l.rt.selection.strict(), Untuned: l.rt.untuned}
	add := func(site int, d direct.Device) {
		if l.rt.selection.pinned() {
			share := l.rt.inventory.Load().shares[site]
			if share == 0 {
				return
			}
			sites.Shares = append(sites.Shares, share)
		}
		sites.Devices = append(sites.Devices, d)
	}
	if l.rt.selection.wants(device.CPU) {
		add(0, nil)
	}
	for i, d := range l.rt.accelerators() {
		add(i+1, lentDevice{d})
	}
	return sites
}

func (l lentRuntime) Section(name string, create func() direct.Reporter) direct.Reporter {
	state, found := l.rt.lent.Load(name)
	if !found {
		if state, found = l.rt.lent.LoadOrStore(name, create()); !found {
			l.rt.AddSection(name, state.(direct.Reporter).Report)
		}
	}
	return state.(direct.Reporter)
}

func (l lentRuntime) Hold(ctx context.Context, written int, arrays ...any) ([]direct.Array, func(), error) {
	var uses []use
	for i, x := range arrays {
		a := x.(Operand).inner()
		switch {
		case a == nil:
			return nil, nil, invalid("an array is nil")
		case a.rt != l.rt:
			return nil, nil, invalid("an array belongs to another Runtime")
		case a.rank != 1:
			return nil, nil, invalid("an array has shape %v, and should have one axis", a.dims())
		case slices.ContainsFunc(uses, func(u use) bool { return u.write && u.sharesMemory(a) }):
			return nil, nil, fmt.Errorf("%w: an array that is written shares memory with another", ErrOverlap)
		}
		uses = withUse(uses, a, i < written)
	}
	if err := l.lockWhole(ctx, uses); err != nil {
		return nil, nil, err
	}
	held := make([]direct.Array, len(arrays))
	for i, x := range arrays {
		held[i] = lentArray{x.(Operand).inner().store}
	}
	return held, func() {
		unlockAll(uses)
		runtime.KeepAlive(arrays)
	}, nil
}

// lockWhole locks arrays, and gives this rank any rows that only others have.
func (l lentRuntime) lockWhole(ctx context.Context, uses []use) error {
	c := l.rt.ranks
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
	}
	_, failure := lockAll(ctx, uses)
	if c == nil {
		return failure
	}
	ids := make([]uint64, len(uses))
	for i, u := range uses {
		ids[i] = u.array.id
	}
	_, err := c.agree(named("a sort or search of arrays %v", ids), nil, failure)
	if err == nil {
		for _, u := range uses {
			err = errors.Join(err, c.replicate(l.rt, u.store))
		}
		_, err = c.agree(named("the start of a sort or search"), nil, err)
	}
	if err != nil && failure == nil {
		unlockAll(uses)
	}
	return err
}

func (a *array) sharesMemory(b *array) bool {
	return a == b || a.home != nil && b.home != nil && footprint.Shares(&a.home.Layout, &b.home.Layout)
}

// lentArray is a direct.Array.
type lentArray struct{ s *store }

func (l lentArray) all() rowset.Set               { return rowset.Of(0, l.s.Len[0]) }
func (l lentArray) Memory() (unsafe.Pointer, int) { return l.s.data, l.s.Len[0] }
func (l lentArray) Borrowed() bool                { return l.s.owner != nil }
func (l lentArray) Gather() error                 { return l.s.gather() }

func (l lentArray) Current(d direct.Device) bool {
	if d != nil {
		return len(l.all().Minus(l.s.validOn(d.(lentDevice).d))) == 0
	}
	l.s.mu.Lock()
	defer l.s.mu.Unlock()
	return len(l.s.stale) == 0
}

func (l lentArray) Wrote(d direct.Device) {
	lent, _ := d.(lentDevice)
	l.s.poison.Store(nil)
	l.s.written(lent.d, l.all())
}

func (l lentArray) Spoilt(d direct.Device) {
	l.s.mu.Lock()
	defer l.s.mu.Unlock()
	if r := l.s.replicaOn(d.(lentDevice).d); r != nil {
		r.valid = nil
	}
	_ = l.s.pull(l.s.stale) // it poisons the store if it fails
}
