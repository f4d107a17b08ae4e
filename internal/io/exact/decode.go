package exact

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"
)

// decoder goes over a document once, and once more if a reference comes before what it refers to.
type decoder struct {
	blocks [][]byte
	own    map[region]bool         // the target's regions that may still be written into
	byID   map[int]reflect.Value   // pointers, slices and maps
	early  bool                    // a reference has come too early
	again  bool                    // this is the second time
	filled map[unsafe.Pointer]bool // optional fields that were zero
}

// decode sets what target points to.
func decode(name string, root node, blocks [][]byte, target reflect.Value) error {
	d := &decoder{blocks: blocks, byID: map[int]reflect.Value{}, filled: map[unsafe.Pointer]bool{}}
	for {
		whole, _ := regionOf(target)
		d.own = survey(target)
		delete(d.own, whole)
		if err := d.value(root, target.Elem(), &path{step: name}); err != nil || !d.early || d.again {
			return err
		}
		d.again = true
	}
}

func mismatch(n node, v reflect.Value, at *path) error {
	return at.errorf("%s was saved, which a %v cannot hold", describe(n), v.Type())
}

// value sets v, which is addressable.
func (d *decoder) value(n node, v reflect.Value, at *path) error {
	t := v.Type()
	o, _ := n.(object)
	switch {
	case at.depth > 2*maxDepth: // a pointer type can point to itself
		return mismatch(n, v, at)
	case t.Kind() == reflect.Interface && n != nil:
		return d.dynamic(n, v, at)
	case hasKey(n, typeKey) && !pointsToInterface(t): // it was in an interface
		return d.value(o[valueKey], v, at)
	case hasKey(n, refKey):
		return d.reference(o, v, at)
	case t == locationType && n != nil, t == timeType && !hasKey(n, toKey):
		when, err := decodeTime(n)
		if err != nil {
			return at.errorf("%w", err)
		} else if t == timeType {
			v.Set(reflect.ValueOf(when))
		} else {
			v.Set(reflect.ValueOf(when.Location()))
		}
		return nil
	case t.Kind() == reflect.Pointer && n != nil:
		return d.pointer(n, v, at)
	case hasKey(n, toKey): // it was behind a pointer
		if id, ok := integer(o[idKey]); ok {
			d.byID[id] = v.Addr()
		}
		return d.value(o[toKey], v, at)
	}
	if hasKey(n, valueKey) && !hasKey(n, idKey) {
		n = o[valueKey]
	} else if m := marshalerOf(t); m != nil {
		blank(v)
		if err := m.decode(n, v); err != nil {
			return at.errorf("%w", err)
		}
		return nil
	}
	return d.byKind(n, v, at)
}

func pointsToInterface(t reflect.Type) bool {
	for range maxDepth {
		if t.Kind() != reflect.Pointer {
			break
		}
		t = t.Elem()
	}
	return t.Kind() == reflect.Interface
}

// blank zeroes what an unmarshaler may not set, and keeps what could not have been saved.
func blank(v reflect.Value) {
	if v.Kind() != reflect.Struct || v.Type() == timeType {
		if outline(v) != nil {
			v.SetZero()
		}
		return
	}
	for _, f := range fieldsOf(v.Type()) {
		if !isHandle(v.Type()) {
			blank(fieldAt(v, f.index))
		}
	}
}

func (d *decoder) byKind(n node, v reflect.Value, at *path) error {
	t := v.Type()
	switch k := t.Kind(); {
	case hasKey(n, refKey):
		return d.reference(n.(object), v, at)
	case isHandle(t):
		if n != nil {
			return mismatch(n, v, at)
		}
		v.SetZero()
	case n == nil && (k == reflect.Func || k == reflect.Chan): // whatever is there, the program has set it up afresh
	case n == nil && (k == reflect.Interface || k == reflect.Pointer || k == reflect.Slice || k == reflect.Map || k == reflect.UnsafePointer):
		v.SetZero()
	case k == reflect.Struct:
		return d.fields(n, v, at)
	case k == reflect.Array:
		return d.list(n, v, at)
	case k == reflect.Slice || k == reflect.Map:
		return d.collection(n, v, at)
	case k == reflect.String && hasKey(n, blockKey):
		data, ok := d.block(n)
		if !ok {
			return mismatch(n, v, at)
		}
		v.SetString(string(data))
	case !scalar(n, v):
		return mismatch(n, v, at)
	}
	return nil
}

