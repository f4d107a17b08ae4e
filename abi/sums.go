package abi

import (
	"math"
	"math/bits"
	"reflect"
	"slices"
	"unsafe"
)

// Sums holds the long form of one CPU thread's float sums for an array of bins.
//
// A device keeps each bin's words together. Here each word has a plane of its
// own, since most programs use one or two of a float64's 46 and the memory of
// the others is then never touched. SumsHead words before the first plane
// describe the rest.
type Sums struct {
	kind   reflect.Kind
	head   *head
	planes []int64
}

// head has a twin, tk_sums, in the vector C.
type head struct {
	waiting [32]term // for their cache lines
	_       [6]int64
	used    uint64 // a bit for each plane in which some term has started
	step    int    // words from one plane to the next
}

// A term is digits that have yet to be added to a word of the planes, and to the next.
type term struct {
	at        int
	low, high int64
	flags     int // words from the planes to one that is to get hasLong, or 0
}

// SumsHead is the number of words before the first plane.
const SumsHead = int(unsafe.Sizeof(head{}) / 8)

// PlaneWords returns the words that a bin has in each plane. A float64 term has two
// digits, and the second stays beside the first so that both are in one cache line.
func PlaneWords(kind reflect.Kind) int {
	if kind == reflect.Float64 {
		return 2
	}
	return 1
}

// SumsWords returns how many words hold the Sums of so many bins. A plane has an
// odd number of cache lines, so that planes fall in different sets.
func SumsWords(kind reflect.Kind, bins int) int {
	return SumsHead + BinWords(kind)*((bins*PlaneWords(kind)+7)&^7|8)
}

// SumsIn returns the Sums that words hold. Words that are all zero hold empty ones.
func SumsIn(kind reflect.Kind, words []int64) Sums {
	s := Sums{kind, (*head)(unsafe.Pointer(&words[0])), words[SumsHead:]}
	s.head.step = len(s.planes) / BinWords(kind)
	return s
}

// Data returns the address of the first bin.
func (s Sums) Data() unsafe.Pointer { return unsafe.Pointer(&s.planes[0]) }

// AddFloat32 adds v exactly to a bin of the Sums whose Data is first.
// An integer needs no function: it is converted to int64 and added.
func AddFloat32(first unsafe.Pointer, bin *int64, v float32) {
	format32.addToPlanes(first, bin, uint64(math.Float32bits(v)))
}

// AddFloat64 adds v exactly to a bin of the Sums whose Data is first.
func AddFloat64(first unsafe.Pointer, bin *int64, v float64) {
	format64.addToPlanes(first, bin, math.Float64bits(v))
}

func (f *format) addToPlanes(first unsafe.Pointer, bin *int64, v uint64) {
	h := (*head)(unsafe.Add(first, -8*SumsHead))
	h.used |= 1 << (f.add(unsafe.Slice(bin, (f.words-1)*h.step+1), h.step, v) & 63)
}

// Flush adds the terms that C loops have left waiting. It must come before Drain
// and SettleSums, which several threads may then call for different bins.
func (s Sums) Flush() {
	f := formatOf(s.kind)
	for i := 0; f != nil && i < len(s.head.waiting); i++ {
		if t := &s.head.waiting[i]; t.low|t.high != 0 {
			f.addDigit(s.planes, t.at, s.head.step, t.low)
			f.addDigit(s.planes, t.at+1, s.head.step, t.high)
			if t.flags != 0 {
				*(*uint64)(unsafe.Add(s.Data(), 8*t.flags)) |= hasLong
			}
			*t = term{}
		}
	}
}

// inUse returns a bit for each plane that may not be zero.
func (s Sums) inUse() uint64 {
	if formatOf(s.kind) == nil {
		return 1
	}
	// No program makes enough terms to carry over three planes, or to where a
	// float64's second digit would be beyond its last.
	digits := s.head.used >> firstDigit << firstDigit
	return (s.head.used | digits<<1 | digits<<2 | 1<<countCancel) & (1<<(BinWords(s.kind)+1-PlaneWords(s.kind)) - 1)
}

// Touched estimates the bytes of memory that the sums have written.
func (s Sums) Touched() int { return 8 * s.head.step * (1 + bits.OnesCount64(s.head.used)) }

// A strip is the part of one plane that some neighbouring bins have.
type strip struct {
	word   int
	values []int64
}

// appendStrips appends those of n bins from first that are not all zero.
func (s Sums) appendStrips(strips []strip, first, n int) []strip {
	for planes, each := s.inUse(), PlaneWords(s.kind); planes != 0; planes &= planes - 1 {
		word := bits.TrailingZeros64(planes)
		values := s.planes[word*s.head.step+first*each:][:n*each]
		if slices.ContainsFunc(values, func(d int64) bool { return d != 0 }) {
			strips = append(strips, strip{word, values})
		}
	}
	return strips
}

// Drain moves the sums of the bins from first into accumulators that keep each
// bin's words together, and adds them to what those hold.
func (s Sums) Drain(into []int64, first int) {
	f, words, each := formatOf(s.kind), BinWords(s.kind), PlaneWords(s.kind)
	for _, strip := range s.appendStrips(make([]strip, 0, 8), first, len(into)/words) {
		for i, d := range strip.values {
			f.merge(into[i/each*words:][:words], strip.word+i%each, d)
		}
		clear(strip.values)
	}
}

// SettleSums is [SettleBins] for the total of some Sums, in n bins from first. It
// leaves those empty.
func SettleSums(all []Sums, first, n int, elems unsafe.Pointer) {
	strips, kind := make([]strip, 0, 16), all[0].kind
	for _, s := range all {
		strips = s.appendStrips(strips, first, n)
	}
	switch kind {
	case reflect.Float32:
		settleStrips(&format32, unsafe.Slice((*uint32)(elems), n), strips)
	case reflect.Float64:
		settleStrips(&format64, unsafe.Slice((*uint64)(elems), n), strips)
	}
	for _, strip := range strips {
		if formatOf(kind) == nil {
			SettleBins(kind, elems, strip.values)
		}
		clear(strip.values)
	}
}

// digitsOf returns the range of the words of the digits in some strips.
func (f *format) digitsOf(strips []strip) (lo, hi int) {
	lo = f.words
	for _, strip := range strips {
		if strip.word >= firstDigit {
			lo, hi = min(lo, strip.word), max(hi, strip.word+1+f.index())
		}
	}
	return lo, hi
}

func settleStrips[T uint32 | uint64](f *format, out []T, strips []strip) {
	var scratch [words64]int64
	each := int(unsafe.Sizeof(out[0])) / 4
	bin := scratch[:f.words]
	lo, hi := f.digitsOf(strips)
	for i := range out {
		var touched int64
		for _, strip := range strips {
			d := strip.values[i*each]
			f.merge(bin, strip.word, d)
			if touched |= d; each == 2 {
				d = strip.values[i*each+1]
				f.merge(bin, strip.word+1, d)
				touched |= d
			}
		}
		if touched != 0 {
			out[i] = T(f.settle(bin, lo, hi, uint64(out[i])))
		}
	}
}
