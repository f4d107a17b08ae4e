package abi

import (
	"math"
	"reflect"
	"unsafe"
)

// ThreadBins holds what one CPU thread has accumulated for an array. A term goes to one of three places.
//
//   - While there is a list with room, it is listed, so that few terms cost little however many bins there are.
//   - Otherwise it goes to its bin's words: one, or for a float sum a pair that holds the bits within a [window].
//   - A float with bits outside the window goes to a [Sums], which can hold any.
//
// A [View] addresses the bins' words. Before them lie a binsHead and the list, and after them any ring and the Sums.
type ThreadBins struct {
	format *BinFormat
	head   *binsHead
	list   []Term // filled from its end
	words  []uint64
	ring   *ring
	long   [2]Sums // for float32s and float64s, if there are any
}

// binsHead has a twin, tk_bins, in the vector C.
type binsHead struct {
	// The additions to pairs that vector loops have yet to make: to one bin for each lane, and to two.
	queued1 [4]queue[[1][2]uint64]
	queued2 [4]queue[[2][2]uint64]

	window
	room, listed int    // room is 0 once the list has overflowed
	paired       int    // 1 if a bin has two words
	long         [2]int // words from the first bin to the first of each Sums
	ring         int    // bytes from the first bin to a ring, or 0 if there is none
	turn         int    // counts the uses of the ring
	crowded      int    // 1 if many terms are expected for each bin; there is then no list
	_            [7]int // starts the bins on a cache line
}

// A queue is the additions of one vector.
type queue[Pairs any] struct {
	at    [queueLanes]int // bytes from the first bin
	pairs [queueLanes]Pairs
}

// A ring takes the place of the head's queues where bins are too many for the cache. Its
// queues are used in turn, so that additions wait there while their cache lines are fetched.
type ring struct {
	queued1 [32]queue[[1][2]uint64]
	queued2 [32]queue[[2][2]uint64]
}

// A Term is a word for a bin to take in, or the bits of a float64 to add to it.
type Term struct {
	Bin  int
	Word uint64
}

const (
	headWords = int(unsafe.Sizeof(binsHead{}) / 8)
	ringWords = int(unsafe.Sizeof(ring{}) / 8)
	lineWords = 8
	// Pairs that take farBytes or more have a ring.
	farBytes = 4 << 20

	// Lanes with nothing to add queue zeros for the first leastWords.
	queueLanes, leastWords = 8, 32
	// A list has room for a term for every binsPerTerm bins. Beyond that, to look at each bin costs less.
	binsPerTerm, mostTerms = 16, 1 << 22
	// settleBlock bins are joined at a time.
	settleBlock = 256
)

// This fails to compile unless the head fills whole cache lines.
const _ = -uint(headWords % lineWords)

var floatKinds = [2]reflect.Kind{reflect.Float32, reflect.Float64}

func headOf(first unsafe.Pointer) *binsHead { return (*binsHead)(unsafe.Add(first, -8*headWords)) }

func (b *BinFormat) binWords(elems int) int {
	return (max(elems*b.Bins*b.ThreadWords, leastWords) + lineWords - 1) &^ (lineWords - 1)
}

func (b *BinFormat) ringWords(elems int) int {
	if b.ThreadWords == 2 && 8*b.binWords(elems) >= farBytes {
		return ringWords
	}
	return 0
}

// ListRoom returns how many terms a thread can list for so many elements.
func (b *BinFormat) ListRoom(elems int) int {
	if b.longOnly {
		return 0
	}
	return min(elems*b.Bins/binsPerTerm, mostTerms) &^ (lineWords - 1)
}

// WordsForThread returns how many words hold the ThreadBins of so many elements. Few are ever touched.
func (b *BinFormat) WordsForThread(elems int) int {
	words := 2*b.ListRoom(elems) + headWords + b.binWords(elems) + b.ringWords(elems)
	for _, kind := range floatKinds {
		if b.Sums(kind) {
			words += SumsWords(kind, elems*b.Bins)
		}
	}
	return words
}

