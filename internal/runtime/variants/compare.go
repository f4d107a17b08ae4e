package variants

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/handwritten"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/rowset"
)

// samplePoints is about the most points on which variants are compared.
const samplePoints = 1 << 20

// errReference marks a failure that says nothing about the variant being compared.
var errReference = errors.New("running the reference")

// sample is one run of a call, over a part of its box, on scratch copies.
type sample struct {
	*chain.Op
	box     footprint.Box
	rows    []rowset.Range  // by array, along its first axis
	scratch []*memory.Store // by array; one array passed twice has one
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
	defer want.free()
	if err != nil {
		return fmt.Errorf("%w: %w", errReference, err)
	}
	got, err := newSample(p.op.Op)
	defer got.free()
	if err != nil {
		return fmt.Errorf("%w: %w", errReference, err)
	}
	first, second, grain := got.box, got.box, p.op.Hand.Grain(0)
	cut := max(footprint.FloorDiv(first.Lo[0]+(first.Hi[0]-first.Lo[0])/3, grain)*grain, first.Lo[0])
	first.Hi[0], second.Lo[0] = cut, cut
	if err := got.run(code, s.on, second, first); err != nil {
		return err
	}
	for i := range got.Arrays {
		if err := got.differs(want, i); err != nil {
			return fmt.Errorf("it differs from %s: %w", reference.Setting, err)
		}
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

func (p picker) runReference(reference placed) (*sample, error) {
	want, err := newSample(p.op.Op)
	if err != nil {
		return want, err
	}
	code, _, err := p.op.Hand.Compile(context.Background(), reference.Setting, reference.on, true)
	if err != nil {
		return want, err
	}
	return want, want.run(code, reference.on, want.box)
}

// newSample copies the rows that a sample of the call needs.
func newSample(o *chain.Op) (*sample, error) {
	t := &sample{Op: o, box: o.Box, rows: make([]rowset.Range, len(o.Arrays)), scratch: make([]*memory.Store, len(o.Arrays))}
	rows, grain := o.Box.Hi[0]-o.Box.Lo[0], o.Hand.Grain(0)
	if keep := max(samplePoints/(o.Points/rows), 3*grain); keep < rows {
		t.box.Lo[0] = footprint.CeilDiv(o.Box.Hi[0]-keep, grain) * grain // the end is the ragged one
	}
	for i, a := range o.Arrays {
		t.rows[i] = o.Rows(a, &t.box).Hull()
		if twin := slices.Index(o.Arrays, a); twin < i {
			t.scratch[i] = t.scratch[twin]
			continue
		}
		err := a.Store().Gather()
		if err == nil {
			t.scratch[i], err = a.Store().NewScratch()
		}
		if err != nil {
			return t, err
		}
		a.Manager.Copy(t.scratch[i].Rows(0, t.rows[i]), a.Store().Rows(0, t.rows[i]))
	}
	return t, nil
}

func (t *sample) free() {
	for _, s := range t.scratch {
		if s != nil {
			s.Free()
		}
	}
}

// run runs code over some boxes, on the host if d is nil, and leaves the outcome on the host.
func (t *sample) run(code handwritten.Code, d *accelerators.Device, boxes ...footprint.Box) error {
	boxes = slices.DeleteFunc(boxes, func(b footprint.Box) bool { return b.Points() == 0 })
	if d != nil {
		return d.Check(t.runOnDevice(code, d, boxes))
	}
	args := handwritten.Arguments{Arrays: t.Arrays, Views: make([]abi.View, len(t.scratch)), Values: t.Hand.Values}
	for i, s := range t.scratch {
		args.Views[i] = s.View()
	}
	for i := range boxes {
		if err := code.RunGo(&boxes[i], args); err != nil {
			return err
		}
	}
	return nil
}

func (t *sample) runOnDevice(code handwritten.Code, d *accelerators.Device, boxes []footprint.Box) (err error) {
	release, err := accelerators.Take(context.Background(), d)
	if err != nil {
		return err
	}
	defer release()
	q := d.Stream.Queue()
	defer func() {
		err = errors.Join(err, q.Wait())
		for _, s := range t.scratch {
			err = errors.Join(err, s.Evict(d))
		}
	}()
	views := make([]launch.View, len(t.scratch))
	for i, s := range t.scratch {
		if views[i], err = s.Place(d, t.rows[i], true); err != nil {
			return err
		}
		s.Wrote(d, rowset.Of(t.rows[i].Lo, t.rows[i].Hi))
	}
	for _, box := range boxes {
		if _, err := code.Launch(q, box, views, t.Hand.Values); err != nil {
			return err
		}
	}
	return nil
}

// differs describes the first element of an array on which two samples disagree.
func (t *sample) differs(want *sample, array int) error {
	a, first := t.Arrays[array], t.rows[array].Lo
	x, y := t.scratch[array].Rows(0, t.rows[array]), want.scratch[array].Rows(0, t.rows[array])
	return x.EachRun(0, x.Count(), func(at int, got []byte) error {
		ref := memory.BytesAt(unsafe.Add(y.Data, y.Offset(at)), len(got)) // both have one layout
		if bytes.Equal(got, ref) {
			return nil
		}
		for i := 0; i < len(got); i += a.ElemSize {
			g, w := reflect.NewAt(a.Elem, unsafe.Pointer(&got[i])).Elem(), reflect.NewAt(a.Elem, unsafe.Pointer(&ref[i])).Elem()
			if agree(g, w, t.Hand.Tolerance) {
				continue
			}
			index, rest := make([]int, a.Rank), at+i/a.ElemSize
			for axis := a.Rank - 1; axis >= 0; axis-- {
				index[axis], rest = rest%x.Len[axis], rest/x.Len[axis]
			}
			index[0] += first
			return fmt.Errorf("%s%v is %v, not %v", t.Kernel.Arrays[array].Name, index, g, w)
		}
		return nil
	})
}

// agree compares two elements field by field. All NaNs are alike.
func agree(got, want reflect.Value, tolerance float64) bool {
	switch got.Kind() {
	case reflect.Float32, reflect.Float64:
		g, w := got.Float(), want.Float()
		return math.Float64bits(g) == math.Float64bits(w) || math.IsNaN(g) && math.IsNaN(w) ||
			tolerance > 0 && !math.IsInf(w, 0) && math.Abs(g-w) <= tolerance*max(1, math.Abs(w))
	case reflect.Array:
		for i := range got.Len() {
			if !agree(got.Index(i), want.Index(i), tolerance) {
				return false
			}
		}
		return true
	case reflect.Struct:
		for i := range got.NumField() {
			if !agree(got.Field(i), want.Field(i), tolerance) {
				return false
			}
		}
		return true
	}
	return got.Equal(want)
}
