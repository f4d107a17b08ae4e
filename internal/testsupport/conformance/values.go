package conformance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"unsafe"
)

var (
	nastyFloats = []float64{
		0, math.Copysign(0, -1), math.NaN(), math.Inf(1), 1, 0.5, 1.5, 2.5, 0.49999999999999994, 127.5, 128, 255.9, 256, 32768, 65536,
		0x1p31, 0x1p31 - 0.5, 0x1p31 + 1, 0x1p32, 0x1p52 + 1, 0x1p52 - 0.5, 0x1p23 + 1, 0x1p63, 0x1p63 - 1024, 0x1p64, 1 + 0x1p-24, 1 + 0x1p-52,
		math.MaxFloat64, math.MaxFloat32, math.SmallestNonzeroFloat64, math.SmallestNonzeroFloat32, 0x1p-1022, 0x1p-126, 1e-310, 1e-40,
	}
	// These are cut to each width. The last two round wrongly if they reach a float in two steps.
	nastyInts = []int64{0, 1, 2, 7, 8, 15, 16, 31, 32, 33, 63, 64, 65, 255, 256, 1 << 32, 1<<53 + 1, 1<<53 + 1<<29 + 1, math.MinInt64 + 1<<39 + 1}
)

// values draws numbers, a share of which are nasty.
type values struct {
	*rand.Rand
	nasty float64
}

// fill sets each number and bool in v, which is addressable.
func (r values) fill(v reflect.Value) {
	eachLeaf(v, v, func(v, _ reflect.Value) {
		nasty, sign := r.Float64() < r.nasty, 1-2*r.Int64N(2)
		switch {
		case v.Kind() == reflect.Bool:
			v.SetBool(sign > 0)
		case v.CanFloat() && nasty:
			v.SetFloat(nastyFloats[r.IntN(len(nastyFloats))] * float64(sign))
		case v.CanFloat():
			v.SetFloat(r.NormFloat64() * []float64{1, 1, 1, 100, 1e5}[r.IntN(5)])
		default:
			n := int64(r.Uint64()) >> []int{0, r.IntN(64), 56, 60}[r.IntN(4)]
			if nasty && r.IntN(3) == 0 {
				n = 1<<(v.Type().Bits()-1) - r.Int64N(2)
			} else if nasty {
				n = nastyInts[r.IntN(len(nastyInts))] * sign
			}
			if v.CanInt() {
				v.SetInt(n)
			} else {
				v.SetUint(uint64(n))
			}
		}
	})
}

// eachLeaf calls f for the matching numbers and bools of two addressable values
// of one layout. It passes over padding.
func eachLeaf(a, b reflect.Value, f func(a, b reflect.Value)) {
	switch a.Kind() {
	case reflect.Struct:
		for i := range a.NumField() {
			if a.Type().Field(i).Name != "_" {
				eachLeaf(as(a.Field(i).Type(), a.Field(i)), as(b.Field(i).Type(), b.Field(i)), f)
			}
		}
	case reflect.Array, reflect.Slice:
		for i := range a.Len() {
			eachLeaf(a.Index(i), b.Index(i), f)
		}
	case reflect.Complex64, reflect.Complex128:
		eachLeaf(parts(a), parts(b), f)
	default:
		f(a, b)
	}
}

// parts views an addressable complex number as an array of two floats.
func parts(z reflect.Value) reflect.Value {
	if z.Kind() == reflect.Complex64 {
		return as(reflect.TypeFor[[2]float32](), z)
	}
	return as(reflect.TypeFor[[2]float64](), z)
}

// as views the addressable v as a t. The oracle's types have the layout of the
// kernels' own but are distinct, and unexported fields cannot otherwise be set.
func as(t reflect.Type, v reflect.Value) reflect.Value {
	return reflect.NewAt(t, unsafe.Pointer(v.UnsafeAddr())).Elem()
}

// differ describes the first place where got is not want, or returns "". All NaNs are alike.
func differ(want, got reflect.Value) (difference string) {
	eachLeaf(want, got, func(w, g reflect.Value) {
		var same bool
		switch {
		case w.CanFloat():
			same = math.Float64bits(w.Float()) == math.Float64bits(g.Float()) || math.IsNaN(w.Float()) && math.IsNaN(g.Float())
		case w.CanInt():
			same = w.Int() == g.Int()
		case w.CanUint():
			same = w.Uint() == g.Uint()
		default:
			same = *(*byte)(w.Addr().UnsafePointer()) == *(*byte)(g.Addr().UnsafePointer())
		}
		if !same && difference == "" {
			difference = fmt.Sprintf("got %v, and Go gives %v", g, w)
			if want.Kind() == reflect.Slice {
				at, size := w.UnsafeAddr()-want.Pointer(), want.Type().Elem().Size()
				difference += fmt.Sprintf(", in element %d at byte %d", at/size, at%size)
			}
		}
	})
	return difference
}
