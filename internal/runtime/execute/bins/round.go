package bins

import (
	"unsafe"

	"github.com/troika/troika/abi"
)

// plainBins are settled one by one wherever vector code has stopped.
const plainBins = 256

// windows describes the threads' sums to the vector code that settles them.
type windows struct {
	data []uintptr // each thread's first bin; empty if that code cannot be used
	unit float64
	size int // bytes of a number
}

func (a *Accumulator) findWindows() {
	w, threads := &a.windows, a.threads[:a.used]
	w.data, w.unit, w.size = w.data[:0], abi.CommonUnit(threads), a.format.Grain
	if hasVectors && w.unit != 0 {
		for _, t := range threads {
			w.data = append(w.data, uintptr(t.Data()))
		}
	}
}

// settleThreads is abi.SettleThreads, with vectors where they serve.
func (a *Accumulator) settleThreads(first, n int, elems unsafe.Pointer) {
	threads, each := a.threads[:a.used], a.format.Bins
	if len(a.windows.data) == 0 {
		abi.SettleThreads(threads, first, n, elems)
		return
	}
	// An element that the vectors have settled in part is empty there, so it can be settled again.
	for done := 0; done < n; {
		done += a.windows.round((first+done)*each, (n-done)*each, unsafe.Add(elems, done*a.format.ElemSize)) / each
		if plain := min(a.elemsOf(plainBins), n-done); plain > 0 {
			abi.SettleThreads(threads, first+done, plain, unsafe.Add(elems, done*a.format.ElemSize))
			done += plain
		}
	}
}
