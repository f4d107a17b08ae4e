package exact

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"
)

// maxDepth is the longest path. encoding/json reads 10,000 levels, and a link of a list takes two steps.
const maxDepth = 19_000

const wayOut = "tag the field `checkpoint:\"-\"` to leave it out"

var (
	timeType     = reflect.TypeFor[time.Time]()
	locationType = reflect.TypeFor[*time.Location]()
)

// encoder goes over a value once, and once more if that finds shared regions.
type encoder struct {
	uses  map[region]*use
	order []*use // as they were written
	ids   int
	again bool // this is the second time

	useBlocks bool
	blocks    [][]byte

	// An outline serves only to compare values or to list their regions. It uses no
	// marshalers, and has nil in place of what cannot be kept.
	outlining bool
	learning  bool
}

func newEncoder() *encoder { return &encoder{uses: map[region]*use{}} }

func encode(name string, value any, useBlocks bool) (root node, blocks [][]byte, err error) {
	if value == nil {
		return nil, nil, nil
	}
	e, v := newEncoder(), addressable(reflect.ValueOf(value))
	e.useBlocks = useBlocks
	if root, err = e.value(v, &path{step: name}); err != nil {
		return nil, nil, err
	}
	if a, b := nest(e.order); a != nil {
		return nil, nil, b.at.errorf("it shares part of its memory with %v; make it a copy, or %s", a.at, wayOut)
	}
	if slices.ContainsFunc(e.order, func(u *use) bool { return u.shared }) {
		e.forget(0)
		e.again, e.blocks = true, nil
		root, err = e.value(v, &path{step: name})
	}
	return root, e.blocks, err
}

func outline(v reflect.Value) node {
	e := newEncoder()
	e.outlining = true
	n, _ := e.value(v, &path{}) // an outline has no errors
	return n
}

// forget takes back the writing of all regions but the first n.
func (e *encoder) forget(n int) {
	for _, u := range e.order[n:] {
		u.written = false
	}
	e.order = e.order[:n]
}

func (e *encoder) refuse(at *path, format string, args ...any) (node, error) {
	if e.outlining {
		return nil, nil
	}
	return nil, at.errorf(format, args...)
}

// value encodes v, which is addressable.
func (e *encoder) value(v reflect.Value, at *path) (node, error) {
	t := v.Type()
	switch {
	case at.depth > maxDepth:
		return e.refuse(at, "it is nested too deep; use a slice in place of a linked list")
	case t == timeType:
		return encodeTime(v.Interface().(time.Time)), nil
	case t == locationType && !v.IsNil():
		return encodeTime(time.Unix(0, 0).In(v.Interface().(*time.Location))), nil
	}
	m := marshalerOf(t)
	if m == nil || e.outlining {
		return e.byKind(v, at)
	}
	if n, ok := m.encode(v); ok {
		return n, nil
	}
	n, err := e.byKind(v, at)
	return object{valueKey: n}, err
}

func (e *encoder) byKind(v reflect.Value, at *path) (node, error) {
	switch t := v.Type(); {
	case isHandle(t):
		if v.IsZero() || e.outlining {
			return nil, nil
		}
		if strings.HasPrefix(t.Name(), "Array[") {
			return e.refuse(at, "unsupported type %v; pass the array with cluster.Array, and %s", t, wayOut)
		}
		return e.refuse(at, "unsupported type %v, which means nothing to another process; %s", t, wayOut)
	case v.CanInt():
		return json.Number(strconv.FormatInt(v.Int(), 10)), nil
	case v.CanUint():
		return json.Number(strconv.FormatUint(v.Uint(), 10)), nil
	case v.CanFloat():
		return encodeFloat(v.Addr().UnsafePointer(), t.Bits()), nil
	case v.CanComplex():
		p := v.Addr().UnsafePointer()
		return []node{encodeFloat(p, t.Bits()/2), encodeFloat(unsafe.Add(p, t.Size()/2), t.Bits()/2)}, nil
	}
	switch v.Kind() {
	case reflect.Bool:
		return v.Bool(), nil
	case reflect.String:
		if e.useBlocks && v.Len() >= longString {
			return e.block(unsafe.Slice(unsafe.StringData(v.String()), v.Len())), nil
		}
		if utf8.ValidString(v.String()) {
			return v.String(), nil
		}
		text, err := toBase64([]byte(v.String()))
		return object{bytesKey: text}, err
	case reflect.Array:
		return e.list(v, at)
	case reflect.Struct:
		return e.fields(v, at)
	}
	switch k := v.Kind(); {
	case v.IsNil():
		return nil, nil
	case k == reflect.Interface:
		return e.dynamic(addressable(v.Elem()), at)
	case k == reflect.Pointer || k == reflect.Slice || k == reflect.Map:
		return e.reference(v, at)
	}
	return e.refuse(at, "unsupported type %v; %s", v.Type(), wayOut)
}

func (e *encoder) list(v reflect.Value, at *path) (_ node, err error) {
	items := make([]node, v.Len())
	for i := 0; i < len(items) && err == nil; i++ {
		items[i], err = e.value(v.Index(i), at.to(i))
	}
	return items, err
}

func (e *encoder) fields(v reflect.Value, at *path) (node, error) {
	o := object{}
	for _, f := range fieldsOf(v.Type()) {
		before := len(e.order)
		switch n, err := e.value(fieldAt(v, f.index), at.to(f.name)); {
		case err != nil && f.optional:
			e.forget(before)
		case err != nil:
			return nil, err
		case n != nil || !e.outlining: // what an outline cannot keep is as if it were not there
			o[f.key] = n
		}
	}
	return o, nil
}

