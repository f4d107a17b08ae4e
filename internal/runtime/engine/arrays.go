package engine

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/ranks"
)

const (
	// largeArray is the bytes of an array that starts the search for devices.
	largeArray = 1 << 20
	// streamBuffer gathers short rows into reads and writes of a useful size.
	streamBuffer = 256 << 10
)

// Handle is a hybrid.Array under another name. Its fields are private, since that has them too.
type Handle struct {
	array   *memory.Array
	runtime *Runtime
}

// Array returns the handle's array, or nil if h is nil or the zero Handle.
func (h *Handle) Array() *memory.Array {
	if h == nil {
		return nil
	}
	return h.array
}

// Runtime returns the runtime of the handle's array.
func (h *Handle) Runtime() *Runtime { return h.runtime }

// Register has the ranks agree on a new array, which this one has made unless there is a
// failure. If any could not make it, none keeps it.
func (rt *Runtime) Register(by string, a *memory.Array, failure error) (*Handle, error) {
	group, act := rt.parts.Ranks, ranks.Act{What: by, Array: a}
	if failure == nil && !a.Store().Blank() {
		act.Data = a.Store().Block
	}
	err := group.Enter()
	if err == nil {
		err = group.Agree(act, failure)
		group.Leave()
	}
	if err != nil {
		if failure == nil {
			a.Store().Free()
		}
		return nil, err
	}
	if err := rt.parts.Memory.Register(a); err != nil {
		return nil, err
	}
	if a.Bytes() >= largeArray {
		rt.parts.Devices.Discover()
	}
	return &Handle{a, rt}, nil
}

// Hold locks some arrays, which memory.Distinct has ordered, and gives this rank any rows that only
// others have. The caller unlocks them.
func (rt *Runtime) Hold(ctx context.Context, what string, uses []memory.Use) error {
	group := rt.parts.Ranks
	if err := group.Enter(); err != nil {
		return err
	}
	defer group.Leave()
	_, failure := memory.Lock(ctx, uses)
	err := failure
	for i := 0; i < len(uses) && (i == 0 || err == nil); i++ {
		err = group.Agree(ranks.Act{What: what, Array: uses[i].Array}, failure)
	}
	if err == nil {
		for _, u := range uses {
			err = errors.Join(err, group.Replicate(u.Store()))
		}
		err = group.Agree(ranks.Act{What: what}, err)
	}
	if err != nil && failure == nil {
		memory.Unlock(uses)
	}
	return err
}

// visit runs f with the act's array locked, once all ranks are at the same act. A reader
// first gets the rows that devices have. A writer must replace all the contents, which are
// lost if it fails.
func (rt *Runtime) visit(act ranks.Act, write bool, f func(*memory.Store) error) error {
	group, uses := rt.parts.Ranks, []memory.Use{{Array: act.Array, Write: write}}
	if err := group.Enter(); err != nil {
		return err
	}
	defer group.Leave()
	_, err := memory.Lock(context.Background(), uses)
	if err == nil {
		defer memory.Unlock(uses)
	}
	if err == nil && !write {
		err = rt.parts.Policy.GatherToRead(act.Array)
	}
	if err := group.Agree(act, err); err != nil {
		return err
	}
	s := act.Array.Store()
	if write {
		s.Renew()
	}
	act.Data = memory.Block{}
	err = group.Agree(act, f(s))
	if err != nil && write {
		s.Poison(err)
	}
	return err
}

// lend is visit for a function that calls the user's code.
func (rt *Runtime) lend(act ranks.Act, write bool, f func(*memory.Store) error) error {
	return rt.visit(act, write, func(s *memory.Store) error {
		return memory.Lend([]memory.Use{{Array: act.Array}}, func() error { return f(s) })
	})
}