// ThreadBinsIn returns the ThreadBins that words hold. Words that are all zero hold empty ones, with no list.
func (b *BinFormat) ThreadBinsIn(words []int64, elems int) *ThreadBins {
	bins, room := elems*b.Bins, b.ListRoom(elems)
	t := &ThreadBins{format: b, list: unsafe.Slice((*Term)(unsafe.Pointer(&words[0])), room)}
	words = words[2*room+headWords:]
	t.words = unsafe.Slice((*uint64)(unsafe.Pointer(&words[0])), b.binWords(elems))
	t.head = headOf(unsafe.Pointer(&words[0]))
	t.head.paired = b.ThreadWords - 1
	t.head.leastTop, t.head.greatestTop = topsFor(b.Sums(reflect.Float32))
	at := len(t.words)
	if n := b.ringWords(elems); n > 0 {
		t.ring, t.head.ring = (*ring)(unsafe.Pointer(&words[at])), 8*at
		at += n
	}
	for i, kind := range floatKinds {
		if n := SumsWords(kind, bins); b.Sums(kind) {
			t.long[i], t.head.long[i] = SumsIn(kind, words[at:][:n]), at+SumsHead
			at += n
		}
	}
	return t
}

// Data returns the address for a View.
func (t *ThreadBins) Data() unsafe.Pointer {
	if f := t.format.Fields[0].sumFormat(); f != nil && t.format.longOnly {
		return t.long[f.index()].Data()
	}
	return unsafe.Pointer(&t.words[0])
}

// Touched estimates the bytes of memory that have been written, if any terms were not listed.
func (t *ThreadBins) Touched() int {
	bytes := 8 * len(t.words)
	for _, s := range t.long {
		if s.head != nil && s.head.used != 0 {
			bytes += s.Touched()
		}
	}
	return bytes
}

// StartList has the next terms listed. There must be none so far.
func (t *ThreadBins) StartList() { t.head.room, t.head.limit = len(t.list), 0 }

// ExpectCrowds says whether there will be many terms for each bin, which makes a difference to speed alone.
// It must be false while there is a list.
func (t *ThreadBins) ExpectCrowds(many bool) {
	t.head.crowded = 0
	if many {
		t.head.crowded = 1
	}
}

// AllListed reports whether there is a list, and it has every term.
func (t *ThreadBins) AllListed() bool { return t.head.room > 0 }

// List returns the listed terms.
func (t *ThreadBins) List() []Term { return t.list[len(t.list)-t.head.listed:] }

// EndList forgets them, and has the next terms go to their bins.
func (t *ThreadBins) EndList() { t.head.room, t.head.listed = 0, 0 }

// Lists reports whether the ThreadBins whose Data is first may be listing terms.
func Lists(first unsafe.Pointer) bool { return headOf(first).room > 0 }

// List lists a term for a bin of the ThreadBins whose Data is first, and reports whether it could.
func List(first unsafe.Pointer, bin *uint64, word uint64) bool {
	h := headOf(first)
	if h.listed >= h.room {
		h.room = 0
		return false
	}
	h.listed++
	*(*Term)(unsafe.Add(unsafe.Pointer(h), -16*h.listed)) = Term{wordsBetween(first, bin) >> h.paired, word}
	return true
}

func wordsBetween(first unsafe.Pointer, bin *uint64) int {
	return int(uintptr(unsafe.Pointer(bin))-uintptr(first)) / 8
}

// Flush moves listed and queued terms to their bins. It must come before Drain and SettleThreads,
// which several threads may then call for different elements.
func (t *ThreadBins) Flush() {
	if t.format.ThreadWords == 2 {
		t.addQueued()
	}
	terms := t.List()
	t.EndList()
	for _, term := range terms {
		f, bin := t.format.fieldAt(term.Bin), &t.words[term.Bin*t.format.ThreadWords]
		if float := f.sumFormat(); float != nil {
			float.addTerm(t.Data(), bin, math.Float64frombits(term.Word))
		} else {
			*bin = f.Op.join(*bin, term.Word)
		}
	}
	for _, s := range t.long {
		if s.head != nil {
			s.Flush()
		}
	}
}

func (t *ThreadBins) addQueued() {
	add := func(at *int, pairs [][2]uint64) {
		for i, pair := range pairs {
			if words := t.words[*at/8+2*i:]; pair[1] != 0 {
				words[0], words[1] = words[0]+pair[0], words[1]+pair[1]
			}
		}
		*at = 0
		clear(pairs)
	}
	ones, twos := t.head.queued1[:], t.head.queued2[:]
	if t.head.turn != 0 {
		ones, twos, t.head.turn = t.ring.queued1[:], t.ring.queued2[:], 0
	}
	for q := range ones {
		for lane := range queueLanes {
			add(&ones[q].at[lane], ones[q].pairs[lane][:])
			add(&twos[q].at[lane], twos[q].pairs[lane][:])
		}
	}
}

