package abi

import (
	"cmp"
	"math"
	"math/bits"
	"unsafe"
)

// A window is the 101 bits, below a power of two, that a thread's float sums keep in fixed point.
// A bin has a pair of words, high and low, and holds (high<<digitBits + low) units. Adding the
// constant high to a term leaves its upper digit in the mantissa, and low does the same for the rest.
//
// Each term borrows one from its upper digit, so a bin's low word only rises. That word alone
// then shows whether the bin has terms, and when either word may soon overflow.
type window struct {
	limit, high, low float64 // limit is 2^top, or 0 while the window is shut

	top                   int // as a float64's exponent field; 0 until the first term chooses it
	leastTop, greatestTop int

	// Terms that missed it, and the exponent field of the largest.
	above, below, largest int
}

const (
	digitBits  = 51
	windowBits = 2*digitBits - 1 // from the unit up to the limit

	// Flags in a bin's low word.
	nearlyFull = 1 << 62
	hasLong    = 1 << 63 // some of its terms are in the Sums

	// A window reaches so many bits above the first term, or above the largest that has missed it.
	firstMargin, margin = 12, 8
	// A window moves if more than one point in missShare has missed it.
	missShare = 256
	// Once more than one bin in denseShare needs the long form, that is read a plane at a time.
	denseShare = 4

	exponentBias = 1023
	minusZero    = 1 << 63
)

// topsFor returns the range of windows whose units and totals the long form can hold.
func topsFor(float32s bool) (least, greatest int) {
	if float32s {
		const smallest = -149
		return exponentBias + smallest + windowBits, exponentBias + 100
	}
	return exponentBias - 900, exponentBias + 900
}

func powerOfTwo(field int) float64 { return math.Float64frombits(uint64(field) << 52) }

func exponentField(v float64) int { return int(math.Float64bits(v) >> 52 & 0x7ff) }

func (w *window) open(first float64) {
	if w.top == 0 && first != 0 {
		w.top = min(max(exponentField(first)+firstMargin, w.leastTop), w.greatestTop)
	}
	if w.top != 0 {
		w.limit, w.high, w.low = powerOfTwo(w.top), 1.5*powerOfTwo(w.top+2), 1.5*powerOfTwo(w.top+2-digitBits)
	}
}

// add adds v to a bin if it has no bits outside the window, and reports whether it did.
func (w *window) add(pair *[2]uint64, v float64) bool {
	high := v + w.high
	rest := v - (high - w.high)
	low := rest + w.low
	if !(math.Abs(v) < w.limit) || low-w.low != rest {
		return false
	}
	if math.Float64bits(v) != minusZero { // which changes no sum
		pair[0] += math.Float64bits(high) - math.Float64bits(w.high) - 1
		pair[1] += math.Float64bits(low) - math.Float64bits(w.low) + 1<<digitBits
	}
	return true
}

// AddTerm32 adds v exactly to a bin of the ThreadBins whose Data is first.
func AddTerm32(first unsafe.Pointer, bin *uint64, v float32) {
	format32.addTerm(first, bin, float64(v))
}

// AddTerm64 adds v exactly to a bin of the ThreadBins whose Data is first.
func AddTerm64(first unsafe.Pointer, bin *uint64, v float64) { format64.addTerm(first, bin, v) }

func (f *format) addTerm(first unsafe.Pointer, bin *uint64, v float64) {
	h, pair := headOf(first), (*[2]uint64)(unsafe.Pointer(bin))
	if !h.add(pair, v) {
		f.addUnusual(first, pair, v)
	}
	if pair[1]&nearlyFull != 0 {
		sums, long := f.longBin(first, pair)
		head := (*head)(unsafe.Add(sums, -8*SumsHead))
		lo, hi := f.addPair(unsafe.Slice(long, (f.words-1)*head.step+1), head.step, h.top, pair)
		head.used |= 1<<hi - 1<<lo
		*pair = [2]uint64{0, hasLong}
	}
}