// scalar sets a number, bool or string, and reports whether n is one that fits.
func scalar(n node, v reflect.Value) bool {
	t, p := v.Type(), v.Addr().UnsafePointer()
	text, _ := n.(json.Number)
	switch {
	case v.CanInt():
		i, err := strconv.ParseInt(string(text), 10, t.Bits())
		v.SetInt(i)
		return err == nil
	case v.CanUint():
		u, err := strconv.ParseUint(string(text), 10, t.Bits())
		v.SetUint(u)
		return err == nil
	case v.CanFloat():
		return decodeFloat(n, p, t.Bits())
	case v.CanComplex():
		parts, _ := n.([]node)
		return len(parts) == 2 && decodeFloat(parts[0], p, t.Bits()/2) && decodeFloat(parts[1], unsafe.Add(p, t.Size()/2), t.Bits()/2)
	case t.Kind() == reflect.Bool:
		b, ok := n.(bool)
		v.SetBool(b)
		return ok
	case t.Kind() == reflect.String && hasKey(n, bytesKey):
		data, err := fromBase64(n.(object)[bytesKey])
		v.SetString(string(data))
		return err == nil
	case t.Kind() == reflect.String:
		s, ok := n.(string)
		v.SetString(s)
		return ok
	}
	return false
}

func (d *decoder) list(n node, v reflect.Value, at *path) (err error) {
	items, ok := n.([]node)
	if !ok || len(items) != v.Len() {
		return mismatch(n, v, at)
	}
	for i := 0; i < len(items) && err == nil; i++ {
		err = d.value(items[i], v.Index(i), at.to(i))
	}
	return err
}

func (d *decoder) fields(n node, v reflect.Value, at *path) error {
	o, ok := n.(object)
	if !ok || isMarked(o) {
		return mismatch(n, v, at)
	}
	fields := fieldsOf(v.Type())
	spare := slices.DeleteFunc(slices.Sorted(maps.Keys(o)), func(key string) bool {
		return slices.ContainsFunc(fields, func(f field) bool { return f.key == key })
	})
	unset := ""
	for _, f := range fields {
		member, found := o[f.key]
		if i := slices.IndexFunc(spare, func(key string) bool { return strings.EqualFold(key, f.key) }); !found && i >= 0 {
			member, found = o[spare[i]], true
			spare = slices.Delete(spare, i, i+1)
		}
		if !found {
			if !f.optional {
				unset = f.name
			}
			continue
		}
		target := fieldAt(v, f.index)
		if p := target.Addr().UnsafePointer(); f.optional && !target.IsZero() && !d.filled[p] {
			target = reflect.New(target.Type()).Elem() // others may refer to what it holds
		} else if f.optional {
			d.filled[p] = true
		}
		if err := d.value(member, target, at.to(f.name)); err != nil {
			return err
		}
	}
	if unset != "" && len(spare) > 0 {
		return at.errorf("no %s was saved, and %v has no field for the %s that was; use the type that it was saved with, or give a renamed field the tag `json:\"%[3]s\"`", unset, v.Type(), spare[0])
	}
	return nil
}

// dynamic sets an interface.
func (d *decoder) dynamic(n node, v reflect.Value, at *path) error {
	t := jsonType(n)
	switch o, _ := n.(object); {
	case hasKey(n, typeKey):
		if t, n = decodeType(o), o[valueKey]; t == nil {
			return at.errorf("it held a %v, which is not known here; give the type to gob.Register, or have the state hold one beforehand", o[typeKey])
		}
	case hasKey(n, toKey): // a pointer to this interface
		if id, ok := integer(o[idKey]); ok {
			d.byID[id] = v.Addr()
		}
		return d.value(o[toKey], v, at)
	case hasKey(n, floatKey):
		t = reflect.TypeFor[float64]()
	case t == reflect.TypeFor[float64]() && !isFloat(n.(json.Number)):
		return at.errorf("%v was saved, which a float64 in an interface would round; use the type that it was saved with", n)
	}
	if t == nil || !t.AssignableTo(v.Type()) {
		return mismatch(n, v, at)
	}
	held := reflect.New(t).Elem()
	if !v.IsNil() && v.Elem().Type() == t {
		held.Set(v.Elem())
	}
	err := d.value(n, held, at.to(t))
	v.Set(held)
	return err
}

// isFloat reports whether a float64 could have been written as n.
func isFloat(n json.Number) bool {
	f, err := n.Float64()
	return err == nil && (strings.ContainsAny(string(n), ".eE") || strconv.FormatFloat(f, 'f', -1, 64) == string(n))
}

