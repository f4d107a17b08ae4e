package everyday

import (
	"math"
	"slices"

	"github.com/troika/troika/hybrid"
)

//troika:kernel
func search(i int, place, keys, sorted []int32) {
	lo, hi := 0, len(sorted)
	for lo < hi {
		if mid := (lo + hi) / 2; sorted[mid] < keys[i] {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	place[i] = int32(lo)
}

//troika:kernel
func interpolate(i int, y, x, table []float64) {
	j := int(x[i])
	y[i] = table[j] + (x[i]-float64(j))*(table[j+1]-table[j])
}

type order struct {
	Price         int64
	Day, Customer int32
	Count         uint16
	Discount      uint8
	Returned      bool
	Shop          int32
}

//troika:kernel
func permute(i int, dst, src []order, from []int32) { dst[i] = src[from[i]] }

//troika:kernel reduce=sum
func revenue(i int, orders []order, from, to int32) int {
	if o := &orders[i]; from <= o.Day && o.Day < to && !o.Returned {
		return int(o.Price) * int(o.Count) * int(100-o.Discount)
	}
	return 0
}

//troika:kernel
func transpose(y, x int, dst, src [][]float32) { dst[y][x] = src[x][y] }

//troika:kernel
func gcd(i int, divisor, as, bs []int) {
	a, b := as[i], bs[i]
	for b != 0 {
		a, b = b, a%b
	}
	divisor[i] = a
}

//troika:kernel reduce=argmin
func least(i int, values []float32) float32 { return values[i] }

func randomOrders(r *race, n int) []order {
	return made(n, func(int) order {
		return order{r.Int64N(1e6), r.Int32N(3650), r.Int32(), uint16(r.IntN(50)), uint8(r.IntN(30)), r.IntN(20) == 0, r.Int32N(99)}
	})
}

var tableLoops = []loop{
	{"binary-search", func(r *race, n int) {
		n /= 16
		keys, sorted := made(n, func(int) int32 { return r.Int32() }), made(n, func(int) int32 { return r.Int32() })
		slices.Sort(sorted)
		a, place := out[int32](r, n)
		r.call = searchOver(all(n), a, in(r, keys), in(r, sorted))
		r.each(n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				search(i, place, keys, sorted)
			}
		})
	}},
	{"interpolate", func(r *race, n int) {
		x, table := made(n, func(int) float64 { return 1000 * r.Float64() }), made(1001, func(int) float64 { return r.Float64() })
		a, y := out[float64](r, n)
		r.call, r.floats = interpolateOver(all(n), a, in(r, x), in(r, table)), true
		r.each(n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				interpolate(i, y, x, table)
			}
		})
	}},
	{"permute-rows", func(r *race, n int) {
		n /= 4
		src, from := randomOrders(r, n), made(n, func(i int) int32 { return int32(i) })
		r.Shuffle(n, func(i, j int) { from[i], from[j] = from[j], from[i] })
		a, dst := out[order](r, n)
		r.call = permuteOver(all(n), a, in(r, src), in(r, from))
		r.each(n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				permute(i, dst, src, from)
			}
		})
	}},
	{"select-and-sum", func(r *race, n int) {
		orders := randomOrders(r, n)
		r.call = revenueOver(all(n), in(r, orders), 365, 730, joined(r, n, add, func(lo, hi int) (sum int) {
			for i := lo; i < hi; i++ {
				sum += revenue(i, orders, 365, 730)
			}
			return sum
		}))
	}},
	{"transpose", func(r *race, n int) {
		const width = 1000
		rows := n / width
		src := made(rows*width, func(int) float32 { return r.Float32() })
		a, dst := out[float32](r, len(src), rows, width)
		r.call = transposeOver(hybrid.Range2(0, rows, 0, width), a, in(r, src, width, rows))
		r.each(rows, func(lo, hi int) {
			for y := lo; y < hi; y++ {
				row := dst[y*width:][:width]
				for x := range row {
					row[x] = src[x*rows+y]
				}
			}
		})
		r.points = len(src)
	}},
	{"gcd", func(r *race, n int) {
		n /= 16
		as, bs := made(n, func(int) int { return r.IntN(1e9) }), made(n, func(int) int { return r.IntN(1e9) })
		a, divisor := out[int](r, n)
		r.call = gcdOver(all(n), a, in(r, as), in(r, bs))
		r.each(n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				gcd(i, divisor, as, bs)
			}
		})
	}},
	{"argmin", func(r *race, n int) {
		n *= 4
		values := made(n, func(int) float32 { return r.Float32() })
		r.call = leastOver(all(n), in(r, values), firstLeast(r, n, func(lo, hi int) (float32, int) {
			least, at := float32(math.Inf(1)), 0
			for i, v := range values[lo:hi] {
				if v < least {
					least, at = v, i
				}
			}
			return least, lo + at
		}))
	}},
}