func (f *format) addUnusual(first unsafe.Pointer, pair *[2]uint64, v float64) {
	h := headOf(first)
	if List(first, &pair[0], math.Float64bits(v)) {
		return
	}
	if h.limit == 0 {
		if h.open(v); h.add(pair, v) {
			return
		}
	}
	switch {
	case math.Float64bits(v) == minusZero:
		return
	case v == 0: // which is the same in any window
		pair[0], pair[1] = pair[0]-1, pair[1]+1<<digitBits
		return
	case math.Abs(v) < h.limit:
		h.below++
	case math.Abs(v) <= math.MaxFloat64:
		h.above, h.largest = h.above+1, max(h.largest, exponentField(v))
	}
	sums, long := f.longBin(first, pair)
	f.addToPlanes(sums, long, f.bitsOf(v))
	pair[1] |= hasLong
}

// longBin returns the Data of the Sums that a bin has its long form in, and its place there.
func (f *format) longBin(first unsafe.Pointer, pair *[2]uint64) (sums unsafe.Pointer, bin *int64) {
	sums = unsafe.Add(first, 8*headOf(first).long[f.index()])
	return sums, (*int64)(unsafe.Add(sums, wordsBetween(first, &pair[0])/2*8*(1+f.index())))
}

// index is 0 for float32 and 1 for float64.
func (f *format) index() int { return int(f.fraction / 32) }

// bitsOf returns the bits of a float that has been widened.
func (f *format) bitsOf(v float64) uint64 {
	if f == &format32 {
		return uint64(math.Float32bits(float32(v)))
	}
	return math.Float64bits(v)
}

// addPair adds a window's bin to a long one whose words are step apart.
// It returns the range of the words of the digits.
func (f *format) addPair(bin []int64, step, top int, pair *[2]uint64) (lo, hi int) {
	if top == 0 { // it has had only zeros
		return firstDigit, firstDigit
	}
	smallest := 2 - 1<<(f.exponent-1) - int(f.fraction)
	unit := uint(top - exponentBias - windowBits - smallest)
	add := func(d int64, at uint) (word int) {
		word, shift := firstDigit+int(at/f.width), at%f.width
		f.addDigit(bin, word*step, step, d<<shift&(1<<f.width-1))
		f.addDigit(bin, (word+1)*step, step, d>>(f.width-shift))
		return word
	}
	return add(int64(pair[1]&^hasLong), unit), add(int64(pair[0]), unit+digitBits) + 2
}

// drainSum moves one of the thread's float sums to a long bin whose words are together.
// It returns the range of the words of the digits.
func (t *ThreadBins) drainSum(f *format, bin int, into []int64) (lo, hi int) {
	pair := (*[2]uint64)(t.words[2*bin:])
	if lo, hi = f.words, 0; pair[1] == 0 {
		return lo, hi
	}
	into[countCancel] |= 1 // it has a term other than -0
	if pair[1] != hasLong {
		lo, hi = f.addPair(into, 1, t.head.top, pair)
	}
	if s, each := t.long[f.index()], 1+f.index(); pair[1]&hasLong != 0 {
		for planes := s.inUse(); planes != 0; planes &= planes - 1 {
			word := bits.TrailingZeros64(planes)
			for i := range each {
				if d := &s.planes[word*s.head.step+bin*each+i]; *d != 0 {
					f.merge(into, word+i, *d)
					if *d = 0; word >= firstDigit {
						lo, hi = min(lo, word), max(hi, word+each)
					}
				}
			}
		}
	}
	*pair = [2]uint64{}
	return lo, hi
}

// settlePairs settles up to settleBlock float sums.
func settlePairs(all []*ThreadBins, s series, numbers unsafe.Pointer) {
	var block [settleBlock][2]uint64
	var used uint64
	totals, top, stride := block[:s.n], 0, s.step*all[0].format.Grain
	for _, t := range all {
		var flags uint64
		if top == 0 {
			top = t.head.top
		} else if t.head.top != 0 && t.head.top != top {
			flags = hasLong
		}
		used |= joinPairs(totals, t.words[2*s.first:], s.step, flags)
	}
	if used == 0 {
		return
	}
	unit := powerOfTwo(max(top-windowBits, 1))
	var left int
	if s.Size() == 4 {
		left = roundPairs32(totals, unit, numbers, stride)
	} else {
		left = roundPairs64(totals, unit, numbers, stride)
	}
	if left > s.n/denseShare && s.step == 1 {
		settleMostlyLong(all, s, totals, numbers)
	} else if left > 0 {
		settleLong(all, s, totals, numbers)
	}
	for _, t := range all {
		t.clear(s)
	}
}

