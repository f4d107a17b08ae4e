package hybrid

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/variables"
	"github.com/troika/troika/internal/runtime/verify"
)

// ErrStale is a call of a kernel that has changed, or whose helpers, types or
// constants have, since 'go generate' last ran.
var ErrStale = verify.ErrStale

// origin is what the process knows of the Go code behind a generated kernel.
type origin struct {
	mu       sync.Mutex
	watcher  *variables.Watcher
	err      error
	verified atomic.Bool // the fields above are final
	plain    atomic.Bool // and calls can run as they are
}

// follow has c stand for the call that fits the Go code as it is when c runs.
func (c *call) follow(from *abi.Origin) {
	if from.State.Load() == nil {
		from.State.CompareAndSwap(nil, new(origin))
	}
	if o := from.State.Load().(*origin); !o.plain.Load() {
		c.current = (&follower{call: c, origin: o}).current
	}
}

type follower struct {
	call   *call
	origin *origin
	latest atomic.Pointer[fitted]
}

// fitted is a call with the values of its kernel's package variables.
type fitted struct {
	call
	rt     *Runtime
	choice *variables.Choice
}

func (f *follower) current(rt *Runtime) *call {
	o := f.origin
	if !o.verified.Load() {
		o.verify(f.call)
	}
	if o.plain.Load() {
		return f.call
	}
	if o.verified.Load() && o.err != nil {
		return &call{err: fmt.Errorf("kernel %s: %w", f.call.kernel.Name, o.err)}
	}
	choice := o.watcher.Current()
	fit := f.latest.Load()
	if fit == nil || fit.choice != choice || fit.rt != rt {
		fit = &fitted{call: *f.call, rt: rt, choice: choice}
		if err := fit.fill(); err != nil {
			return &call{err: fmt.Errorf("kernel %s: %w", f.call.kernel.Name, err)}
		}
		f.latest.Store(fit)
	}
	return &fit.call
}

func (c *fitted) fill() error {
	if c.choice.Err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, c.choice.Err)
	}
	c.kernel, c.scalars = c.choice.Kernel, c.choice.Scalars(c.scalars)
	operands := slices.Clip(c.operands)
	for _, v := range c.choice.Arrays {
		t, err := c.rt.tableOf(v)
		if err != nil {
			return err
		}
		operands = append(operands, t.array)
	}
	c.setOperands(operands)
	return nil
}

// verify finds out whether the kernel is stale. If that takes a sample and c
// cannot give one, a later call will.
func (o *origin) verify(c *call) {
	o.mu.Lock()
	defer o.mu.Unlock()
	from, sure := c.kernel.Origin, false
	if o.verified.Load() {
		return
	}
	if o.watcher == nil {
		sure, o.err = verify.Source(from)
		o.watcher = variables.Watch(c.kernel, func(v *abi.Variable) bool { return v.Steady != nil && verify.Stands(from, *v.Steady) })
	}
	if !sure {
		if c.box.Points() == 0 {
			return
		}
		last := o.watcher.Last()
		if last.Err != nil {
			return
		}
		o.err = c.sample(last).Compare()
	}
	o.verified.Store(true)
	o.plain.Store(o.err == nil && len(from.Variables) == 0)
}

// sample takes what the host has of the arrays that nobody is writing.
func (c *call) sample(form *variables.Choice) *verify.Sample {
	s := verify.Call{Kernel: form.Kernel, Box: c.box, Scalars: form.Scalars(c.scalars), Pointers: c.pointers}
	for _, a := range c.arrays {
		view := abi.View{Len: a.shape}
		if a.mu.TryRLock() {
			defer a.mu.RUnlock()
			if a.store != nil {
				view = a.store.view()
			}
		}
		s.Arrays = append(s.Arrays, view)
	}
	for _, v := range form.Arrays {
		s.Tables = append(s.Tables, v.Data)
	}
	return verify.Take(c.kernel.Origin, s)
}

// table is an array that holds a value of a package variable.
type table struct {
	value *variables.Value
	array *Array[struct{}]
}

// tableOf returns the array for a value. On a cluster each rank makes its own, as
// the others do: the checksum among the call's scalars shows that they agree.
func (rt *Runtime) tableOf(v *variables.Value) (*table, error) {
	if t, ok := rt.tables.Load(v.Address); ok && t.(*table).value == v {
		return t.(*table), nil
	}
	a := &array{rt: rt, rank: 1, elem: v.Elem, elemSize: int(v.Elem.Size())}
	a.shape[0] = len(v.Data) / a.elemSize
	var err error
	if a.store, err = newStore(a.elemSize, a.rank, a.shape); err != nil {
		return nil, err
	}
	rt.copyBlock(a.store.block, a.dense(unsafe.Pointer(unsafe.SliceData(v.Data))), false)
	a.store.holder.Store(a)
	if err := rt.register(a); err != nil {
		a.store.free()
		return nil, err
	}
	t := &table{v, &Array[struct{}]{a}}
	runtime.AddCleanup(t.array, (*array).close, a)
	rt.tables.Store(v.Address, t)
	return t, nil
}
