package execute

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/execute/carry"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/rowset"
)

// rescue finishes the part of an accelerator that could not queue all of its work. The
// host does that in scratch memory, since its own rows may overlap the part's margins.
func (x *Executor) rescue(f *flight) error {
	cause := f.on.Check(f.err)
	f.rescued = map[int]*memory.Store{}
	_ = x.Drop(f.on.Site, cause) // if that is an error, the round returns it at its end
	restoreValues := carry.Checkpoint(f.Pieces)
	f.err = f.finish(f.openInboxes())
	if f.torn || Unfit(x.Chain, nil) != nil {
		return errs.Device(f.on.ID, cause)
	}

	var err error
	from := f.on
	if f.on.Lost() != nil || errors.Is(f.err, device.ErrLost) {
		if f.linked { // those rows may not have arrived, and the host has none of them
			return errs.Device(f.on.ID, cause)
		}
		from, f.queued = nil, 0 // start again, from rows that others still have
		restoreValues()
	} else if err = x.deliver(f); errors.Is(err, errs.ErrFault) {
		return err
	}
	for _, id := range x.split.Used {
		if err == nil && len(f.Needs[id]) > 0 {
			err = f.salvage(x.split.Stores[id].Store, id, from)
		}
	}
	if err != nil {
		return fmt.Errorf("%w: %s failed (%w), and its work cannot be moved: %w", errs.ErrDevice, f.on.ID, cause, err)
	}

	var pieces []work.Piece
	for _, p := range f.Pieces[f.queued:] {
		moved := *p.Stage
		moved.Views, moved.Stores = slices.Clone(p.Views), slices.Clone(p.Stores)
		moved.Frame.Views = unsafe.SliceData(moved.Views)
		for arg, id := range p.IDs {
			if scratch := f.rescued[id]; scratch != nil {
				if moved.Views[arg] = scratch.View(); p.Kernel.Arrays[arg].Bins {
					moved.Stores[arg] = scratch // where they are settled
				}
			}
		}
		pieces = append(pieces, work.Piece{Stage: &moved, Part: p.Part})
	}
	return x.finishOnHost(pieces)
}

// salvage copies the rows that the part needs of a store to scratch memory.
func (f *flight) salvage(s *memory.Store, id int, from *accelerators.Device) error {
	scratch, err := s.NewScratch()
	if err != nil {
		return err
	}
	f.rescued[id] = scratch
	var written rowset.Set
	if f.Fills[id] {
		if f.queued == 0 {
			return nil
		}
		written = f.Needs[id]
	}
	return s.Salvage(scratch, from, f.Needs[id], written)
}

// endRescue frees the scratch memory, after copying out the rows that the part owns if keep is set.
func (x *Executor) endRescue(f *flight, keep bool) {
	for id, scratch := range f.rescued {
		if s := x.split.Stores[id]; keep {
			for _, run := range f.Owns[id] {
				x.Memory.Copy(s.Rows(s.Axis, run), scratch.Rows(s.Axis, run))
			}
		}
		scratch.Free()
	}
}