// joinPairs adds a thread's bins to some totals. A total keeps the flags of its parts, and
// gets further ones from each bin that has terms. It returns 0 if none has.
func joinPairs(totals [][2]uint64, words []uint64, step int, flags uint64) (used uint64) {
	_ = words[2*(len(totals)-1)*step+1]
	first := unsafe.Pointer(&words[0])
	for i := range totals {
		pair, total := (*[2]uint64)(unsafe.Add(first, 16*i*step)), &totals[i]
		low, before := pair[1], total[1]
		kept := (before | low) & (hasLong | nearlyFull)
		if flags != 0 && low != 0 {
			kept |= flags
		}
		total[0], total[1], used = total[0]+pair[0], before+low|kept, used|low
	}
	return used
}

// settleLong settles the bins that still have a total, by way of the long form.
func settleLong(all []*ThreadBins, s series, totals [][2]uint64, numbers unsafe.Pointer) {
	var scratch [words64]int64
	f := s.sumFormat()
	for i := range totals {
		if totals[i][1] == 0 {
			continue
		}
		lo, hi := f.words, 0
		for _, t := range all {
			from, to := t.drainSum(f, s.first+i*s.step, scratch[:f.words])
			lo, hi = min(lo, from), max(hi, to)
		}
		number := unsafe.Add(numbers, i*s.step*all[0].format.Grain)
		s.store(number, f.settle(scratch[:f.words], lo, hi, s.load(number)))
	}
}

// settleMostlyLong is settleLong for neighbouring bins. It does not ask which words of each are
// in use, since the processor could not guess the answers.
func settleMostlyLong(all []*ThreadBins, s series, totals [][2]uint64, numbers unsafe.Pointer) {
	var scratch [words64]int64
	f, strips := s.sumFormat(), make([]strip, 0, 16)
	for _, t := range all {
		strips = t.long[f.index()].appendStrips(strips, s.first, s.n)
	}
	bin, each := scratch[:f.words], 1+f.index()
	least, greatest := f.digitsOf(strips)
	for i := range totals {
		if totals[i][1] == 0 {
			continue
		}
		lo, hi := least, greatest
		for _, t := range all {
			if pair := (*[2]uint64)(t.words[2*(s.first+i):]); pair[1]&^hasLong != 0 && t.head.top != 0 {
				from, to := f.addPair(bin, 1, t.head.top, pair)
				lo, hi = min(lo, from), max(hi, to)
			}
		}
		for _, strip := range strips {
			if f.merge(bin, strip.word, strip.values[i*each]); each == 2 {
				f.merge(bin, strip.word+1, strip.values[i*each+1])
			}
		}
		bin[countCancel] |= 1
		number := unsafe.Add(numbers, i*s.Size())
		s.store(number, f.settle(bin, lo, hi, s.load(number)))
	}
	for _, strip := range strips {
		clear(strip.values)
	}
}

// roundPairs64 adds totals to their numbers and clears them. It returns how many it has left,
// which only the long form can settle.
//
// A total is the sum of two floats. The errors of adding those to the number are rounded to odd,
// which keeps what the last rounding needs to know (Boldo and Melquiond, 2008).
func roundPairs64(totals [][2]uint64, unit float64, numbers unsafe.Pointer, stride int) (left int) {
	for i := range totals {
		total, number := &totals[i], (*float64)(unsafe.Add(numbers, i*stride))
		if total[1] == 0 {
			continue
		}
		high, low, ok := mantissas(total)
		own, ownError := sumOfSorted(float64(high)*(unit*0x1p53), float64(low)*unit)
		sum, sumError := twoSum(*number, own)
		errors := ownError + sumError
		if math.Float64bits(errors)<<16 == 0 { // only so few bits can make a tie
			errors = toOdd(twoSum(ownError, sumError))
		}
		if sum += errors; ok && math.Abs(sum) <= math.MaxFloat64 {
			*number, total[1] = sum, 0
		} else {
			left++
		}
	}
	return left
}