// Read copies n elements, from the one with a row-major index, to dst.
func (rt *Runtime) Read(a *memory.Array, dst unsafe.Pointer, at, n int) error {
	if at < 0 || n > a.Len-at {
		return errs.Invalid("%d elements from index %d are not within the array's %d", n, at, a.Len)
	}
	to := footprint.Layout{Address: int(uintptr(dst)), ElemSize: n * a.ElemSize}
	if err := a.Reclaim(&to); err != nil {
		return err
	}
	return rt.visit(ranks.Act{What: "a read", Array: a, Numbers: [2]int{at, at + n}}, false, func(s *memory.Store) error {
		if n == a.Len && s.Spread.Everywhere() {
			rt.parts.Memory.Copy(a.Dense(dst), s.Block)
			return nil
		}
		return rt.parts.Ranks.Stream(s, at, at+n, func(from int, run []byte) error {
			copy(memory.BytesAt(unsafe.Add(dst, (from-at)*a.ElemSize), len(run)), run)
			return nil
		})
	})
}

// Write replaces the contents with dense data, which every rank has.
func (rt *Runtime) Write(a *memory.Array, src unsafe.Pointer) error {
	from := a.Dense(src)
	if err := a.Reclaim(&from.Layout); err != nil {
		return err
	}
	return rt.visit(ranks.Act{What: "Write", Array: a, Data: from}, true, func(s *memory.Store) error {
		s.Spread.Held = nil
		rt.parts.Memory.Copy(s.Block, from)
		return nil
	})
}

// ReadOwned passes f each element on exactly one rank.
func (rt *Runtime) ReadOwned(a *memory.Array, f memory.RunFunc) error {
	return rt.lend(ranks.Act{What: "ReadOwned", Array: a}, false, func(s *memory.Store) error {
		axis, rows := rt.parts.Ranks.Owned(s)
		return s.EachRunIn(axis, rows, 0, a.Len, f)
	})
}

// WriteOwned has f set the elements that this rank is to own, and then calls end, if it is not nil.
func (rt *Runtime) WriteOwned(a *memory.Array, f memory.RunFunc, end func() error) error {
	if err := a.ReturnSlices(); err != nil {
		return err
	}
	return rt.lend(ranks.Act{What: "WriteOwned", Array: a}, true, func(s *memory.Store) error {
		axis, rows := rt.parts.Ranks.Deal(a)
		if err := s.EachRunIn(axis, rows, 0, a.Len, f); err != nil || end == nil {
			return err
		}
		return end()
	})
}

// Encode writes every element to w, on every rank.
func (rt *Runtime) Encode(a *memory.Array, w io.Writer) error {
	return rt.lend(ranks.Act{What: "Encode", Array: a}, false, func(s *memory.Store) error {
		buffered := bufio.NewWriterSize(w, min(streamBuffer, a.Bytes()))
		if err := rt.parts.Ranks.Stream(s, 0, a.Len, func(_ int, run []byte) error {
			_, err := buffered.Write(run)
			return err
		}); err != nil {
			return err
		}
		return buffered.Flush()
	})
}

// Decode has every rank read every element from r, and keep those that it owns.
func (rt *Runtime) Decode(a *memory.Array, r io.Reader) error {
	buffered, read := bufio.NewReaderSize(io.LimitReader(r, int64(a.Bytes())), min(streamBuffer, a.Bytes())), 0
	take := func(at int, run []byte) error {
		_, err := buffered.Discard(at*a.ElemSize - read)
		if err == nil {
			_, err = io.ReadFull(buffered, run)
		}
		read = at*a.ElemSize + len(run)
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		}
		return err
	}
	return rt.WriteOwned(a, take, func() error { return take(a.Len, nil) })
}

// InPlace calls f with the host's copies of some arrays, whole and current, and locked meanwhile.
func InPlace(arrays []*memory.Array, writes []bool, f func([]abi.View) error) error {
	uses := make([]memory.Use, 0, 8)
	for i, a := range arrays {
		uses = append(uses, memory.Use{Array: a, Write: writes[i]})
	}
	uses = memory.Distinct(uses)
	if culprit, err := memory.Lock(context.Background(), uses); err != nil {
		return fmt.Errorf("array %d of a Func: %w", slices.Index(arrays, culprit), err)
	}
	defer memory.Unlock(uses)
	views := make([]abi.View, len(arrays))
	for i, a := range arrays {
		if err := a.Store().Gather(); err != nil {
			return fmt.Errorf("array %d of a Func: %w", i, err)
		}
		views[i] = a.Store().View()
	}
	for _, u := range uses {
		if u.Write && u.Store().Resident() {
			u.Store().Renew()
		}
	}
	return memory.Lend(uses, func() error { return f(views) })
}
