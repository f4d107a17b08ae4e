package exact

import (
	"cmp"
	"reflect"
	"slices"
	"unsafe"
)

// region is the memory that a pointer, slice or map refers to.
type region struct {
	start unsafe.Pointer
	kind  reflect.Kind
	elem  reflect.Type // a map's is its own type
	count int
}

// regionOf reports false if v refers to no memory.
func regionOf(v reflect.Value) (r region, ok bool) {
	r = region{v.UnsafePointer(), v.Kind(), v.Type().Elem(), 1}
	switch v.Kind() {
	case reflect.Slice:
		r.count = v.Len()
	case reflect.Map:
		r.elem = reflect.MapOf(v.Type().Key(), v.Type().Elem())
	}
	return r, r.start != nil && r.size() > 0
}

func (r region) size() uintptr { return uintptr(r.count) * r.elem.Size() }
func (r region) end() uintptr  { return uintptr(r.start) + r.size() }

// use is what an encoder knows of a region.
type use struct {
	region
	at      *path  // where it was first met
	shared  bool   // it is met twice, or another region lies in it
	within  *use   // the largest region that it lies in, or nil
	steps   []node // that lead there from within
	id      int
	written bool
}

// nest finds the regions that lie in others. It returns two that overlap in another way, if there are any.
func nest(uses []*use) (a, b *use) {
	uses = slices.Clone(uses)
	slices.SortStableFunc(uses, func(a, b *use) int {
		if c := cmp.Or(cmp.Compare(uintptr(a.start), uintptr(b.start)), cmp.Compare(b.size(), a.size())); c != 0 {
			return c
		} else if _, inside := a.locate(b.region); inside {
			return -1
		}
		return 1
	})
	var outer *use
	for _, u := range uses {
		if outer == nil || uintptr(u.start) >= outer.end() {
			outer = u
			continue
		}
		steps, ok := outer.locate(u.region)
		u.within, u.steps, outer.shared = outer, steps, true
		if !ok {
			a, b = outer, u
		}
	}
	return a, b
}

// locate returns the indices and field names that lead from r to the start of inner.
func (r region) locate(inner region) (steps []node, ok bool) {
	if inner.end() > r.end() || r.kind == reflect.Map || inner.kind == reflect.Map {
		return nil, false
	}
	offset, t := uintptr(inner.start)-uintptr(r.start), r.elem
	count, indexed := r.count, r.kind == reflect.Slice
	for {
		if indexed {
			i := int(offset / t.Size())
			steps, offset = append(steps, number(i)), offset%t.Size()
			if inner.kind == reflect.Slice && t == inner.elem {
				return steps, offset == 0 && i+inner.count <= count
			}
		}
		if inner.kind == reflect.Pointer && t == inner.elem {
			return steps, offset == 0
		}
		if indexed = t.Kind() == reflect.Array; indexed {
			t, count = t.Elem(), t.Len()
			continue
		}
		f, ok := fieldHolding(t, offset)
		if !ok {
			return nil, false
		}
		steps, offset, t = append(steps, f.Name), offset-f.Offset, f.Type
	}
}

func fieldHolding(t reflect.Type, offset uintptr) (reflect.StructField, bool) {
	if t.Kind() == reflect.Struct {
		for f := range t.Fields() {
			if f.Offset <= offset && offset < f.Offset+f.Type.Size() {
				return f, true
			}
		}
	}
	return reflect.StructField{}, false
}

// follow undoes locate: it returns a pointer into whole, or if length is not nil, a slice of it.
func follow(whole reflect.Value, steps []node, length node) (part reflect.Value, ok bool) {
	if part = whole; whole.Kind() == reflect.Pointer {
		part = whole.Elem()
	}
	for k, step := range steps {
		i, isIndex := integer(step)
		name, _ := step.(string)
		switch kind := part.Kind(); {
		case isIndex && (kind == reflect.Slice && k == 0 || kind == reflect.Array) && 0 <= i && i < part.Len():
			if n, isSlice := integer(length); isSlice && k == len(steps)-1 {
				if n < 0 || n > part.Len()-i {
					return part, false
				}
				return part.Slice3(i, i+n, i+n), true
			}
			part = part.Index(i)
		case kind == reflect.Struct:
			f, ok := part.Type().FieldByName(name)
			if !ok || len(f.Index) > 1 {
				return part, false
			}
			part = fieldAt(part, f.Index)
		default:
			return part, false
		}
	}
	if !part.CanAddr() {
		return part, false
	}
	return part.Addr(), length == nil
}

// survey returns the regions of a target that can be decoded into without changing
// another, and learns the types in its interfaces.
func survey(target reflect.Value) map[region]bool {
	e := newEncoder()
	e.outlining, e.learning, e.useBlocks = true, true, true
	_, _ = e.value(target, &path{}) // an outline has no errors
	nest(e.order)
	own := map[region]bool{}
	for _, u := range e.order {
		own[u.region] = u.within == nil
	}
	return own
}

// hasShared reports whether v reaches some region twice, as it does if it has a cycle.
func hasShared(v reflect.Value) bool {
	e := newEncoder()
	e.outlining, e.useBlocks = true, true
	_, _ = e.value(addressable(v), &path{})
	return slices.ContainsFunc(e.order, func(u *use) bool { return u.shared })
}
