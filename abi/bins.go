package abi

import (
	"math/bits"
	"reflect"
	"unsafe"
)

// BinOp says how a bin takes in a term.
type BinOp uint8

// The ways to accumulate. All but a float sum need one word for a bin, which starts at zero.
// For BinMin and BinMax that holds the greatest key of any term: see [Field.key].
const (
	BinAdd BinOp = iota
	BinMin
	BinMax
	BinOr
)

// Field is some neighbouring numbers of one type, in each element of a Bins array, that
// accumulate in one way.
type Field struct {
	Offset, Count int // the first one's bytes into the element, and how many there are
	Kind          reflect.Kind
	Op            BinOp
}

// Size returns the bytes of each number.
func (f *Field) Size() int {
	switch f.Kind {
	case reflect.Int8, reflect.Uint8:
		return 1
	case reflect.Int16, reflect.Uint16:
		return 2
	case reflect.Int32, reflect.Uint32, reflect.Float32:
		return 4
	}
	return 8
}

// IsSigned reports whether the numbers are signed integers.
func (f *Field) IsSigned() bool { return reflect.Int <= f.Kind && f.Kind <= reflect.Int64 }

// IsFloatSum reports whether the field needs an exact sum, and not just a word.
func (f *Field) IsFloatSum() bool { return f.sumFormat() != nil }

func (f *Field) sumFormat() *format {
	if f.Op != BinAdd {
		return nil
	}
	return formatOf(f.Kind)
}

// masks returns the sign bit of a number, and all its bits.
func (f *Field) masks() (sign, all uint64) {
	sign = 1 << (8*f.Size() - 1)
	return sign, 2*sign - 1
}

// key returns an unsigned number, as wide as the one with the given bits, that is greater the
// more that one wins a BinMin or BinMax. A NaN wins both.
func (f *Field) key(v uint64) uint64 {
	sign, all := f.masks()
	switch float := formatOf(f.Kind); {
	case float != nil && v&^sign > sign-1<<float.fraction:
		return all
	case float != nil && v&sign != 0:
		v ^= all
	case float != nil || f.IsSigned():
		v ^= sign
	}
	if f.Op == BinMin {
		v ^= all
	}
	return v
}

// fromKey undoes key.
func (f *Field) fromKey(key uint64) uint64 {
	sign, all := f.masks()
	if f.Op == BinMin {
		key ^= all
	}
	switch float := formatOf(f.Kind) != nil; {
	case float && key&sign == 0:
		key ^= all
	case float || f.IsSigned():
		key ^= sign
	}
	return key
}

// join returns the word for the terms of two words.
func (op BinOp) join(a, b uint64) uint64 {
	switch op {
	case BinAdd:
		return a + b
	case BinOr:
		return a | b
	}
	return max(a, b)
}

func (f *Field) load(number unsafe.Pointer) uint64 {
	switch f.Size() {
	case 1:
		return uint64(*(*uint8)(number))
	case 2:
		return uint64(*(*uint16)(number))
	case 4:
		return uint64(*(*uint32)(number))
	}
	return *(*uint64)(number)
}

func (f *Field) store(number unsafe.Pointer, v uint64) {
	switch f.Size() {
	case 1:
		*(*uint8)(number) = uint8(v)
	case 2:
		*(*uint16)(number) = uint16(v)
	case 4:
		*(*uint32)(number) = uint32(v)
	default:
		*(*uint64)(number) = v
	}
}

// settleWord has a number take in the terms of a word.
func (f *Field) settleWord(number unsafe.Pointer, word uint64) {
	switch old := f.load(number); {
	case f.Op == BinAdd, f.Op == BinOr:
		f.store(number, f.Op.join(old, word))
	case word > f.key(old):
		f.store(number, f.fromKey(word))
	}
}

// BinFormat says where the elements of a Bins array have their bins. An element is cut into equal
// parts, with a bin for each. A number that accumulates has the bin of the part at which it starts.
type BinFormat struct {
	Fields   []Field
	ElemSize int
	Grain    int // bytes of a part
	Bins     int // in an element

	// The words of one bin: on a device, and in a thread's [ThreadBins].
	DeviceWords, ThreadWords int

	// longOnly marks generated code from before there were Fields. It adds floats straight
	// to a [Sums], and lists no terms.
	longOnly bool
}

// BinFormat returns that of a Bins array.
func (a *Array) BinFormat() BinFormat {
	b := BinFormat{Fields: a.Fields, ElemSize: a.ElemSize, Grain: 8, DeviceWords: 1, ThreadWords: 1}
	if b.Fields == nil {
		b.Fields, b.longOnly = []Field{{Count: 1, Kind: a.Elem}}, true
	}
	for i := range b.Fields {
		f := &b.Fields[i]
		if b.Grain = min(b.Grain, f.Size()); f.IsFloatSum() {
			b.DeviceWords, b.ThreadWords = max(b.DeviceWords, BinWords(f.Kind)), 2
		}
	}
	b.Bins = b.ElemSize >> bits.TrailingZeros(uint(b.Grain))
	return b
}

// ElemWords returns how many words an element has on a device.
func (b *BinFormat) ElemWords() int { return b.Bins * b.DeviceWords }

// Sums reports whether some field is a sum of floats of one type.
func (b *BinFormat) Sums(kind reflect.Kind) bool {
	for _, f := range b.Fields {
		if f.Kind == kind && f.Op == BinAdd {
			return true
		}
	}
	return false
}

// fieldAt returns the field of a bin that has terms.
func (b *BinFormat) fieldAt(bin int) *Field {
	i := len(b.Fields) - 1
	for i > 0 && b.Fields[i].Offset > bin%b.Bins*b.Grain {
		i--
	}
	return &b.Fields[i]
}

// A series is n evenly spaced bins of one field.
type series struct {
	*Field
	first, step, n int
}

// eachSeries covers the bins in use of some elements, and counts bins from the first element's.
func (b *BinFormat) eachSeries(elems int, do func(series)) {
	for i := range b.Fields {
		f := &b.Fields[i]
		if f.Count*f.Size() == b.ElemSize {
			do(series{f, 0, 1, elems * b.Bins})
			continue
		}
		for number := range f.Count {
			do(series{f, (f.Offset + number*f.Size()) / b.Grain, b.Bins, elems})
		}
	}
}

// Merge has the bins of some elements in dst take in those in src. Both are in a device's form.
func (b *BinFormat) Merge(dst, src []int64) {
	b.eachSeries(len(src)/b.ElemWords(), func(s series) {
		float := s.sumFormat()
		for i := range s.n {
			at := (s.first + i*s.step) * b.DeviceWords
			if float != nil {
				MergeBins(s.Kind, dst[at:], src[at:][:float.words])
			} else {
				dst[at] = int64(s.Op.join(uint64(dst[at]), uint64(src[at])))
			}
		}
	})
}

// Settle is [SettleBins] for elements of any format.
func (b *BinFormat) Settle(elems unsafe.Pointer, acc []int64) {
	b.eachSeries(len(acc)/b.ElemWords(), func(s series) {
		float := s.sumFormat()
		for i := range s.n {
			bin := s.first + i*s.step
			if number, words := unsafe.Add(elems, bin*b.Grain), acc[bin*b.DeviceWords:]; float != nil {
				SettleBins(s.Kind, number, words[:float.words])
			} else if words[0] != 0 {
				s.settleWord(number, uint64(words[0]))
			}
		}
	})
}
