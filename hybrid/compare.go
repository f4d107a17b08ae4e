package hybrid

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
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/rowset"
)

// samplePoints is about the most points on which variants are compared.
const samplePoints = 1 << 20

// errReference marks a failure that says nothing about the variant being compared.
var errReference = errors.New("running the reference")

// trial is one run of a call, over a sample of its box, on scratch copies.
type trial struct {
	*op
	box     footprint.Box
	rows    []rowset.Range // by array, along its first axis
	scratch []*store       // by array; one array passed twice has one
}

// compare runs a setting and the reference on copies of the call's arrays, and
// returns how they differ. The setting gets the sample in two parts, so that one
// which ignores where a part begins or ends is caught too.
func (r *runner) compare(o *op, p placed, f device.Function) error {
	reference, referenceFunc, err := r.reference(o)
	if err != nil || reference == p || p.Go != nil && p.Variant == reference.Variant { // Go code reads the values of the moment
		return err
	}
	want, err := newTrial(r.rt, o)
	defer want.free()
	if err == nil {
		err = want.run(reference, referenceFunc, want.box)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errReference, err)
	}
	got, err := newTrial(r.rt, o)
	defer got.free()
	if err != nil {
		return fmt.Errorf("%w: %w", errReference, err)
	}
	first, second, grain := got.box, got.box, max(o.hand.spec.Align[0], 1)
	cut := max(footprint.FloorDiv(first.Lo[0]+(first.Hi[0]-first.Lo[0])/3, grain)*grain, first.Lo[0])
	first.Hi[0], second.Lo[0] = cut, cut
	if err := got.run(p, f, second, first); err != nil {
		return err
	}
	for i := range o.arrays {
		if err := got.differs(want, i); err != nil {
			return fmt.Errorf("it differs from %s: %w", reference.setting, err)
		}
	}
	return nil
}

// reference returns the first variant that can run here, as it was first set.
func (r *runner) reference(o *op) (placed, device.Function, error) {
	all := &o.info.hand
	for i := 0; i < len(o.hand.spec.Variants) && all.reference.Variant == nil; i++ {
		v := &o.hand.spec.Variants[i]
		p := placed{setting: o.hand.starts[v]}
		if at := slices.IndexFunc(r.rt.accelerators(), func(d *accelerator) bool { return d.info.Kind == v.kind() }); at >= 0 {
			p.on = r.rt.accelerators()[at]
		}
		if v.Go != nil || p.on != nil {
			all.reference = p
		}
	}
	p := all.reference
	if p.on == nil {
		return p, nil, nil
	}
	f, _, err := p.on.prepareSource(context.Background(), o.hand, p.setting, true)
	if err != nil {
		err = fmt.Errorf("%w: %w", errReference, err)
	}
	return p, f, err
}

// newTrial copies the rows that a sample of the call needs. A copy has the
// array's whole shape, but only those rows take memory.
func newTrial(rt *Runtime, o *op) (*trial, error) {
	t := &trial{op: o, box: o.box, rows: make([]rowset.Range, len(o.arrays)), scratch: make([]*store, len(o.arrays))}
	rows, grain := o.box.Hi[0]-o.box.Lo[0], max(o.hand.spec.Align[0], 1)
	if keep := max(samplePoints/(o.points/rows), 3*grain); keep < rows {
		t.box.Lo[0] = footprint.CeilDiv(o.box.Hi[0]-keep, grain) * grain // the end is the ragged one
	}
	for i, a := range o.arrays {
		var need rowset.Set
		for _, x := range o.analysis.accesses {
			for _, run := range x.Subs[0].Rows(&t.box, a.shape[0]) {
				if o.arrays[x.Array] == a {
					need = need.With(run[0], run[1])
				}
			}
		}
		t.rows[i] = need.Hull()
		if twin := slices.Index(o.arrays, a); twin < i {
			t.scratch[i] = t.scratch[twin]
			continue
		}
		err := a.store.gather()
		if err == nil {
			t.scratch[i], err = newStore(a.elemSize, a.rank, a.shape)
		}
		if err != nil {
			return t, err
		}
		t.scratch[i].axis = 0
		rt.copyBlock(t.scratch[i].rows(0, t.rows[i]), a.store.rows(0, t.rows[i]), false)
	}
	return t, nil
}

func (t *trial) free() {
	for _, s := range t.scratch {
		if s != nil {
			s.free()
		}
	}
}

// run runs a setting over some boxes, and leaves the outcome on the host.
func (t *trial) run(p placed, f device.Function, boxes ...footprint.Box) error {
	boxes = slices.DeleteFunc(boxes, func(b footprint.Box) bool { return b.Points() == 0 })
	if p.on != nil {
		return p.on.check(t.runOnDevice(p, f, boxes))
	}
	var views []abi.View
	for _, s := range t.scratch {
		views = append(views, s.view())
	}
	for i := range boxes {
		if err := p.runGo(t.call, views, &boxes[i]); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) runOnDevice(p placed, f device.Function, boxes []footprint.Box) (err error) {
	d := p.on
	d.take(nil)
	defer d.release()
	q := d.stream.Queue()
	defer func() {
		err = errors.Join(err, q.Wait())
		for _, s := range t.scratch {
			err = errors.Join(err, s.evict(d))
		}
	}()
	views := make([]launch.View, len(t.scratch))
	for i, s := range t.scratch {
		rows := rowset.Of(t.rows[i].Lo, t.rows[i].Hi)
		if err = d.withRoom(math.MaxInt64, func() (err error) {
			views[i], err = s.reserve(d, t.rows[i], true)
			return err
		}); err == nil {
			err = s.push(d, rows)
		}
		if err != nil {
			return err
		}
		s.written(d, rows)
	}
	for _, box := range boxes {
		if _, err := p.launch(q, f, t.call, views, box); err != nil {
			return err
		}
	}
	return nil
}

// differs describes the first element of an array on which two trials disagree.
func (t *trial) differs(want *trial, array int) error {
	a := t.arrays[array]
	x, y := t.scratch[array].rows(0, t.rows[array]), want.scratch[array].rows(0, t.rows[array])
	return eachRect(&x, &y, func(r device.Rect) error {
		for row := range r.Rows {
			at := r.DstOffset + row*r.DstPitch // both have one layout
			got, ref := unsafe.Slice((*byte)(unsafe.Add(x.data, at)), r.Width), unsafe.Slice((*byte)(unsafe.Add(y.data, at)), r.Width)
			if bytes.Equal(got, ref) {
				continue
			}
			for i := 0; i < len(got); i += a.elemSize {
				g, w := reflect.NewAt(a.elem, unsafe.Pointer(&got[i])).Elem(), reflect.NewAt(a.elem, unsafe.Pointer(&ref[i])).Elem()
				if !agree(g, w, t.hand.spec.Tolerance) {
					index, rest := make([]int, a.rank), (at+i)/a.elemSize+t.rows[array].Lo*x.Stride[0]
					for axis := range index {
						index[axis], rest = rest/x.Stride[axis], rest%x.Stride[axis]
					}
					return fmt.Errorf("%s%v is %v, not %v", t.kernel.Arrays[array].Name, index, g, w)
				}
			}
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
