package exact

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"unsafe"
)

// field is a field that is kept, of a struct or of one embedded in it.
type field struct {
	key      string // in the document
	name     string
	index    []int
	optional bool // it is tagged `json:"-"`
}

var (
	fieldCache sync.Map // from a reflect.Type to its []field
	locks      = []reflect.Type{
		reflect.TypeFor[sync.Mutex](), reflect.TypeFor[sync.RWMutex](), reflect.TypeFor[sync.WaitGroup](),
		reflect.TypeFor[sync.Cond](), reflect.TypeFor[sync.Pool](),
	}
)

// fieldsOf lists a struct's fields under the keys that encoding/json would give them,
// or under their own names if two of those keys clash.
func fieldsOf(t reflect.Type) []field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field)
	}
	var own, flat []field
	for sf := range t.Fields() {
		if leftOut(sf) {
			continue
		}
		tag := sf.Tag.Get("json")
		f := field{key: sf.Name, name: sf.Name, index: sf.Index, optional: tag == "-"}
		own = append(own, f)
		if key, _, _ := strings.Cut(tag, ","); key != "" && !f.optional && !strings.HasPrefix(key, mark) {
			f.key = key
		} else if sf.Anonymous && !f.optional && sf.Type.Kind() == reflect.Struct && marshalerOf(sf.Type) == nil && !isHandle(sf.Type) {
			for _, inner := range fieldsOf(sf.Type) {
				inner.index = slices.Concat(sf.Index, inner.index)
				flat = append(flat, inner)
			}
			continue
		}
		flat = append(flat, f)
	}
	keys := map[string]bool{}
	for _, f := range flat {
		keys[f.key] = true
	}
	if len(keys) < len(flat) {
		flat = own
	}
	fieldCache.Store(t, flat)
	return flat
}

func leftOut(f reflect.StructField) bool {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return f.Name == "_" || f.Tag.Get("checkpoint") == "-" || slices.Contains(locks, t)
}

// fieldAt returns a field of an addressable struct, in a form that can be read and
// set even if it is not exported.
func fieldAt(v reflect.Value, index []int) reflect.Value {
	f := v.FieldByIndex(index)
	return reflect.NewAt(f.Type(), unsafe.Pointer(f.UnsafeAddr())).Elem()
}

// isHandle reports whether a struct stands for something outside it, such as an open
// file or a device's memory, and so would mean nothing to another process.
func isHandle(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	name, _, _ := strings.Cut(t.Name(), "[")
	switch t.PkgPath() {
	case "internal/poll", "internal/abi", "runtime", "reflect", "unique", "weak":
		return true
	case "os":
		return name == "File" || name == "Process" || name == "Root"
	case "github.com/troika/troika/hybrid":
		return name == "Array" || name == "Runtime"
	}
	return false
}

// isBlock reports whether a value of type t is nothing but its bytes.
func isBlock(t reflect.Type) bool {
	switch k := t.Kind(); k {
	case reflect.Array:
		return isBlock(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if leftOut(f) || !isBlock(f.Type) {
				return false
			}
		}
		return !isHandle(t)
	default:
		return reflect.Bool <= k && k <= reflect.Complex128
	}
}

// bytesOf returns the memory of a slice whose elements are blocks.
func bytesOf(v reflect.Value) []byte {
	return unsafe.Slice((*byte)(v.UnsafePointer()), v.Len()*int(v.Type().Elem().Size()))
}
