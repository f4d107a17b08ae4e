package kernels

import (
	"math"

	"github.com/troika/troika/hybrid"
)

// Histogram returns a call that cuts the range from lo to hi into as many equal
// bins as counts has elements, and adds 1 to the bin of each value. A bin holds
// its lower edge, and the last holds hi too. NaN and values outside are left out.
//
// The bin is (float64(v)-lo) * bins / (hi-lo), rounded down.
func Histogram[T uint8 | Summable](counts *hybrid.Array[int64], values *hybrid.Array[T], lo, hi float64) hybrid.Call {
	all, err := vectors("Histogram", values)
	if err == nil {
		_, err = vectors("Histogram", counts)
	}
	switch {
	case err != nil:
		return hybrid.Refuse(err)
	case counts.Len() == 0:
		return hybrid.Refuse(badArgument("Histogram", "counts has no bins"))
	case !(lo < hi) || math.IsInf((hi-lo)*float64(counts.Len()), 0):
		return hybrid.Refuse(badArgument("Histogram", "the range is %g to %g; it must rise, and its width times the bins must be finite", lo, hi))
	}
	if bytes, ok := any(values).(*hybrid.Array[uint8]); ok {
		return byteHistogram(all, counts, bytes, lo, hi)
	}
	return instance[func(hybrid.Box1, *hybrid.Array[int64], *hybrid.Array[T], float64, float64) hybrid.Call](
		tallyInt32Over, tallyInt64Over, tallyIntOver, tally32Over, tally64Over)(all, counts, values, lo, hi)
}

func tally(counts []int64, v, lo, hi float64) {
	if v >= lo && v <= hi {
		counts[binOf(v, len(counts), lo, hi)]++
	}
}

func binOf(v float64, bins int, lo, hi float64) int {
	return min(int((v-lo)*float64(bins)/(hi-lo)), bins-1)
}

//troika:kernel accumulate=counts
func tallyUint8(i int, counts []int64, values []uint8, lo, hi float64) {
	tally(counts, float64(values[i]), lo, hi)
}

//troika:kernel accumulate=counts
func tallyInt32(i int, counts []int64, values []int32, lo, hi float64) {
	tally(counts, float64(values[i]), lo, hi)
}

//troika:kernel accumulate=counts
func tallyInt64(i int, counts []int64, values []int64, lo, hi float64) {
	tally(counts, float64(values[i]), lo, hi)
}

//troika:kernel accumulate=counts
func tallyInt(i int, counts []int64, values []int, lo, hi float64) {
	tally(counts, float64(values[i]), lo, hi)
}

//troika:kernel accumulate=counts
func tally32(i int, counts []int64, values []float32, lo, hi float64) {
	tally(counts, float64(values[i]), lo, hi)
}

//troika:kernel accumulate=counts
func tally64(i int, counts []int64, values []float64, lo, hi float64) {
	tally(counts, values[i], lo, hi)
}
