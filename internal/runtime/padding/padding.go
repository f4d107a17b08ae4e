// Package padding finds the bytes of a Go value that belong to no field. They hold whatever
// was there before, so equal values may differ in them.
package padding

import (
	"reflect"
	"slices"
	"sync"
)

// Mask has a byte for each of a value's: 0 for padding, and otherwise 0xff. It is nil if
// there is no padding.
type Mask []byte

var masks sync.Map // by key

type key struct {
	reflect.Type
	indices int // of a kernel
}

// Of returns the mask of a type of plain data or, for an array, of its innermost elements.
func Of(t reflect.Type) Mask {
	for t.Kind() == reflect.Array {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	return cached(key{Type: t}, func() Mask { return Mask(nil).with(t) })
}

// OfScalars returns the mask of the block that holds the parameters of a kernel's Go function,
// other than its loop indices and slices. A *T has a T there.
func OfScalars(function any, indices int) Mask {
	f := reflect.TypeOf(function)
	return cached(key{f, indices}, func() (m Mask) {
		for i := indices; i < f.NumIn(); i++ {
			switch t := f.In(i); t.Kind() {
			case reflect.Slice:
			case reflect.Pointer:
				m = m.with(t.Elem())
			default:
				m = m.with(t)
			}
		}
		return m.aligned(wordSize)
	})
}

// wordSize divides the size of a block of scalars.
const wordSize = 8

func cached(k key, build func() Mask) Mask {
	if m, ok := masks.Load(k); ok {
		return m.(Mask)
	}
	m := build()
	if !slices.Contains(m, 0) {
		m = nil
	}
	masks.Store(k, m)
	return m
}

// with appends a value, in the next place that is aligned for it.
func (m Mask) with(t reflect.Type) Mask {
	m = m.aligned(t.Align())
	start := len(m)
	m = append(m, make(Mask, t.Size())...)
	m[start:].mark(t)
	return m
}

func (m Mask) aligned(to int) Mask { return append(m, make(Mask, -len(m)&(to-1))...) }

func (m Mask) mark(t reflect.Type) {
	switch t.Kind() {
	case reflect.Array:
		for at := uintptr(0); at < t.Size(); at += t.Elem().Size() {
			m[at:].mark(t.Elem())
		}
	case reflect.Struct:
		for f := range t.Fields() {
			if f.Name != "_" {
				m[f.Offset:].mark(f.Type)
			}
		}
	default:
		for i := range t.Size() {
			m[i] = 0xff
		}
	}
}

// Clear zeroes the padding in a run of values. The last may be cut short.
func (m Mask) Clear(values []byte) {
	for len(m) > 0 && len(values) > 0 {
		n := min(len(m), len(values))
		for i, keep := range m[:n] {
			values[i] &= keep
		}
		values = values[n:]
	}
}
