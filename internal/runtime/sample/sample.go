// Package sample has scratch copies of some rows of a call's arrays. Two pieces of code
// run on equal samples, on the host or on a device, and the samples are then compared.
// The user's arrays are never written.
package sample

import (
	"errors"
	"reflect"

	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/rowset"
)

// Array is some rows of an array, at their own indices in a store.
type Array struct {
	Name  string
	Elem  reflect.Type
	Store *memory.Store
	Axis  int
	Rows  rowset.Set
}

// Blank returns an array like a, in a scratch store that is all zeros.
func (a Array) Blank() (*Array, error) { return a.BlankOf(a.Store.Len) }

// BlankOf is Blank with another shape, which has room for the rows.
func (a Array) BlankOf(shape footprint.Shape) (*Array, error) {
	scratch, err := a.Store.NewScratchOf(shape)
	if err != nil {
		return nil, err
	}
	scratch.CutAlong(a.Axis, true)
	a.Store = scratch
	return &a, nil
}

// Copy returns a scratch copy of the rows, as the host has them.
func (a Array) Copy(m *memory.Manager) (*Array, error) {
	c, err := a.Blank()
	for i := 0; i < len(a.Rows) && err == nil; i++ {
		m.Copy(c.Store.Rows(a.Axis, a.Rows[i]), a.Store.Rows(a.Axis, a.Rows[i]))
	}
	return c, err
}

// Sample is scratch arrays. One may be in it twice, and any may be nil.
type Sample []*Array

// Free releases the arrays.
func (s Sample) Free() {
	for _, a := range s {
		if a != nil {
			a.Store.Free()
		}
	}
}

// OnDevice moves the arrays to a device, calls run with their views there, waits for the
// device's own queue and moves them back. The caller has the turn.
func (s Sample) OnDevice(d *accelerators.Device, run func(views []launch.View) error) (err error) {
	defer func() {
		err = errors.Join(err, d.Stream.Queue().Wait())
		for _, a := range s {
			if a != nil {
				err = errors.Join(err, a.Store.Evict(d))
			}
		}
	}()
	views := make([]launch.View, len(s))
	for i, a := range s {
		if a == nil {
			continue
		}
		if views[i], err = a.Store.Place(d, a.Rows.Hull(), false); err != nil {
			return err
		}
		if err := a.Store.Push(d, a.Rows); err != nil {
			return err
		}
		a.Store.Wrote(d, a.Rows)
	}
	if err := d.Stream.Queue().Wait(); err != nil { // run may use another queue
		return err
	}
	return run(views)
}
