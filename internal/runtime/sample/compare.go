package sample

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/troika/troika/internal/runtime/memory"
)

// Differs describes the first element in which a sample is not like another of the same rows.
// Floats may differ by a relative tolerance, and all NaNs are alike.
func (s Sample) Differs(want Sample, tolerance float64) error {
	for i, a := range s {
		if a == nil {
			continue
		}
		for _, rows := range a.Rows {
			got := a.Store.Rows(a.Axis, rows)
			if index, g, w := firstDifference(a.Elem, got, want[i].Store.Rows(a.Axis, rows), tolerance); index != nil {
				index[a.Axis] += rows.Lo
				return fmt.Errorf("%s%v is %v, not %v", a.Name, index, g, w)
			}
		}
	}
	return nil
}

// BlocksDiffer is Differs for two whole arrays of one layout, with no tolerance.
func BlocksDiffer(name string, elem reflect.Type, got, want memory.Block) error {
	if index, g, w := firstDifference(elem, got, want, 0); index != nil {
		return fmt.Errorf("%s%v is %v, not %v", name, index, g, w)
	}
	return nil
}

// firstDifference returns a nil index if two blocks of one layout agree.
func firstDifference(elem reflect.Type, x, y memory.Block, tolerance float64) (index []int, g, w reflect.Value) {
	_ = x.EachRun(0, x.Count(), func(at int, got []byte) error {
		want := memory.BytesAt(unsafe.Add(y.Data, y.Offset(at)), len(got))
		if bytes.Equal(got, want) {
			return nil
		}
		for i := 0; i < len(got); i += x.ElemSize {
			g, w = reflect.NewAt(elem, unsafe.Pointer(&got[i])).Elem(), reflect.NewAt(elem, unsafe.Pointer(&want[i])).Elem()
			if Agree(g, w, tolerance) {
				continue
			}
			index = make([]int, x.Rank)
			for axis, rest := x.Rank-1, at+i/x.ElemSize; axis >= 0; axis-- {
				index[axis], rest = rest%x.Len[axis], rest/x.Len[axis]
			}
			return errFound
		}
		return nil
	})
	return index, g, w
}

// Agree compares two values field by field, as Differs does.
func Agree(got, want reflect.Value, tolerance float64) bool {
	switch got.Kind() {
	case reflect.Float32, reflect.Float64:
		return floatsAgree(got.Float(), want.Float(), tolerance)
	case reflect.Complex64, reflect.Complex128:
		g, w := got.Complex(), want.Complex()
		return floatsAgree(real(g), real(w), tolerance) && floatsAgree(imag(g), imag(w), tolerance)
	case reflect.Array:
		for i := range got.Len() {
			if !Agree(got.Index(i), want.Index(i), tolerance) {
				return false
			}
		}
		return true
	case reflect.Struct:
		for i := range got.NumField() {
			if !Agree(got.Field(i), want.Field(i), tolerance) {
				return false
			}
		}
		return true
	}
	return got.Equal(want)
}

func floatsAgree(got, want, tolerance float64) bool {
	return math.Float64bits(got) == math.Float64bits(want) || math.IsNaN(got) && math.IsNaN(want) ||
		tolerance > 0 && !math.IsInf(want, 0) && math.Abs(got-want) <= tolerance*max(1, math.Abs(want))
}
