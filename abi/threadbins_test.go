package abi_test

import (
	"math"
	"reflect"
	"unsafe"

	"github.com/troika/troika/abi"
)

// inThreads deals the terms of the last of some bins to two threads, and settles them on old in
// every way that the threads' bins allow. It returns each outcome.
func inThreads[T float32 | float64](old T, terms []T) (outcomes []T) {
	const bins = 130 // their lists hold 8 terms
	t := reflect.TypeFor[T]()
	format := (&abi.Array{ElemSize: int(t.Size()), Fields: []abi.Field{{Count: 1, Kind: t.Kind()}}}).BinFormat()
	var threads []*abi.ThreadBins
	for range 2 {
		threads = append(threads, format.ThreadBinsIn(make([]int64, format.WordsForThread(bins)), bins))
	}
	fill := func() {
		for i, v := range terms {
			first := threads[i%2].Data()
			if bin := (*uint64)(unsafe.Add(first, 16*(bins-1))); t.Kind() == reflect.Float32 {
				abi.AddTerm32(first, bin, float32(v))
			} else {
				abi.AddTerm64(first, bin, float64(v))
			}
		}
	}
	settle := func() {
		pair := [2]T{0, old}
		for range 2 { // the second finds them empty
			threads[0].Flush()
			threads[1].Flush()
			abi.SettleThreads(threads, bins-2, 2, unsafe.Pointer(&pair))
		}
		outcomes = append(outcomes, pair[1])
		abi.MoveWindows(threads, len(terms), 0)
	}
	for range 2 { // first each thread has a window of its own
		fill()
		settle()
	}

	threads[0].StartList()
	threads[1].StartList()
	if fill(); len(terms) > 0 && threads[0].AllListed() {
		outcomes = append(outcomes, old)
		format.SettleTerms(unsafe.Pointer(&outcomes[len(outcomes)-1]), append(threads[0].List(), threads[1].List()...))
	}
	settle()

	fill()
	first, second := make([]int64, format.ElemWords()), make([]int64, format.ElemWords())
	threads[0].Drain(first, bins-1)
	threads[1].Drain(second, bins-1)
	format.Merge(first, second)
	format.Settle(unsafe.Pointer(&old), first)
	return append(outcomes, old)
}

func sameBits[T float32 | float64](a, b T) bool {
	return math.Float64bits(float64(a)) == math.Float64bits(float64(b))
}
