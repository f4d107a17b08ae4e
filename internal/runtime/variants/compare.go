package variants

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/handwritten"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/rowset"
	"github.com/troika/troika/internal/runtime/sample"
)

// samplePoints is about the most points on which variants are compared.
const samplePoints = 1 << 20

// errReference marks a failure that says nothing about the variant being compared.
var errReference = errors.New("running the reference")

// trial is one run of a call, over a part of its box, on scratch copies.
type trial struct {
	*chain.Op
	box     footprint.Box
	scratch sample.Sample // by array; one array passed twice has one
}

// compare runs a setting and the reference on copies of the call's arrays, and returns
// how they differ. The setting gets the sample in two parts, so that one which ignores
// where a part begins or ends is caught too.
func (p picker) compare(s placed, code handwritten.Code) error {
	reference := p.findReference()
	sameGoFunc := s.on == nil && s.Variant == reference.Variant // it reads the values of the moment
	if reference == s || sameGoFunc {
		return nil
	}
	want, err := p.runReference(reference)
	defer want.scratch.Free()
	if err != nil {
		return fmt.Errorf("%w: %w", errReference, err)
	}
	got, err := newTrial(p.op.Op, p.data)
	defer got.scratch.Free()
	if err != nil {
		return fmt.Errorf("%w: %w", errReference, err)
	}
	first, second, grain := got.box, got.box, p.op.Hand.Grain(0)
	cut := max(footprint.FloorDiv(first.Lo[0]+(first.Hi[0]-first.Lo[0])/3, grain)*grain, first.Lo[0])
	first.Hi[0], second.Lo[0] = cut, cut
	if err := got.run(code, s.on, second, first); err != nil {
		return err
	}
	if err := got.scratch.Differs(want.scratch, p.op.Hand.Tolerance); err != nil {
		return fmt.Errorf("it differs from %s: %w", reference.Setting, err)
	}
	return nil
}

// findReference returns the first variant that can run here, as it was first set.
func (p picker) findReference() placed {
	k, sites := p.op.Hand.Kernel, append([]*accelerators.Device{nil}, p.x.Devices.Devices()...)
	for i := 0; p.reference == nil; i++ { // the setting under test can run here, at least
		if at := slices.IndexFunc(sites, func(d *accelerators.Device) bool { return accelerators.SiteKind(d) == k.Variants[i].Kind() }); at >= 0 {
			p.reference = &placed{k.Starts[i], sites[at]}
		}
	}
	return *p.reference
}

func (p picker) runReference(reference placed) (*trial, error) {
	want, err := newTrial(p.op.Op, p.data)
	if err != nil {
		return want, err
	}
	code, _, err := p.op.Hand.Compile(context.Background(), reference.Setting, reference.on, true)
	if err != nil {
		return want, err
	}
	return want, want.run(code, reference.on, want.box)
}

// newTrial copies the rows that a sample of the call needs.
func newTrial(o *chain.Op, data Data) (*trial, error) {
	t := &trial{Op: o, box: *data.Part, scratch: make(sample.Sample, len(o.Arrays))}
	rows, grain := t.box.Hi[0]-t.box.Lo[0], o.Hand.Grain(0)
	if keep := max(samplePoints/(t.box.Points()/rows), 3*grain); keep < rows {
		t.box.Lo[0] = footprint.CeilDiv(t.box.Hi[0]-keep, grain) * grain // the end is the ragged one
	}
	for i, a := range o.Arrays {
		if twin := slices.Index(o.Arrays, a); twin < i {
			t.scratch[i] = t.scratch[twin]
			continue
		}
		hull := o.Rows(a, &t.box).Hull()
		given := sample.Array{Name: o.Kernel.Arrays[i].Name, Elem: a.Elem, Store: a.Store(), Rows: rowset.Of(hull.Lo, hull.Hi)}
		if data.Stores != nil {
			given.Store = data.Stores[i]
		}
		err := given.Store.Gather()
		if err == nil {
			t.scratch[i], err = given.Copy(a.Manager)
		}
		if err != nil {
			return t, err
		}
	}
	return t, nil
}

// run runs code over some boxes, on the host if d is nil, and leaves the outcome on the host.
func (t *trial) run(code handwritten.Code, d *accelerators.Device, boxes ...footprint.Box) error {
	boxes = slices.DeleteFunc(boxes, func(b footprint.Box) bool { return b.Points() == 0 })
	if d != nil {
		return d.Check(t.runOnDevice(code, d, boxes))
	}
	args := handwritten.Arguments{Arrays: t.Arrays, Views: make([]abi.View, len(t.scratch)), Values: t.Hand.Values}
	for i, a := range t.scratch {
		args.Views[i] = a.Store.View()
	}
	for i := range boxes {
		if err := code.RunGo(&boxes[i], args); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) runOnDevice(code handwritten.Code, d *accelerators.Device, boxes []footprint.Box) error {
	release, err := accelerators.Take(context.Background(), d)
	if err != nil {
		return err
	}
	defer release()
	return t.scratch.OnDevice(d, func(views []launch.View) error {
		for _, box := range boxes {
			if _, err := code.Launch(d.Stream.Queue(), box, views, t.Hand.Values); err != nil {
				return err
			}
		}
		return nil
	})
}
