package sortcpu

import "github.com/troika/troika/kernels/internal/sortkey"

// Divide moves about a fraction of the keys, the lowest, to the front, and counts them.
func Divide[W sortkey.Word](p Pool, keys []W, c sortkey.Code[W], fraction float64) int {
	if len(keys) == 0 {
		return 0
	}
	sample := make([]W, min(len(keys), 1024))
	sampleRanks(keys, c, sample, 0)
	return partitionOn(p, keys, c, sample[int(fraction*float64(len(sample)-1))])
}

// partitionOn is partition on the threads of p, if that is not nil. Each thread
// partitions a part; then they swap the keys that are on the wrong side.
func partitionOn[W sortkey.Word](p Pool, keys []W, c sortkey.Code[W], pivot W) (front int) {
	if p == nil {
		return partition(keys, c, pivot)
	}
	parts := threadsFor(p, len(keys))
	fronts := make([]int, parts)
	p.Parallel(parts, func(i int) {
		lo, hi := cut(len(keys), parts, i)
		fronts[i] = partition(keys[lo:hi], c, pivot)
	})
	for _, n := range fronts {
		front += n
	}
	var high, low runs[W] // before front, and after it
	strays := 0
	for i, n := range fronts {
		lo, hi := cut(len(keys), parts, i)
		if end := min(hi, front); lo+n < end {
			high = append(high, keys[lo+n:end])
			strays += end - lo - n
		}
		if start := max(lo, front); start < lo+n {
			low = append(low, keys[start:lo+n])
		}
	}
	spread(p, strays, func(lo, hi int) {
		var held [512]W
		for lo < hi {
			a, b := high.from(lo), low.from(lo)
			n := min(len(a), len(b), hi-lo)
			for lo += n; n > 0; {
				m := copy(held[:], a[:n])
				copy(a, b[:m])
				copy(b, held[:m])
				a, b, n = a[m:], b[m:], n-m
			}
		}
	})
	return front
}

// runs is a sequence of words in several pieces.
type runs[W sortkey.Word] [][]W

// from returns the rest of the piece that holds word i.
func (r runs[W]) from(i int) []W {
	for i >= len(r[0]) {
		i, r = i-len(r[0]), r[1:]
	}
	return r[0][i:]
}
