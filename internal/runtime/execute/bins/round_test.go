package bins

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
)

// Terms of few bits, about a mantissa apart, put sums on ties and just beside them.
func checkRounding[T float32 | float64](t *testing.T, drops []int, specials ...float64) {
	const bins, each = 3 * 1001, 3
	size := int(unsafe.Sizeof(T(0)))
	array := abi.Array{ElemSize: each * size, Fields: []abi.Field{{Count: each, Kind: reflect.TypeFor[T]().Kind()}}}
	format, r := array.BinFormat(), rand.New(rand.NewPCG(1, 2))
	draw := func() float64 { return math.Ldexp(float64(r.IntN(15)-7), -drops[r.IntN(len(drops))]-r.IntN(5)) }
	a := &Accumulator{format: &format, used: 3}
	for range a.used {
		a.threads = append(a.threads, format.ThreadBinsIn(make([]int64, format.WordsForThread(bins/each)), bins/each))
		a.threads[len(a.threads)-1].SetTop(1023 + 8)
	}
	for trial := range 20 {
		old, terms := make([]T, bins), make([][]float64, bins)
		for bin := range old {
			old[bin] = T(math.Ldexp(draw(), []int{0, 0, drops[1], -drops[1]}[r.IntN(4)]))
			for range r.IntN(5) {
				terms[bin] = append(terms[bin], draw())
			}
			if special := specials[r.IntN(len(specials))]; r.IntN(500) == 0 {
				old[bin] = T(special)
			} else if r.IntN(500) == 0 {
				terms[bin] = append(terms[bin], special)
			}
		}
		settled := func(settle func(unsafe.Pointer)) []byte {
			for bin, own := range terms {
				for i, v := range own {
					first := a.threads[i%a.used].Data()
					if pair := (*uint64)(unsafe.Add(first, 16*bin)); size == 4 {
						abi.AddTerm32(first, pair, float32(v))
					} else {
						abi.AddTerm64(first, pair, v)
					}
				}
			}
			numbers := unsafe.Pointer(&slices.Clone(old)[0])
			settle(numbers)
			return unsafe.Slice((*byte)(numbers), bins*size)
		}
		a.findWindows()
		require.NotEmpty(t, a.windows.data)
		got := settled(func(to unsafe.Pointer) { a.settleThreads(0, bins/each, to) })
		want := settled(func(to unsafe.Pointer) { abi.SettleThreads(a.threads, 0, bins/each, to) })
		require.True(t, slices.Equal(want, got), "trial %d", trial)
	}
}

func TestVectorsRoundAsPlainCodeDoes(t *testing.T) {
	if !hasVectors {
		t.Skip("plain code settles everything here")
	}
	minusZero, inf := math.Copysign(0, -1), math.Inf(1)
	checkRounding[float64](t, []int{0, 51, 80}, minusZero, inf, math.NaN(), math.MaxFloat64, 0x1p-1074, 255)
	checkRounding[float32](t, []int{0, 22, 60, 80}, minusZero, -inf, math.NaN(), math.MaxFloat32, 0x1p-149, 255)
}
