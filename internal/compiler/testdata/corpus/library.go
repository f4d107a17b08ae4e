package corpus

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sort"
)

// pairsBelow counts in ends how often it has run to its last statement.
func pairsBelow(n int, ends *int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for y := 0; y < n && yield(y, -1); y++ {
			if !yield(y, y*y) {
				break
			}
		}
		*ends++
	}
}

func thrice(yield func() bool) { _ = yield() && yield() && yield() }

func firstOver(limit int, ends *int) int {
	for _, square := range pairsBelow(5, ends) {
		if square > limit {
			return square
		}
	}
	return -7
}

//troika:kernel
func iterators(i int, out []uint64, a []int64, f []float64) {
	sum, ends, n := 0, 0, int(a[i]&7)
outer:
	for y, x := range pairsBelow(n, &ends) {
		for z := range pairsBelow(3, &ends) {
			switch sum = sum*5 + x + z; (int(a[i+1]) + y + z) & 7 {
			case 0:
				continue outer
			case 1:
				break outer
			case 2:
				continue
			}
			if z == n {
				break
			}
			sum++
		}
	}
	for range thrice {
		sum *= 3
	}
	var at int
	var v int64
	for at, v = range slices.Backward(a[i : i+2]) {
		sum += at * int(v)
	}
	out[i] = uint64(sum + at + firstOver(n*n/2, &ends)*100 + ends<<20)
}

type ranked struct {
	key int8
	id  int
}

//troika:kernel
func library(i int, out []uint64, a []int64, f []float64) {
	from := i / 50 * 49
	keys, reals := slices.Clone(a[from:][:50]), slices.Clone(f[from:][:9])
	slices.Sort(keys)
	sort.Float64s(reals)
	at, found := slices.BinarySearch(keys, a[i])
	place, there := slices.BinarySearch(reals, f[i])
	var list [6]ranked
	for j := range list {
		list[j] = ranked{int8(a[from+j+i&7] & 3), j}
	}
	slices.SortStableFunc(list[:], func(p, q ranked) int { return cmp.Compare(p.key, q.key) })
	first, any := slices.BinarySearchFunc(list[:], int8(i&3), func(r ranked, key int8) int { return cmp.Compare(r.key, key) })
	slices.Reverse(list[1:])
	few := []int{i & 5, 3, i & 6}
	sort.Ints(few)

	mix := func(values ...int) {
		for _, v := range values {
			out[i] = out[i]*131 + uint64(v)
		}
	}
	mix(at, place, first, list[i%6].id, int(keys[i%50]), int(slices.Min(a[i:i+2])), int(slices.Max(a[i:i+2])), cmp.Compare(f[i], f[i+1]))
	mix(sort.SearchFloat64s(reals, f[i]), sort.SearchInts(few, 4), slices.Index(keys, 1), slices.IndexFunc(reals, math.Signbit)>>8)
	for _, truth := range []bool{found, there, any, slices.Contains(reals, f[i]), slices.Equal(a[i:i+1], keys[at%50:][:i&1]), slices.ContainsFunc(reals, math.IsNaN)} {
		if out[i] *= 2; truth {
			out[i]++
		}
	}
}

func (r ranked) bumped(by int) int { r.id += by; return r.id }
func (r *ranked) bump(by int) int  { r.id += by; return r.id }

//troika:kernel
func methodValues(i int, out []uint64, a []int64, f []float64) {
	r := ranked{id: int(a[i])}
	copied, shared, unbound := r.bumped, r.bump, (*ranked).bumped
	r.id *= 3
	out[i] = uint64(copied(1) + 5*copied(2) + 7*shared(3) + 11*shared(4) + 13*unbound(&r, 5))
}

//troika:kernel reduce=sum
func byPointer(x int, s *sources) float64 { return s.at(x) }

func (s *sources) at(x int) float64 {
	if !s.On {
		return 0
	}
	return s.Heat[x]
}