// roundPairs32 is roundPairs64 with one more rounding to odd.
func roundPairs32(totals [][2]uint64, unit float64, numbers unsafe.Pointer, stride int) (left int) {
	for i := range totals {
		total, number := &totals[i], (*float32)(unsafe.Add(numbers, i*stride))
		if total[1] == 0 {
			continue
		}
		high, low, ok := mantissas(total)
		own, ownError := sumOfSorted(float64(high)*(unit*0x1p53), float64(low)*unit)
		sum, sumError := twoSum(float64(*number), own)
		if sum = toOdd(twoSum(sum, toOdd(twoSum(ownError, sumError)))); ok && math.Abs(sum) <= math.MaxFloat32 {
			*number, total[1] = float32(sum), 0
		} else {
			left++
		}
	}
	return left
}

// mantissas returns a total as high<<53 + low, and whether that is all of it and a float64 holds each.
func mantissas(total *[2]uint64) (high, low int64, ok bool) {
	upper := int64(total[0] + total[1]>>digitBits)
	high, low = upper>>2, upper&3<<digitBits|int64(total[1]&(1<<digitBits-1))
	return high, low, total[1]/nearlyFull|uint64(high+1<<53)>>54 == 0
}

// twoSum returns a+b, and what its rounding has lost.
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	part := sum - a
	return sum, (a - (sum - part)) + (b - part)
}

// sumOfSorted is twoSum for an a that is 0 or the larger.
func sumOfSorted(a, b float64) (sum, lost float64) {
	sum = a + b
	return sum, b - (sum - a)
}

// toOdd returns sum+lost if that is a float, and otherwise its neighbour whose last bit is set.
func toOdd(sum, lost float64) float64 {
	v, rest := math.Float64bits(sum), math.Float64bits(lost)
	inexact := (rest<<1 | -(rest << 1)) >> 63
	return math.Float64frombits((v - (v^rest)>>63&inexact) | inexact)
}

// MoveWindows gives some threads one window, which suits the terms of a call with so many points
// better if too many have missed. They must be empty. fall is the bits by which the last call
// lowered the window, and so is the result.
func MoveWindows(all []*ThreadBins, points, fall int) int {
	top, above, below, largest := 0, 0, 0, 0
	for _, t := range all {
		h := t.head
		top, above, below, largest = max(top, h.top), above+h.above, below+h.below, max(largest, h.largest)
	}
	switch few := points / missShare; {
	case top == 0:
		return 0
	case above > few+below:
		top, fall = max(top, largest+margin), 0
	case below > few+2*above:
		fall = min(max(2*fall, margin/2), exponentBias)
		top -= fall
	default:
		fall = 0
	}
	for _, t := range all {
		t.SetTop(max(top, 1))
	}
	return fall
}

// Top returns where the window is, or 0 if no term has chosen that.
func (t *ThreadBins) Top() int { return t.head.top }

// SetTop moves the window of empty bins to where Top found another. It ignores 0.
func (t *ThreadBins) SetTop(top int) {
	if w := &t.head.window; top != 0 {
		*w = window{top: min(max(top, w.leastTop), w.greatestTop), leastTop: w.leastTop, greatestTop: w.greatestTop}
	}
}

// CommonUnit returns the value of the last bit of some threads' window. It returns 0 unless they
// have one window, and all that accumulates is sums of floats of one type.
func CommonUnit(all []*ThreadBins) float64 {
	b, top := all[0].format, 0
	for i := range b.Fields {
		if f := &b.Fields[i]; b.longOnly || !f.IsFloatSum() || f.Size() != b.Grain {
			return 0
		}
	}
	for _, t := range all {
		if top = cmp.Or(top, t.head.top); t.head.top != 0 && t.head.top != top {
			return 0
		}
	}
	return powerOfTwo(max(top-windowBits, 0))
}