// Drain moves what the elements from first have accumulated into bins in a device's form.
func (t *ThreadBins) Drain(into []int64, first int) {
	b := t.format
	if float := b.Fields[0].sumFormat(); float != nil && b.longOnly {
		t.long[float.index()].Drain(into, first)
		return
	}
	b.eachSeries(len(into)/b.ElemWords(), func(s series) {
		float := s.sumFormat()
		for i := range s.n {
			bin := s.first + i*s.step
			from, to := first*b.Bins+bin, into[bin*b.DeviceWords:]
			if float != nil {
				t.drainSum(float, from, to[:float.words])
			} else if word := &t.words[from*b.ThreadWords]; *word != 0 {
				to[0], *word = int64(s.Op.join(uint64(to[0]), *word)), 0
			}
		}
	})
}

// SettleThreads is [BinFormat.Settle] for the total of some threads, in n elements from first.
// It leaves those empty.
func SettleThreads(all []*ThreadBins, first, n int, elems unsafe.Pointer) {
	b := all[0].format
	if float := b.Fields[0].sumFormat(); float != nil && b.longOnly {
		long := make([]Sums, 0, 16)
		for _, t := range all {
			long = append(long, t.long[float.index()])
		}
		SettleSums(long, first, n, elems)
		return
	}
	b.eachSeries(n, func(s series) {
		for done := 0; done < s.n; done += settleBlock {
			bin := s.first + done*s.step
			part, numbers := series{s.Field, first*b.Bins + bin, s.step, min(settleBlock, s.n-done)}, unsafe.Add(elems, bin*b.Grain)
			if s.IsFloatSum() {
				settlePairs(all, part, numbers)
			} else {
				settleWords(all, part, numbers)
			}
		}
	})
}

// settleWords settles up to settleBlock bins of one word each.
func settleWords(all []*ThreadBins, s series, numbers unsafe.Pointer) {
	var block [settleBlock]uint64
	b, totals := all[0].format, block[:s.n]
	step := s.step * b.ThreadWords
	for _, t := range all {
		words, used := t.words[s.first*b.ThreadWords:], uint64(0)
		for i := range totals {
			totals[i], used = s.Op.join(totals[i], words[i*step]), used|words[i*step]
		}
		if used != 0 {
			t.clear(s)
		}
	}
	if s.Op == BinAdd && s.step*b.Grain == s.Size() {
		SettleBins(s.Kind, numbers, unsafe.Slice((*int64)(unsafe.Pointer(&block)), s.n))
		return
	}
	for i, total := range totals {
		if total != 0 {
			s.settleWord(unsafe.Add(numbers, i*s.step*b.Grain), total)
		}
	}
}

func (t *ThreadBins) clear(s series) {
	each := t.format.ThreadWords
	if s.step == 1 {
		clear(t.words[s.first*each:][:s.n*each])
		return
	}
	for i := range s.n {
		at := (s.first + i*s.step) * each
		t.words[at], t.words[at+each-1] = 0, 0
	}
}

// SettleTerms has an element take in some terms, which are all that one of its bins has.
func (b *BinFormat) SettleTerms(elem unsafe.Pointer, terms []Term) {
	f, number := b.fieldAt(terms[0].Bin), elem
	if b.Bins > 1 {
		number = unsafe.Add(elem, terms[0].Bin%b.Bins*b.Grain)
	}
	float := f.sumFormat()
	if float == nil {
		for _, t := range terms {
			f.settleWord(number, t.Word)
		}
		return
	}
	if len(terms) == 1 && addOne(float, number, math.Float64frombits(terms[0].Word)) {
		return
	}
	var scratch [words64]int64
	bin := scratch[:float.words]
	for _, t := range terms {
		float.add(bin, 1, float.bitsOf(math.Float64frombits(t.Word)))
	}
	f.store(number, float.settle(bin, firstDigit, float.words, f.load(number)))
}

// addOne adds a bin's only term, which the processor rounds as it should. It leaves
// NaNs to the long form, so that they have the same bits however they come about.
func addOne(f *format, number unsafe.Pointer, v float64) bool {
	if f == &format32 {
		return storeNumber((*float32)(number), *(*float32)(number)+float32(v))
	}
	return storeNumber((*float64)(number), *(*float64)(number)+v)
}

func storeNumber[T float32 | float64](to *T, v T) bool {
	if math.IsNaN(float64(v)) {
		return false
	}
	*to = v
	return true
}
