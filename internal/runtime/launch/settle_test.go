package launch_test

import (
	"math"
	"reflect"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/launch/internal/probe"
	"github.com/troika/troika/internal/runtime/memory"
)

func settledBins(r *rig) {
	for _, shape := range [][]int{{40 * r.rounds * r.rounds}, {1}, {70, 3}, {3, 5, 9}} {
		settleFloats(r, 23, 8, func(bits uint64) float32 { return math.Float32frombits(uint32(bits)) }, abi.AddFloat32, shape)
		settleFloats(r, 52, 11, math.Float64frombits, abi.AddFloat64, shape)
	}
	settleIntegers[int8](r, 300)
	settleIntegers[uint16](r, 7, 5)
	settleIntegers[int32](r, 2, 3, 4)
	settleIntegers[uint64](r, 33)
	settleIntegers[int32](r, 2, 2, 1, 3, 2)
	if r.rounds > 2 {
		settleIntegers[uint8](r, 3, 2, 140_000) // more than the threads
	}
}

func settleIntegers[T int8 | uint8 | uint16 | int32 | uint64](r *rig, shape ...int) {
	settle(r, shape, func(sum []int64) T {
		sum[0] = int64(r.random.Uint64())
		return T(r.random.Uint64())
	})
}

func settleFloats[T float32 | float64](r *rig, fraction, exponent int, fromBits func(uint64) T, add func(unsafe.Pointer, *int64, T), shape []int) {
	kind, top := reflect.TypeFor[T]().Kind(), 1<<exponent-1
	terms := abi.SumsIn(kind, make([]int64, abi.SumsWords(kind, 1)))
	// Terms of few bits, about a mantissa apart, make ties. The ends have zeros, subnormals,
	// overflows, infinities and NaNs.
	term := func(near int) T {
		e := near - []int{0, 0, 1, fraction, fraction + 1, fraction + 2, r.random.IntN(200)}[r.random.IntN(7)]
		m := []uint64{0, 0, 1, math.MaxUint64, r.random.Uint64()}[r.random.IntN(5)] & (1<<fraction - 1)
		return fromBits((r.random.Uint64N(2)<<exponent|uint64(max(e, 0)))<<fraction | m)
	}
	settle(r, shape, func(sum []int64) T {
		near := []int{0, 2, top - 1, top, r.random.IntN(top), r.random.IntN(top)}[r.random.IntN(6)]
		old := term(near)
		for range r.random.IntN(4) {
			add(terms.Data(), (*int64)(terms.Data()), term(near))
		}
		switch r.random.IntN(8) {
		case 0:
			add(terms.Data(), (*int64)(terms.Data()), -old)
		case 1: // the digits of very many terms fill their words
			const counts, spare = 4, 2
			for range 3 {
				digit := []int64{math.MaxInt64, math.MinInt64, int64(r.random.Uint64())}[r.random.IntN(3)]
				sum[counts+r.random.IntN(len(sum)-counts-spare)] = digit
			}
		}
		terms.Drain(sum, 0)
		return old
	})
}

// settle requires the device to give what abi.SettleBins does, to clear the sums and to leave
// the padding alone. next fills a bin's sum and returns its element.
func settle[T any](r *rig, shape []int, next func(sum []int64) T) {
	t := reflect.TypeFor[T]()
	bins := abi.Array{Rank: len(shape), Elem: t.Kind(), ElemSize: int(t.Size()), Bins: true}
	words := abi.BinWords(bins.Elem)
	var all []int64
	elems := filled(r, func() T {
		all = append(all, make([]int64, words)...)
		return next(all[len(all)-words:])
	}, shape...)

	// The sums are dense, and the elements are not.
	layout := memory.LayOut(8*words, bins.Rank, elems.Len, 0)
	var dense []int64
	want := append([]byte(nil), elems.host...)
	for bin := range layout.End() / layout.ElemSize {
		at := 0
		for axis := range bins.Rank {
			at += bin / layout.Stride[axis] % shape[axis] * elems.Stride[axis]
		}
		dense = append(dense, all[at*words:][:words]...)
		abi.SettleBins(bins.Elem, unsafe.Pointer(&want[at*bins.ElemSize]), all[at*words:][:words])
	}
	sums := filled(r, func() (word int64) {
		word, dense = dense[0], dense[1:]
		return word
	}, len(dense))
	sums.Len, sums.Stride = layout.Len, layout.Stride

	launches, err := launch.SettleLaunches(r.engine, probe.Deposit, &bins, &sums.View, &elems.View)
	require.NoError(r, err)
	for _, l := range launches {
		require.NoError(r, r.stream.Queue().Launch(&l))
	}
	require.NoError(r, r.stream.Finish())
	elems.host = want
	clear(sums.host)
	r.compare(launch.Job{Kernel: probe.Deposit})
	r.free()
}
