package npy

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/bits"
	"reflect"
	"slices"
	"strings"
)

// dtype is a type of element, as NumPy names it.
type dtype struct {
	kind      byte // b, i, u, f or c
	size      int
	bigEndian bool
}

var dtypes = map[reflect.Kind]dtype{
	reflect.Bool: {kind: 'b', size: 1}, reflect.Int: {kind: 'i', size: 8}, reflect.Uint: {kind: 'u', size: 8},
	reflect.Int8: {kind: 'i', size: 1}, reflect.Int16: {kind: 'i', size: 2}, reflect.Int32: {kind: 'i', size: 4}, reflect.Int64: {kind: 'i', size: 8},
	reflect.Uint8: {kind: 'u', size: 1}, reflect.Uint16: {kind: 'u', size: 2}, reflect.Uint32: {kind: 'u', size: 4}, reflect.Uint64: {kind: 'u', size: 8},
	reflect.Float32: {kind: 'f', size: 4}, reflect.Float64: {kind: 'f', size: 8},
	reflect.Complex64: {kind: 'c', size: 8}, reflect.Complex128: {kind: 'c', size: 16},
}

var float16 = dtype{kind: 'f', size: 2}

// code returns the type's name, less the byte order.
func (d dtype) code() string { return fmt.Sprintf("%c%d", d.kind, d.size) }

// goName returns the smallest Go type that holds all of its values.
func (d dtype) goName() string {
	if d.kind == 'b' {
		return "bool"
	}
	if d.code() == float16.code() {
		return "float32"
	}
	return fmt.Sprint(map[byte]string{'i': "int", 'u': "uint", 'f': "float", 'c': "complex"}[d.kind], 8*d.size)
}

// parseDtype reads a header's descr.
func parseDtype(descr string) (dtype, error) {
	text := strings.Trim(descr, "'")
	code, found := strings.TrimLeft(text, "<>|="), float16
	for _, d := range dtypes {
		if d.code() == code {
			found = d
		}
	}
	if found.code() != code {
		return dtype{}, fmt.Errorf("%w: the file holds %.100s, and Load reads only bool and the usual types of number; convert it in NumPy with astype", ErrType, descr)
	}
	found.bigEndian = text[0] == '>'
	return found, nil
}

// convert gives a stream of elements the type and the bytes that Go expects.
func convert(r io.Reader, from dtype, to reflect.Type) io.Reader {
	switch word := from.size; {
	case from.kind == 'b':
		r = &rewriter{r, 1, func(b []byte) { b[0] = min(b[0], 1) }}
	case from.bigEndian:
		if from.kind == 'c' {
			word /= 2
		}
		r = &rewriter{r, word, slices.Reverse[[]byte]}
	}
	if want := dtypes[to.Kind()]; want.code() != from.code() {
		return &converter{source: r, from: from, to: want}
	}
	return r
}

// rewriter changes each word of a stream. It must be read in whole words.
type rewriter struct {
	source io.Reader
	word   int
	change func([]byte)
}

func (r *rewriter) Read(p []byte) (int, error) {
	n, err := io.ReadFull(r.source, p)
	for word := range slices.Chunk(p[:n], r.word) {
		r.change(word)
	}
	return n, err
}

// converter changes the type of little-endian elements, and fails at one whose value it would
// change. It must be read in whole elements.
type converter struct {
	source   io.Reader
	from, to dtype
	buffer   []byte
	done     int
}

func (c *converter) Read(p []byte) (int, error) {
	const most = 1 << 12
	n := min(len(p)/c.to.size, most)
	c.buffer = slices.Grow(c.buffer[:0], n*c.from.size)[:n*c.from.size]
	if _, err := io.ReadFull(c.source, c.buffer); err != nil {
		return 0, err
	}
	for i := range n {
		v := c.from.decode(c.buffer[i*c.from.size:][:c.from.size])
		if !c.to.encode(p[i*c.to.size:][:c.to.size], v) {
			return 0, fmt.Errorf("%w: element %d is %v, which %s cannot hold exactly; use Load[%s], or round it in NumPy with astype",
				ErrType, c.done+i, v, c.to.goName(), c.from.goName())
		}
	}
	c.done += n
	return n * c.to.size, nil
}

// number is an element of any type, in each of two forms that holds it exactly.
type number struct {
	isFloat, isInteger bool
	re, im             float64
	negative           bool
	magnitude          uint64
}

func (v number) String() string {
	switch {
	case v.im != 0:
		return fmt.Sprint(complex(v.re, v.im))
	case v.isFloat:
		return fmt.Sprint(v.re)
	case v.negative:
		return fmt.Sprint("-", v.magnitude)
	}
	return fmt.Sprint(v.magnitude)
}

func (d dtype) decode(b []byte) number {
	switch d.kind {
	case 'f':
		return fromFloat(decodeFloat(b), 0)
	case 'c':
		return fromFloat(decodeFloat(b[:d.size/2]), decodeFloat(b[d.size/2:]))
	}
	const significand = 53
	v, unused := number{isInteger: true, magnitude: decodeWord(b)}, 64-8*d.size
	v.re = float64(v.magnitude)
	if signed := int64(v.magnitude<<unused) >> unused; d.kind == 'i' && signed < 0 {
		v.negative, v.magnitude, v.re = true, uint64(-signed), float64(signed)
	}
	v.isFloat = bits.Len64(v.magnitude)-bits.TrailingZeros64(v.magnitude) <= significand
	return v
}

func fromFloat(re, im float64) number {
	v := number{isFloat: true, re: re, im: im, negative: re < 0}
	if size := math.Abs(re); im == 0 && size < 1<<64 && size == math.Trunc(size) {
		v.isInteger, v.magnitude = true, uint64(size)
	}
	return v
}

func decodeWord(b []byte) uint64 {
	var word [8]byte
	copy(word[:], b)
	return binary.LittleEndian.Uint64(word[:])
}

func decodeFloat(b []byte) float64 {
	word := decodeWord(b)
	switch len(b) {
	case 8:
		return math.Float64frombits(word)
	case 4:
		return float64(math.Float32frombits(uint32(word)))
	}
	// A float16's sign, exponent and fraction are moved to their places in a float64.
	moved := word>>15<<63 | word&0x7fff<<42
	if special := word&0x7c00 == 0x7c00; special {
		return math.Float64frombits(moved | 0x7ff<<52)
	}
	return math.Float64frombits(moved) * 0x1p1008 // the difference of the exponents' biases
}

// encode reports whether the element holds the number exactly.
func (d dtype) encode(b []byte, v number) bool {
	switch d.kind {
	case 'f':
		return v.isFloat && v.im == 0 && encodeFloat(b, v.re)
	case 'c':
		return v.isFloat && encodeFloat(b[:d.size/2], v.re) && encodeFloat(b[d.size/2:], v.im)
	}
	word, most := v.magnitude, uint64(math.MaxUint64)>>(64-8*d.size)
	switch {
	case d.kind == 'i' && v.negative:
		word, most = -word, most/2+1
	case d.kind == 'i':
		most /= 2
	case v.negative:
		return false
	case d.kind == 'b':
		most = 1
	}
	encodeWord(b, word)
	return v.isInteger && v.magnitude <= most
}

func encodeWord(b []byte, value uint64) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], value)
	copy(b, word[:])
}

func encodeFloat(b []byte, x float64) bool {
	if len(b) == 8 {
		encodeWord(b, math.Float64bits(x))
		return true
	}
	encodeWord(b, uint64(math.Float32bits(float32(x))))
	return float64(float32(x)) == x || math.IsNaN(x)
}
