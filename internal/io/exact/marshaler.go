package exact

import (
	"encoding"
	"encoding/base64"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"
)

// marshaler is a pair of methods by which a type writes and reads itself.
type marshaler struct {
	writer, reader reflect.Type
	write          func(pointer any) ([]byte, error)
	read           func(pointer any, data []byte) error
	toNode         func(data []byte) (node, error)
	fromNode       func(n node) ([]byte, error)
}

func methods[W, R any](write func(W) ([]byte, error), read func(R, []byte) error, to func([]byte) (node, error), from func(node) ([]byte, error)) *marshaler {
	return &marshaler{
		reflect.TypeFor[W](), reflect.TypeFor[R](),
		func(p any) ([]byte, error) { return write(p.(W)) },
		func(p any, data []byte) error { return read(p.(R), data) },
		to, from,
	}
}

var marshalers = []*marshaler{
	methods(json.Marshaler.MarshalJSON, json.Unmarshaler.UnmarshalJSON, parse, json.Marshal),
	methods(encoding.TextMarshaler.MarshalText, encoding.TextUnmarshaler.UnmarshalText, toText, fromText),
	methods(encoding.BinaryMarshaler.MarshalBinary, encoding.BinaryUnmarshaler.UnmarshalBinary, toBase64, fromBase64),
	methods(gob.GobEncoder.GobEncode, gob.GobDecoder.GobDecode, toBase64, fromBase64),
}

func toText(data []byte) (node, error) { return strings.ToValidUTF8(string(data), "?"), nil }

func fromText(n node) ([]byte, error) {
	text, ok := n.(string)
	if !ok {
		return nil, fmt.Errorf("%s is not a string", describe(n))
	}
	return []byte(text), nil
}

func toBase64(data []byte) (node, error) { return base64.StdEncoding.EncodeToString(data), nil }

func fromBase64(n node) ([]byte, error) {
	text, err := fromText(n)
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.AppendDecode([]byte{}, text)
}

var marshalerCache sync.Map // from a reflect.Type to its *marshaler

// marshalerOf returns the first pair of methods that t has, or nil.
func marshalerOf(t reflect.Type) (found *marshaler) {
	if t.PkgPath() == "" && t.Kind() != reflect.Struct {
		return nil
	}
	if cached, ok := marshalerCache.Load(t); ok {
		return cached.(*marshaler)
	}
	for _, m := range marshalers {
		if p := reflect.PointerTo(t); found == nil && p.Implements(m.writer) && p.Implements(m.reader) && !m.promoted(t) {
			found = m
		}
	}
	marshalerCache.Store(t, found)
	return found
}

// promoted reports whether t may owe the methods to an embedded field, which knows
// nothing of the fields beside it.
func (m *marshaler) promoted(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t.NumField() == 1 {
		return false
	}
	for f := range t.Fields() {
		if f.Anonymous && (f.Type.Implements(m.writer) || reflect.PointerTo(f.Type).Implements(m.writer)) {
			return true
		}
	}
	return false
}

// encode returns what v's marshaler writes, if all of v that could be kept comes back from that.
func (m *marshaler) encode(v reflect.Value) (n node, ok bool) {
	defer func() { ok = recover() == nil && ok }() // an unmarshaler may count on fields being set
	data, err := m.write(v.Addr().Interface())
	if err == nil {
		n, err = m.toNode(data)
	}
	back := reflect.New(v.Type()).Elem()
	if err != nil || hasMarks(n) || m.decode(n, back) != nil {
		return nil, false
	}
	return n, reflect.DeepEqual(outline(v), outline(back))
}

func (m *marshaler) decode(n node, v reflect.Value) error {
	data, err := m.fromNode(n)
	if err != nil {
		return err
	}
	return m.read(v.Addr().Interface(), data)
}

// hasMarks reports whether part of n could be taken for a marked object.
func hasMarks(n node) (found bool) {
	eachObject(n, func(o object) { found = found || isMarked(o) })
	return found
}

func isMarked(o object) bool {
	for key := range o {
		if strings.HasPrefix(key, mark) {
			return true
		}
	}
	return false
}

func eachObject(n node, visit func(object)) {
	switch n := n.(type) {
	case []node:
		for _, item := range n {
			eachObject(item, visit)
		}
	case object:
		visit(n)
		for _, member := range n {
			eachObject(member, visit)
		}
	}
}
