// Package corpus holds kernels that are compared with what Go itself makes of them.
package corpus

import (
	"math"
	"math/bits"
	"time"

	"github.com/troika/troika/fixture/geom"
)

func mix(h *uint64, values ...uint64) {
	for _, v := range values {
		*h = (*h^v)*0x100000001b3 + *h>>29
	}
}

func word(f float64) uint64 {
	if math.IsNaN(f) {
		return 1
	}
	return math.Float64bits(f)
}

func flag(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

//troika:kernel
func integers(i int, out []uint64, a []int64, f []float64) {
	x, y := a[i], a[i+1]
	h := &out[i]
	mix(h, uint64(int8(x)+int8(y)), uint64(uint16(x)*uint16(y)), uint64(int32(x)-7), uint64(uint8(x)-9), uint64(-x), uint64(^uint32(y)), uint64(x&^y))
	mix(h, uint64(x<<uint8(y)), uint64(int16(x)>>uint64(y)), uint64(uint32(x)>>(y&63)), uint64(int8(x)>>9), 1<<(y&7), uint64(int8(1)<<(y&7)), uint64(x)<<64)
	mix(h, uint64(x/(y|1)), uint64(x%(y|1)), uint64(int8(x)/-1), uint64(x)/7, uint64(min(x, y, 3)), max(uint64(x), 5), uint64(x+math.MinInt64))
	mix(h, uint64(time.Duration(x)/time.Millisecond), word(float64(float32(x))), word(float64(uint64(y))), word(float64(float32(uint64(x)))))
	x <<= 3
	x %= 1000
	x--
	mix(h, uint64(x), flag(x == 1 && y == 2 || x != y), flag((x < y) == (y < 0)))
}

//troika:kernel
func bitTricks(i int, out []uint64, a []int64, f []float64) {
	x, y := uint64(a[i]), uint64(a[i+1])
	hi, lo := bits.Mul64(x, y)
	sum, carry := bits.Add64(x, y, x&1)
	q, r := bits.Div64(x>>1, y, x|1<<63)
	mix(&out[i], hi, lo, sum, carry, q, r, bits.RotateLeft64(x, int(y)), uint64(bits.Reverse16(uint16(x))), uint64(bits.Len32(uint32(x))), uint64(bits.TrailingZeros8(uint8(y))), uint64(bits.OnesCount(uint(x))))
}

//troika:kernel
func floats(i int, out []uint64, a []int64, f []float64) {
	x, y := f[i], f[i+1]
	s, t := float32(x), float32(y)
	frac, exp := math.Frexp(x)
	mix(&out[i], word(x/y), word(-x), word(0-x), word(min(x, y)), word(max(x, 0)), word(math.Max(x, y)), word(math.FMA(x, y, 0.1)), word(math.Round(x)),
		word(float64(s*0.1)), word(float64(s/t)), word(float64(float32(math.Sqrt(float64(s))))), word(math.Mod(x, y)), word(frac), uint64(exp),
		word(math.Copysign(0, -1)*x), word(math.Inf(-1)+x), flag(math.IsInf(x, 0)), flag(!(x < y)), word(math.Floor(x)+math.RoundToEven(y)))
}

type colour uint8

const (
	red colour = iota + 1
	green
	blue
)

func classify(c colour, x int64) (n int64) {
	switch c {
	case red:
		n++
		fallthrough
	default:
		n += 10
		if x&8 == 0 {
			break
		}
		fallthrough
	case green, blue:
		n += 100
	case 7:
		return -1
	}
	return n * 2
}

//troika:kernel
func control(i int, out []uint64, a []int64, f []float64) {
	x := a[i]
	h := uint64(classify(colour(x&7), x))
rows:
	for r := range 5 {
		for c := int(x & 3); c < 50; c += 2 {
			switch k := (x >> c) & 7; {
			case k == 0:
				continue rows
			case k == 1 && r > 2:
				break rows
			case k == 2:
				continue
			case k == 3:
				break
			case k == 4 && a[i+1] < 0:
				out[i] = h
				return
			}
			h = h*31 + uint64(r*c)
		}
		r += 100
	}
	j := 0
	for j = 0; j < 4; j++ {
		if x>>j&1 == 1 {
			break
		}
	}
	for n := uint8(x); n != 1 && n != 0; h++ {
		n /= 3
	}
	var last int
	for last = range int(x & 3) {
	}
	if y := x % 5; y < 0 {
		h += 3
	} else if z := y * 2; z > 4 {
		h ^= uint64(z)
	} else {
		h--
	}
	out[i] = h + uint64(j)<<8 + uint64(last)<<16
}

func next(n *int64) int64 { *n = *n*3 + 1; return *n }

func divmod(a, b int64) (q, r int64) {
	q, r = a/b, a%b
	if r < 0 {
		return r, q
	}
	return
}

func plus(a, b int64) int64 { return a + b*2 }

//troika:kernel
func order(i int, out []uint64, a []int64, f []float64) {
	n := a[i]
	var v [4]int64
	k := 0
	k, v[k] = 2, 9
	v[next(&n)&3] += next(&n)
	v[0], v[1], v[0] = v[1], v[0], v[2]+v[0]
	ok := n > 0 && next(&n) > 0 || next(&n)&2 == 0
	p, q := divmod(next(&n)-next(&n), 7)
	p, r := q, p
	for j, e := range v {
		v[3-j] = e + int64(k)
	}
	for j, e := range &v {
		v[3-j] += e
	}
	r += int64(bits.OnesCount64(uint64(n))) + min(n, 5) + next(&n)&1
	i++
	mix(&out[i-1], uint64(n), flag(ok), uint64(p), uint64(r), uint64(plus(divmod(n, 11))), uint64(v[0]), uint64(v[1]), uint64(v[2]), uint64(v[3]))
}

type inner struct {
	tag  int8
	list [3]int32
}

func (n *inner) bump(j int64) { n.list[j]++ }

type outer struct {
	inner
	_    int16
	grid [2][3]uint8
	ok   bool
}

func reversed(n inner) inner {
	n.list[0], n.list[2] = n.list[2], n.list[0]
	return n
}

func fill(list []int64, x int64) {
	for j := range list {
		list[j] = x + int64(j)
	}
}

func tail(list []int64) []int64 { return list[1:] }

//troika:kernel
func aggregates(i int, out []uint64, a []int64, f []float64) {
	x := int64(uint16(a[i]))
	o := outer{inner: inner{list: [3]int32{2: int32(x)}}, ok: true}
	copied := o
	o.bump(x % 3)
	(*inner).bump(&o.inner, 1)
	o.grid[x&1][x%3] = 7
	both := [2]inner{reversed(o.inner), copied.inner}
	both[x&1], both[1] = both[1], both[x&1]
	var big, other [100]int64
	fill(tail(big[x%50:]), x)
	if x&4 == 0 {
		other = big
	}
	for range 3 {
		var fresh [2]int64
		if fresh[1] += x; x&16 == 0 {
			continue
		}
		other[0] += fresh[1]
	}
	pair := [2]int64(a[i:])
	mix(&out[i], flag(o == copied), flag(both[0] != reversed(both[1])), uint64(both[0].list[x%3]), uint64(o.grid[1][2]), flag(big == other), uint64(big[x%100]), uint64(pair[1]), uint64(other[0]))
}

//troika:kernel
func generics(i int, out []uint64, a []int64, f []float64) {
	v := geom.Vec[int16]{X: int16(a[i]), Y: 3}
	v.Flip()
	w := geom.Vec[int64]{X: a[i]}.Plus(geom.Vec[int64]{X: 1, Y: 2})
	mix(&out[i], uint64(geom.Total(v, v.Plus(v))), uint64(geom.Total(w)), word(geom.Clamp(f[i], -1, 1)), uint64(geom.Clamp[int16](v.Y, 0, 99)))
}

var (
	crc = func() (t [256]uint32) {
		for n := range t {
			c := uint32(n)
			for range 8 {
				c = c>>1 ^ 0xedb88320&-(c&1)
			}
			t[n] = c
		}
		return t
	}()
	taps  = []float32{0.1, 3: -2.5}
	root  = math.Sqrt(2)
	nodes = [...]inner{{1, [3]int32{1, 2, 3}}, {tag: -1}}
)

//troika:kernel
func tables(i int, out []uint64, a []int64, f []float64) {
	x := uint8(a[i])
	node := nodes[x&1]
	node.tag++
	local := [...]int16{5, -6, 7}
	mix(&out[i], uint64(crc[x]), word(float64(taps[int(x)%len(taps)])), word(root), uint64(node.tag), uint64(nodes[x&1].list[x%3]), uint64(geom.Primes[x%5]), uint64(local[x%3]))
	for _, d := range []int{-1, 0, 4} {
		out[i] += uint64(d) * uint64(x)
	}
}
