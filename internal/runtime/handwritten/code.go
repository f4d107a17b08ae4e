package handwritten

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/memory"
)

// maxGrid is the most blocks that a launch may have along x, y and z.
var maxGrid = [3]int{1 << 21, 65535, 65535}

// Code is a setting that is ready to run at one site. The zero Code stands for a host
// that has nothing sound to run.
type Code struct {
	Setting
	kernel   *Kernel
	function device.Function
}

// Compile returns a setting's code for a device, or for the host if d is nil, and
// reports whether the compile is over. If wait is set, it waits for that or for the
// end of ctx.
func (k *Kernel) Compile(ctx context.Context, s Setting, d *accelerators.Device, wait bool) (_ Code, done bool, err error) {
	code := Code{Setting: s, kernel: k}
	if d == nil {
		return code, true, nil
	}
	if slices.Min(s.shape[:]) < 1 {
		return code, true, errs.Invalid("%v must be positive integers, and are %v", shapeNames, s.shape)
	}
	v := &k.Variants[s.Variant]
	entry := cmp.Or(v.Entry, k.Name)
	entries, done, err := d.Compile(ctx, accelerators.Source{Prelude: s.prelude(), Text: v.CUDA + v.OpenCL, Entries: entry}, wait)
	if !done || err != nil {
		return code, done, err
	}
	if code.function = entries[entry]; code.function == nil {
		return code, true, errs.Invalid("the entry point %q is not one name", entry)
	}
	if threads := s.shape[0] * s.shape[1] * s.shape[2]; threads > code.function.MaxBlock() {
		err = fmt.Errorf("a block of %d threads is over the limit of %d", threads, code.function.MaxBlock())
	}
	return code, true, err
}

// RunGo runs a Go variant, and turns its failure into a fault.
func (c *Code) RunGo(box *footprint.Box, args Arguments) (err error) {
	if c.kernel == nil {
		return fmt.Errorf("%w: no Go variant can take over from the device that failed", errs.ErrDevice)
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
		if errors.Is(err, errs.Stop) { // wrapped, it would end the run with no error
			err = errors.New("only a Do may return hybrid.Stop")
		}
		if err != nil {
			err = fmt.Errorf("%w: kernel %s: variant %s: %w", errs.ErrFault, c.kernel.Name, c.name, err)
		}
	}()
	uses := make([]memory.Use, 0, 8)
	for _, a := range args.Arrays {
		uses = append(uses, memory.Use{Array: a})
	}
	return memory.Lend(uses, func() error { return c.kernel.Variants[c.Variant].Go(box, args) })
}

// Launch queues a compiled variant over a box, in as many launches as the limits of a
// grid require. It reports whether it queued any.
func (c *Code) Launch(q device.Queue, box footprint.Box, views []launch.View, values []any) (queued bool, err error) {
	l := device.Launch{Function: c.function, Grid: [3]int{1, 1, 1}, Block: [3]int(c.shape[:3])}
	number := func(n int) { l.Args = append(l.Args, device.Arg{Value: memory.BytesOf([]int{n})}) }
	for axis := range box.Rank {
		dim := box.Rank - 1 - axis
		l.Grid[dim] = footprint.CeilDiv(box.Hi[axis]-box.Lo[axis], c.shape[dim]*c.shape[3+dim])
		if l.Grid[dim] > maxGrid[dim] {
			return c.launchHalves(q, box, axis, views, values)
		}
		number(box.Lo[axis])
		number(box.Hi[axis])
	}
	for i, v := range views {
		l.Args = append(l.Args, device.Arg{Buffer: v.Buffer})
		number(v.Offset)
		for _, stride := range v.Stride[:c.kernel.ABI.Arrays[i].Rank-1] {
			number(stride)
		}
	}
	for _, value := range values {
		held := reflect.New(reflect.TypeOf(value))
		held.Elem().Set(reflect.ValueOf(value))
		l.Args = append(l.Args, device.Arg{Value: memory.BytesAt(held.UnsafePointer(), int(held.Elem().Type().Size()))})
	}
	err = q.Launch(&l)
	return err == nil, err
}

func (c *Code) launchHalves(q device.Queue, box footprint.Box, axis int, views []launch.View, values []any) (queued bool, err error) {
	first, second, grain := box, box, c.kernel.Grain(axis)
	cut := footprint.FloorDiv(box.Lo[axis]+(box.Hi[axis]-box.Lo[axis])/2, grain) * grain
	if cut <= box.Lo[axis] {
		return false, errs.Invalid("Align %d on axis %d is more than one launch can cover", grain, axis)
	}
	first.Hi[axis], second.Lo[axis] = cut, cut
	if queued, err := c.Launch(q, first, views, values); err != nil {
		return queued, err
	}
	_, err = c.Launch(q, second, views, values)
	return true, err
}