func (d *decoder) reference(o object, v reflect.Value, at *path) error {
	id, _ := integer(o[refKey])
	whole, ok := d.byID[id]
	if !ok && !d.again {
		d.early = true
		v.SetZero()
		return nil
	}
	if steps, inside := o[atKey].([]node); ok && inside {
		whole, ok = follow(whole, steps, o[lenKey])
	}
	if !ok || whole.Kind() != v.Kind() || !whole.CanConvert(v.Type()) {
		return at.errorf("it shared memory with a part of the state that is no longer there, or has another type")
	}
	v.Set(whole.Convert(v.Type()))
	return nil
}

// allocate gives a pointer, slice or map the memory to decode into: that which it had
// the first time round, or the target's own, or else new.
func (d *decoder) allocate(v reflect.Value, idNode node, length int) {
	id, shared := integer(idNode)
	r, _ := regionOf(v)
	switch first, known := d.byID[id]; {
	case shared && known && first.Type() == v.Type() && (v.Kind() != reflect.Slice || first.Len() == length):
		v.Set(first)
	case d.own[r] && r.count >= length:
		if delete(d.own, r); v.Kind() == reflect.Slice {
			v.SetLen(length)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()).Convert(v.Type()))
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), length, length))
	default:
		v.Set(reflect.MakeMap(v.Type()))
	}
	if shared {
		d.byID[id] = addressable(v)
	}
}

func (d *decoder) pointer(n node, v reflect.Value, at *path) error {
	var id node
	if hasKey(n, toKey) {
		id, n = n.(object)[idKey], n.(object)[toKey]
	}
	d.allocate(v, id, 1)
	return d.value(n, v.Elem(), at.to(nil))
}

// collection sets a slice or map.
func (d *decoder) collection(n node, v reflect.Value, at *path) error {
	var id node
	if hasKey(n, idKey) {
		id, n = n.(object)[idKey], n.(object)[valueKey]
	}
	if v.Kind() == reflect.Map {
		d.allocate(v, id, 1)
		return d.entries(n, v, at)
	}
	if items, ok := n.([]node); ok {
		d.allocate(v, id, len(items))
		return d.list(n, v, at)
	}
	elem := v.Type().Elem()
	var data []byte
	var ok bool
	if !hasKey(n, blockKey) {
		var err error
		data, err = fromBase64(n)
		ok = err == nil && elem.Kind() == reflect.Uint8
	} else if isBlock(elem) && elem.Size() > 0 {
		data, ok = d.block(n)
	}
	if !ok {
		return mismatch(n, v, at)
	}
	d.allocate(v, id, len(data)/int(elem.Size()))
	copy(bytesOf(v), data)
	return nil
}

// block returns the block that n, an object, names.
func (d *decoder) block(n node) (data []byte, ok bool) {
	i, ok := integer(n.(object)[blockKey])
	if !ok || i < 0 || i >= len(d.blocks) {
		return nil, false
	}
	return d.blocks[i], true
}

func (d *decoder) entries(n node, v reflect.Value, at *path) error {
	o, ok := n.(object)
	pairs, paired := o[pairsKey].([]node)
	if !ok || !paired && isMarked(o) {
		return mismatch(n, v, at)
	}
	t := v.Type()
	if !paired {
		for _, text := range slices.Sorted(maps.Keys(o)) {
			var key node = text
			if t.Key().Kind() != reflect.String {
				key = json.Number(text)
			}
			pairs = append(pairs, []node{object{valueKey: key}, o[text]}) // past any marshaler of the key's
		}
	}
	before := reflect.MakeMap(t)
	for key, value := range v.Seq2() {
		before.SetMapIndex(key, value)
	}
	v.Clear()
	for _, item := range pairs {
		pair, _ := item.([]node)
		if len(pair) != 2 {
			return mismatch(item, v, at)
		}
		key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		if err := d.value(pair[0], key, at); err != nil {
			return err
		} else if !key.Comparable() {
			return mismatch(pair[0], key, at)
		}
		if old := before.MapIndex(key); old.IsValid() {
			value.Set(old) // it may have fields that are left out
		}
		text, _ := keyText(key)
		if err := d.value(pair[1], value, at.to(mapKey(text))); err != nil {
			return err
		}
		v.SetMapIndex(key, value)
	}
	return nil
}
