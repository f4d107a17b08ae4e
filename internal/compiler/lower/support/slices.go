package support

type ordered interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr | ~float32 | ~float64
}

// CmpLess is cmp.Less, which puts NaN first.
func CmpLess[T ordered](x, y T) bool { return x != x && y == y || x < y }

// CmpCompare is cmp.Compare.
func CmpCompare[T ordered](x, y T) (order int) {
	if CmpLess(x, y) {
		order = -1
	}
	if CmpLess(y, x) {
		order = 1
	}
	return order
}

// SortSearch is sort.Search.
func SortSearch(n int, holds func(int) bool) int {
	lo, hi := 0, n
	for lo < hi {
		if middle := int(uint(lo+hi) >> 1); holds(middle) {
			hi = middle
		} else {
			lo = middle + 1
		}
	}
	return lo
}

// SortSearchInts is sort.SearchInts.
func SortSearchInts(s []int, x int) int {
	return SortSearch(len(s), func(i int) bool { return s[i] >= x })
}

// SortSearchFloat64s is sort.SearchFloat64s.
func SortSearchFloat64s(s []float64, x float64) int {
	return SortSearch(len(s), func(i int) bool { return s[i] >= x })
}

// SlicesBinarySearchFunc is slices.BinarySearchFunc.
func SlicesBinarySearchFunc[S ~[]E, E, T any](s S, target T, compare func(E, T) int) (int, bool) {
	at := SortSearch(len(s), func(i int) bool { return compare(s[i], target) >= 0 })
	return at, at < len(s) && compare(s[at], target) == 0
}

// SlicesBinarySearch is slices.BinarySearch.
func SlicesBinarySearch[S ~[]E, E ordered](s S, target E) (int, bool) {
	at := SortSearch(len(s), func(i int) bool { return !CmpLess(s[i], target) })
	return at, at < len(s) && !CmpLess(target, s[at])
}

// insertionSort sorts each run of elements that lie gap apart.
func insertionSort[E any](s []E, gap int, less func(a, b E) bool) {
	for i := gap; i < len(s); i++ {
		e, at := s[i], i
		for ; at >= gap && less(e, s[at-gap]); at -= gap {
			s[at] = s[at-gap]
		}
		s[at] = e
	}
}

// SlicesSort is slices.Sort, by Shell's method, which needs neither recursion nor memory.
func SlicesSort[S ~[]E, E ordered](s S) {
	gap := 1
	for gap < len(s)/9 {
		gap = 3*gap + 1
	}
	for ; gap > 0; gap /= 3 {
		insertionSort(s, gap, CmpLess[E])
	}
}

// SortInts is sort.Ints.
func SortInts(s []int) { SlicesSort(s) }

// SortFloat64s is sort.Float64s.
func SortFloat64s(s []float64) { SlicesSort(s) }

// SlicesSortStableFunc is slices.SortStableFunc.
func SlicesSortStableFunc[S ~[]E, E any](s S, compare func(a, b E) int) {
	insertionSort(s, 1, func(a, b E) bool { return compare(a, b) < 0 })
}

// SlicesMin is slices.Min.
func SlicesMin[S ~[]E, E ordered](s S) E {
	least := s[0]
	for _, e := range s {
		least = min(least, e)
	}
	return least
}

// SlicesMax is slices.Max.
func SlicesMax[S ~[]E, E ordered](s S) E {
	most := s[0]
	for _, e := range s {
		most = max(most, e)
	}
	return most
}

// SlicesIndexFunc is slices.IndexFunc.
func SlicesIndexFunc[S ~[]E, E any](s S, holds func(E) bool) int {
	for i := range s {
		if holds(s[i]) {
			return i
		}
	}
	return -1
}

// SlicesIndex is slices.Index.
func SlicesIndex[S ~[]E, E comparable](s S, v E) int {
	return SlicesIndexFunc(s, func(e E) bool { return e == v })
}

// SlicesContains is slices.Contains.
func SlicesContains[S ~[]E, E comparable](s S, v E) bool { return SlicesIndex(s, v) >= 0 }

// SlicesContainsFunc is slices.ContainsFunc.
func SlicesContainsFunc[S ~[]E, E any](s S, holds func(E) bool) bool {
	return SlicesIndexFunc(s, holds) >= 0
}

// SlicesEqual is slices.Equal.
func SlicesEqual[S ~[]E, E comparable](a, b S) bool {
	same := len(a) == len(b)
	for i := 0; i < len(a) && same; i++ {
		same = a[i] == b[i]
	}
	return same
}

// SlicesReverse is slices.Reverse.
func SlicesReverse[S ~[]E, E any](s S) {
	for i := range len(s) / 2 {
		s[i], s[len(s)-1-i] = s[len(s)-1-i], s[i]
	}
}

// SlicesClone is slices.Clone.
func SlicesClone[S ~[]E, E any](s S) S {
	clone := make(S, len(s))
	copy(clone, s)
	return clone
}

// SlicesBackward is slices.Backward.
func SlicesBackward[S ~[]E, E any](s S) func(yield func(int, E) bool) {
	return func(yield func(int, E) bool) {
		for i := len(s) - 1; i >= 0; i-- {
			if !yield(i, s[i]) {
				return
			}
		}
	}
}
