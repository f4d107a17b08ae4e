package verify

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"unsafe"
)

// leaf is a number or bool at an offset of some memory, which is aligned for it.
type leaf struct {
	offset, size int
	kind         reflect.Kind
}

func appendLeaves(list []leaf, t reflect.Type, offset int) []leaf {
	switch t.Kind() {
	case reflect.Array:
		for i := 0; i < t.Len() && t.Size() > 0; i++ {
			list = appendLeaves(list, t.Elem(), offset+i*int(t.Elem().Size()))
		}
	case reflect.Struct:
		for f := range t.Fields() {
			if f.Name != "_" {
				list = appendLeaves(list, f.Type, offset+int(f.Offset))
			}
		}
	case reflect.Complex64:
		list = appendLeaves(list, reflect.TypeFor[[2]float32](), offset)
	case reflect.Complex128:
		list = appendLeaves(list, reflect.TypeFor[[2]float64](), offset)
	default:
		list = append(list, leaf{offset, int(t.Size()), t.Kind()})
	}
	return list
}

func (l leaf) in(data []byte) []byte { return data[l.offset:][:l.size] }

func (l leaf) isFloat() bool { return l.kind == reflect.Float32 || l.kind == reflect.Float64 }

func (l leaf) float(data []byte) float64 {
	if l.size == 4 {
		return float64(*(*float32)(unsafe.Pointer(&data[l.offset])))
	}
	return *(*float64)(unsafe.Pointer(&data[l.offset]))
}

func (l leaf) int(data []byte) (n int64) {
	for i, b := range l.in(data) {
		n |= int64(b) << (8 * i)
	}
	return n
}

func (l leaf) setBits(data []byte, bits uint64) {
	for i := range l.size {
		data[l.offset+i] = byte(bits >> (8 * i))
	}
}

// gap returns how far apart two values are. It is 0 for the same bits, and for any two NaNs.
func (l leaf) gap(a, b []byte) float64 {
	if bytes.Equal(l.in(a), l.in(b)) {
		return 0
	}
	if !l.isFloat() {
		return math.Inf(1)
	}
	x, y := l.float(a), l.float(b)
	if math.IsNaN(x) != math.IsNaN(y) {
		return math.Inf(1)
	} else if math.IsNaN(x) {
		return 0
	}
	return max(math.Abs(x-y), math.SmallestNonzeroFloat64) // the two zeros differ
}

// unit returns about the distance from a float to the next.
func (l leaf) unit(data []byte) float64 {
	if l.size == 4 {
		return math.Abs(l.float(data))*0x1p-23 + 0x1p-126
	}
	return math.Abs(l.float(data))*0x1p-52 + 0x1p-1022
}

// A style is a kind of made-up data.
type style int

const (
	modest style = iota // small and positive, as subscripts and densities must be
	signed
	wide
	styles
)

func (l leaf) makeUp(data []byte, s style, random *rand.Rand) {
	var bits uint64
	switch {
	case l.kind == reflect.Bool:
		bits = random.Uint64() & 1
	case l.isFloat():
		x := random.Float64()
		if s != modest {
			x = 4*x - 2
		}
		if s == wide {
			x = math.Ldexp(x, random.IntN(20)-8)
		}
		if bits = math.Float64bits(x); l.size == 4 {
			bits = uint64(math.Float32bits(float32(x)))
		}
	case s == wide:
		bits = uint64(random.Int64()<<1) >> (8 * random.IntN(8))
	default:
		bits = random.Uint64N(smallLength)
	}
	l.setBits(data, bits)
}
