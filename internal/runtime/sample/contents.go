package sample

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"unsafe"

	"github.com/troika/troika/internal/runtime/memory"
)

// errFound ends a walk over an array.
var errFound = errors.New("found")

func (a *Array) eachRun(f memory.RunFunc) error {
	return a.Store.EachRunIn(a.Axis, a.Rows, 0, a.Store.Count(), f)
}

// Bytes returns the size of the rows.
func (a *Array) Bytes() int {
	return a.Store.Count() / max(a.Store.Len[a.Axis], 1) * a.Rows.Len() * a.Store.ElemSize
}

// Zero reports whether the rows hold nothing but zero bits.
func (a *Array) Zero() bool {
	return a.eachRun(func(_ int, run []byte) error {
		if slices.ContainsFunc(run, func(b byte) bool { return b != 0 }) {
			return errFound
		}
		return nil
	}) == nil
}

// Scramble gives every float a random value from 0.5 to 1.5, with all its bits in use.
// Integers and bools may be indices or flags, so they change only if all the rows are zeros,
// and then to values below limit, which is 2 to 128.
func (a *Array) Scramble(random *rand.Rand, limit int) {
	zero, fields := a.Zero(), appendFields(nil, a.Elem, 0)
	_ = a.eachRun(func(_ int, run []byte) error {
		for ; len(run) > 0; run = run[a.Store.ElemSize:] {
			for _, f := range fields {
				switch p := &run[f.offset]; {
				case f.kind == reflect.Float64:
					*(*float64)(unsafe.Pointer(p)) = 0.5 + random.Float64()
				case f.kind == reflect.Float32:
					*(*float32)(unsafe.Pointer(p)) = 0.5 + random.Float32()
				case !zero:
				case f.kind == reflect.Bool:
					*p = byte(random.IntN(2))
				default: // every device is little-endian
					*p = byte(random.IntN(limit))
				}
			}
		}
		return nil
	})
}

// field is a number or bool within an element.
type field struct {
	kind   reflect.Kind
	offset uintptr
}

func appendFields(fields []field, t reflect.Type, offset uintptr) []field {
	switch t.Kind() {
	case reflect.Struct:
		for f := range t.Fields() {
			fields = appendFields(fields, f.Type, offset+f.Offset)
		}
	case reflect.Array:
		for i := range t.Len() {
			fields = appendFields(fields, t.Elem(), offset+uintptr(i)*t.Elem().Size())
		}
	case reflect.Complex64:
		fields = appendFields(fields, reflect.TypeFor[[2]float32](), offset)
	case reflect.Complex128:
		fields = appendFields(fields, reflect.TypeFor[[2]float64](), offset)
	default:
		fields = append(fields, field{t.Kind(), offset})
	}
	return fields
}