// dynamic encodes the value in an interface.
func (e *encoder) dynamic(v reflect.Value, at *path) (node, error) {
	t := v.Type()
	n, err := e.value(v, at.to(t))
	if e.learning {
		learn(t)
	}
	switch {
	case err != nil:
		return nil, err
	case e.outlining && n == nil:
		return nil, nil
	case e.outlining:
		return object{typeKey: nameOf(t), valueKey: n}, nil
	case jsonType(n) == t:
		return n, nil
	}
	o := encodeType(v, !e.useBlocks) // a message's reader has not learned what its writer has
	if o == nil && e.useBlocks {
		return nil, at.errorf("it holds a %v, which the reader could not find by name; give the type to gob.Register", t)
	} else if o == nil {
		return nil, at.errorf("it holds a %v, which Resume could not find by name; give the type to gob.Register, or have the state hold one when Resume is called, or %s", t, wayOut)
	}
	o[valueKey] = n
	return o, nil
}

// jsonType returns the type that an interface gets from a node that names none, or nil.
func jsonType(n node) reflect.Type {
	switch n := n.(type) {
	case json.Number:
		return reflect.TypeFor[float64]()
	case object:
		if isMarked(n) {
			return nil
		}
	}
	return reflect.TypeOf(n)
}

// reference encodes a pointer, slice or map that is not nil.
func (e *encoder) reference(v reflect.Value, at *path) (node, error) {
	r, ok := regionOf(v)
	if !ok {
		return e.contents(v, at)
	}
	u := e.uses[r]
	if u == nil {
		u = &use{region: r, at: at}
		e.uses[r] = u
	}
	switch {
	case u.within != nil:
		o := object{refKey: e.idOf(u.within), atKey: append([]node{}, u.steps...)}
		if r.kind == reflect.Slice {
			o[lenKey] = number(r.count)
		}
		return o, nil
	case u.written && e.outlining:
		u.shared = true
		return object{refKey: nil}, nil
	case u.written:
		u.shared = true
		return object{refKey: e.idOf(u)}, nil
	}
	u.written, e.order = true, append(e.order, u)
	n, err := e.contents(v, at)
	switch {
	case !e.again || !u.shared:
		return n, err
	case r.kind != reflect.Pointer:
		return object{idKey: e.idOf(u), valueKey: n}, err
	case !hasKey(n, toKey): // if it has, contents put it there
		n = object{toKey: n}
	}
	n.(object)[idKey] = e.idOf(u)
	return n, err
}

func (e *encoder) idOf(u *use) node {
	if u.id == 0 {
		e.ids++
		u.id = e.ids
	}
	return number(u.id)
}

func hasKey(n node, key string) bool {
	o, _ := n.(object)
	_, ok := o[key]
	return ok
}

func (e *encoder) contents(v reflect.Value, at *path) (node, error) {
	switch elem := v.Type().Elem(); {
	case v.Kind() == reflect.Pointer:
		n, err := e.value(v.Elem(), at.to(nil))
		if n == nil && e.outlining && isHandle(elem) {
			return nil, nil
		}
		if n == nil || hasKey(n, toKey) || hasKey(n, refKey) {
			n = object{toKey: n}
		}
		return n, err
	case v.Kind() == reflect.Map:
		return e.entries(v, at)
	case e.useBlocks && isBlock(elem) && elem.Size() > 0:
		return e.block(bytesOf(v)), nil
	case elem.Kind() == reflect.Uint8 && marshalerOf(elem) == nil:
		return toBase64(bytesOf(v))
	}
	return e.list(v, at)
}

// longString is the length from which a message carries a string as a block. JSON
// could make it six times as long.
const longString = 256

// block has a message carry data beside its text.
func (e *encoder) block(data []byte) node {
	e.blocks = append(e.blocks, data)
	return object{blockKey: number(len(e.blocks) - 1)}
}

func (e *encoder) entries(v reflect.Value, at *path) (node, error) {
	type entry struct {
		key, value reflect.Value
		text       string
	}
	var entries []entry
	plain := true
	for key, value := range v.Seq2() {
		text, ok := keyText(key)
		entries, plain = append(entries, entry{addressable(key), addressable(value), text}), plain && ok
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.text, b.text) })
	members, pairs := object{}, []node{}
	for _, entry := range entries {
		at := at.to(mapKey(entry.text))
		value, err := e.value(entry.value, at)
		if err != nil {
			return nil, err
		}
		if plain {
			members[entry.text] = value
			continue
		}
		key, err := e.value(entry.key, at)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, []node{key, value})
	}
	if plain {
		return members, nil
	}
	return object{pairsKey: pairs}, nil
}

// mapKey is a step of a path.
type mapKey string

// keyText returns a map's key as text, and whether that can be an object's key.
func keyText(key reflect.Value) (text string, plain bool) {
	switch {
	case key.Kind() == reflect.String:
		return key.String(), utf8.ValidString(key.String()) && !strings.HasPrefix(key.String(), mark)
	case key.CanInt():
		return strconv.FormatInt(key.Int(), 10), true
	case key.CanUint():
		return strconv.FormatUint(key.Uint(), 10), true
	case key.Kind() == reflect.Pointer || key.Kind() == reflect.Interface && key.Elem().Kind() == reflect.Pointer:
		return fmt.Sprintf("%p", key.Interface()), false // what it points to may have cycles
	}
	return fmt.Sprint(key), false
}
