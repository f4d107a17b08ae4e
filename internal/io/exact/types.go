package exact

import (
	"bytes"
	"encoding/base64"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"math/big"
	oldrand "math/rand"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Go cannot find a type by its name, so an interface can hold only the types in these
// tables, those built from them, and those that encoding/gob has been given.
var (
	builtIn = typesOf(
		false, "", 0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0), uintptr(0),
		float32(0), 0.0, complex64(0), 0i, struct{}{}, new(any), json.Number(""), time.Time{}, time.Second, big.Int{}, big.Float{}, big.Rat{},
		rand.PCG{}, rand.ChaCha8{}, rand.Rand{}, rand.Zipf{}, new(oldrand.Rand), oldrand.NewSource(0),
	)
	learned sync.Map // from a name to its reflect.Type
	samples sync.Map // from a reflect.Type to the gob of one of its values, in base64
)

// maxTypeName bounds the work that a damaged document can ask for.
const maxTypeName = 4096

func typesOf(values ...any) map[string]reflect.Type {
	table := map[string]reflect.Type{}
	for _, v := range values {
		t := withoutPointers(reflect.TypeOf(v))
		table[nameOf(t)] = t
	}
	return table
}

// learn adds the types that t is built from to the table.
func learn(t reflect.Type) {
	if !isComposite(t) {
		learned.Store(nameOf(t), t)
		return
	}
	if learn(t.Elem()); t.Kind() == reflect.Map {
		learn(t.Key())
	}
}

func isComposite(t reflect.Type) bool {
	k := t.Kind()
	return t.Name() == "" && (k == reflect.Pointer || k == reflect.Slice || k == reflect.Array || k == reflect.Map)
}

func nameOf(t reflect.Type) string {
	switch {
	case t.PkgPath() != "":
		return t.PkgPath() + "." + t.Name()
	case !isComposite(t):
		return t.String()
	case t.Kind() == reflect.Pointer:
		return "*" + nameOf(t.Elem())
	case t.Kind() == reflect.Slice:
		return "[]" + nameOf(t.Elem())
	case t.Kind() == reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), nameOf(t.Elem()))
	}
	return fmt.Sprintf("map[%s]%s", nameOf(t.Key()), nameOf(t.Elem()))
}

// typeNamed undoes nameOf. It returns nil if the tables lack some part.
func typeNamed(name string, useLearned bool) reflect.Type {
	if t := builtIn[name]; t != nil {
		return t
	}
	if t, ok := learned.Load(name); ok && useLearned {
		return t.(reflect.Type)
	}
	head, rest := splitName(name)
	if head == "" || len(name) > maxTypeName {
		return nil
	}
	const maxArrayBytes = 1 << 30
	elem := typeNamed(rest, useLearned)
	_, inside, _ := strings.Cut(strings.TrimSuffix(head, "]"), "[")
	switch n, err := strconv.ParseUint(inside, 10, 31); {
	case elem == nil:
	case head == "*":
		return reflect.PointerTo(elem)
	case head == "[]":
		return reflect.SliceOf(elem)
	case strings.HasPrefix(head, "map["):
		if key := typeNamed(inside, useLearned); key != nil && key.Comparable() {
			return reflect.MapOf(key, elem)
		}
	case err == nil && n*uint64(elem.Size()) <= maxArrayBytes:
		return reflect.ArrayOf(int(n), elem)
	}
	return nil
}

// splitName cuts "*", "[]", "[n]" or "map[key]" from the front of a name.
func splitName(name string) (head, rest string) {
	if rest, ok := strings.CutPrefix(name, "*"); ok {
		return "*", rest
	}
	if !strings.HasPrefix(strings.TrimPrefix(name, "map"), "[") {
		return "", name
	}
	depth := 0
	for i, c := range name {
		switch c {
		case '[':
			depth++
		case ']':
			if depth--; depth == 0 {
				return name[:i+1], name[i+1:]
			}
		}
	}
	return "", name
}

// encodeType says how another process can find v's type, or returns nil if it cannot.
func encodeType(v reflect.Value, useLearned bool) object {
	t := v.Type()
	name := nameOf(t)
	if typeNamed(name, false) == t {
		return object{typeKey: name}
	}
	if sample := gobSample(v); sample != "" {
		return object{typeKey: name, gobKey: sample}
	}
	if typeNamed(name, useLearned) == t {
		return object{typeKey: name}
	}
	return nil
}

// gobSample returns a gob from which the reader gets a value of v's type, pointers
// aside: package gob has no other way to look in its table.
func gobSample(v reflect.Value) string {
	t := v.Type()
	if cached, ok := samples.Load(t); ok {
		return cached.(string)
	}
	data := gobOf(reflect.New(withoutPointers(t)).Interface())
	if data == nil && !hasShared(v) { // not every zero value can be encoded, and gob never leaves a cycle
		data = gobOf(v.Interface())
	}
	sample := base64.StdEncoding.EncodeToString(data)
	if typeOfSample(sample) != withoutPointers(t) {
		return ""
	}
	samples.Store(t, sample)
	return sample
}

func gobOf(value any) []byte {
	defer func() { _ = recover() }() // a type's own encoder may not expect a zero value
	var data bytes.Buffer
	if gob.NewEncoder(&data).Encode(&value) != nil {
		return nil
	}
	return data.Bytes()
}

func typeOfSample(sample node) reflect.Type {
	defer func() { _ = recover() }()
	var value any
	if data, err := fromBase64(sample); err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&value) != nil || value == nil {
		return nil
	}
	return withoutPointers(reflect.TypeOf(value))
}

func withoutPointers(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer && t.Name() == "" {
		t = t.Elem()
	}
	return t
}

// decodeType undoes encodeType. It returns nil for a type that this process does not know.
func decodeType(o object) reflect.Type {
	name, _ := o[typeKey].(string)
	if o[gobKey] != nil && len(name) <= maxTypeName {
		if t := typeOfSample(o[gobKey]); t != nil {
			for range len(name) - len(strings.TrimLeft(name, "*")) {
				t = reflect.PointerTo(t)
			}
			return t
		}
	}
	return typeNamed(name, true)
}
