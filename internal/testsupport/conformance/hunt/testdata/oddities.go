// Package fixture holds Go that people write and package random does not.
package fixture

import (
	"math"
	"math/bits"
)

//troika:kernel reduce=max
func rows(y int, out []float64, u [][]float64, planes [][][]int16, slack int) int {
	sum, where := 0.0, -1
	for j, v := range u[y] {
		if sum += v * float64(j); v > 1 {
			where = j
		}
	}
	inner := u[y-1][1 : len(u[y])-1]
	for j := range inner {
		sum -= inner[j] / 3
	}
	for q, plane := range planes {
		for _, row := range plane[y : y+2] {
			where += int(row[q]) * len(row[q:])
		}
	}
	grown := u[y+1][1:2][:3]
	last := u[y][:min(5, 4+slack)]
	pair := [2]float64(u[y][3:])
	out[y] = sum + grown[2] + pair[1] + last[4]
	return where
}

const (
	third   = 1.0 / 3
	huge    = 1 << 100
	tiny    = 0x1p-1074
	typed   = float32(0.1)
	halfway = 1 + 0x1p-24 + 0x1p-60 // rounds up, but down by way of a float64
)

type weekday uint8

const (
	monday weekday = 1 << iota
	tuesday
	_
	thursday
)

func scale[T ~float32 | ~float64 | ~int32](x T) T { return x*3/2 + T(16777217) }

func tenth[T ~float32 | ~float64](x T) T { return x*0.1 + T(third) + halfway }

func cast[To, From ~int8 | ~uint32 | ~float32 | ~float64](x From) To { return To(x) }

//troika:kernel
func constants(x int, out [][]float32, planes [][]float64, n [][]int64, s []float32, k []uint8) {
	v, shift := s[x], k[x]%70
	out[x][0] = v*third + halfway
	out[x][1] = v*(1/3) + 7/2 - v*(7/2.0) + huge
	out[x][2] = scale(v) + tenth(v)
	out[x][3] = -0.0*v + float32(math.Abs(float64(0*v)))
	out[x][4] = v / 3 / 4 / 0x1p-130
	planes[0][x] = float64(v*typed) + float64(typed) + tenth(float64(v))
	planes[1][x] = float64(v)*tiny + 0
	planes[2][x] = 0 - math.Abs(float64(v)*0) - math.Max(float64(v), math.Inf(-1))*math.Min(0, float64(-v))
	var narrow int8 = 1 << shift
	var fromFloat int32 = 1.0 << shift
	n[x][0] = int64(narrow) + int64(fromFloat) + huge>>98 + 'a'
	n[x][1] = int64(weekday(k[x])&^(monday|thursday)-tuesday) + int64(^uint16(0)>>shift) + -1>>shift
	n[x][2] = int64(scale(int32(k[x])<<23)) + int64(cast[int8](v)) + int64(cast[uint32](cast[float64](v)))
	n[x][3] = int64(k[x]+200)/2 + int64(-k[x]) + int64(min(k[x], 300-45)) + math.MinInt64/int64(-1|int8(k[x]))
	if 1<<shift == uint8(0) != (1<<shift > 0) {
		n[x][4] = int64(len([3]int{})) + bits.UintSize
	}
}

//troika:kernel
func shadows(y, x int, out [][]int32, a [][]int32, step int) {
	len, min := a[y][x], int32(step)
	{
		x, y := x+step, y-1
		len := len + a[y][x]
		if x := x - step; len > 0 {
			len++
			min += a[y][x] + len
		} else if y := y + 2; len < -5 {
			min -= a[y][x]
		}
	}
	for x := x - 1; x <= y && x < 4; x++ {
		x := x + 1
		x--
		min ^= a[y][x]
	}
	true, int, double, float, _é, 世 := false, len, min, len-min, min*3, len>>1
	if step *= 2; !true {
		int += int32(step)
	}
	switch int := int & 3; int {
	case float & 3, double & 3:
		int := int + _é
		世 += int
	}
	y, x = x, y
	out[x][y] = int + 世
}

type vec struct{ x, y float32 }

func (v vec) plus(w vec) vec   { v.x += w.x; v.y += w.y; return v }
func (v *vec) flip() *vec      { v.x, v.y = v.y, v.x; return v }
func (v *vec) cross(w *vec)    { v.x = w.y * 2; v.y = w.x * 3 }
func (v vec) into(w *vec)      { w.x = v.y; w.y = v.x }
func (m matrix) at(i int) vec  { m[0].x++; return m[i] }
func (m *matrix) set(n matrix) { m[0] = n[1]; m[1] = n[0] }

type matrix [2]vec

type body struct {
	vec
	frame matrix
	id    uint8
}

func both(b body) (p, q vec) {
	p, q = b.vec, b.frame[0]
	return q, p
}

//troika:kernel
func copies(x int, out, in []body, shape body) {
	b := in[x]
	c := b
	c.frame[b.id&1].flip().flip().x++
	c.cross(&c.vec)
	c.into(&c.vec)
	c.frame.set(c.frame)
	c.vec = vec{c.y, c.x}
	c.frame = matrix{c.frame[1], c.frame.at(int(b.id >> 7))}
	b.vec, b.frame[0] = both(b)
	for i, v := range b.frame {
		b.frame[1-i] = v.plus(b.frame[i])
	}
	shape.frame[x&1].y = b.x
	o := &out[x]
	o.vec = vec{o.y, o.x}
	o.frame.set(o.frame)
	o.frame[0], o.frame[1] = o.frame[1].plus(c.frame[0]), o.frame[0].plus(b.frame[1])
	was := *o
	o.flip()
	*o = body{o.plus(was.vec), matrix{o.frame[1].plus(shape.frame[1]), o.frame[0].plus(c.vec)}, was.id}
	if b.frame != b.frame || c.vec == (vec{}) {
		o.id = 7
	}
}

func bump(n *int) int { *n = (*n*5 + 1) & 1023; return *n & 3 }

func snapshot(v *[4]int) [4]int { return *v }

func spoil(v *[4]int) int { v[0]++; v[3]--; return v[0] }

func early(n int) (r int) {
	for r = range n {
		if r*r > n {
			return
		}
	}
	r, n = n, r
	return r - n
}

func pack(a [4]int, b, c int) int { return a[0] + 3*a[3] + 5*b + 7*c }

//troika:kernel
func order(x int, out [][]int, a []int) {
	n, i := a[x]&1023, a[x+1]&3
	var v [4]int
	v[bump(&n)] += bump(&n) + 10*bump(&n)
	v[bump(&n)], v[bump(&n)] = bump(&n), bump(&n)+4
	i, v[i] = v[i]&3, i+20
	v[v[0]&3], v[0] = v[0], 9
	v[bump(&n)]++
	for i, v[i] = range [3]int{5, 6, 7} {
	}
	switch bump(&n) {
	case bump(&n), bump(&n):
		i += 8
	case bump(&n):
		i += 16
	}
	for range bump(&n) + 1 {
		i += bump(&n)
	}
	for j := 0; j < bump(&n) && j < 5; j += 1 + bump(&n)&1 {
		if j == 1 {
			continue
		}
		i *= 3
	}
	row := out[x]
	row[0], row[1] = row[1], row[0]
	row[2] = pack(snapshot(&v), spoil(&v), spoil(&v))
	row[3] = min(bump(&n), 2*bump(&n), 3) - bump(&n)<<bump(&n)
	row[4] = i + n<<8 + early(n&15)<<20 + v[1]*v[2]
}

func halve(v *float64) float64 { *v /= 2; return *v }

// The functions of math are calls too, so they run before later ones.
//
//troika:kernel
func orderOfBuiltins(x int, out [][]float64, a []float64, b []int) {
	v, n := a[x], b[x]&1023
	out[x][0] = math.Abs(v) + halve(&v)
	out[x][1] = math.Max(math.Floor(v), halve(&v)) + math.Round(v) - halve(&v)
	out[x][2] = max(v, 1) * halve(&v)
	out[x][3] = float64(bits.OnesCount64(uint64(n)) + 10*bump(&n))
	out[x][4] = math.Sqrt(out[x][4]) + halve(&out[x][4])
}

// Go panics even where nothing uses the value.
//
//troika:kernel
func unusedIndex(x int, out []int8, lut []int8, a []uint8, slack int) {
	if a[x] > 9 {
		_ = lut[int(a[x]&7)+slack-1]
	}
	out[x]++
}

//troika:kernel
func timesZero(x int, out, a []int32, slack int) {
	zero := int32(0)
	out[x] = zero * (zero / (a[x]&7 + int32(slack)))
}

// An access that is out of range only where it is not made is no error.
//
//troika:kernel reduce=sum
func notReached(y, x int, a [][]uint8, lut []uint8, nx int, step int) (n uint16) {
	for k := 0; k < step-2; k++ {
		n += uint16(a[y+100][x]) / uint16(step-step)
	}
	if x+40 < nx && a[y][x+40] > 3 || y >= 7 && a[y-7][x] > 3 {
		n++
	}
	if v := a[y][x]; v < 16 && lut[v] != 0 && 200/lut[v] > 2 {
		n += 2
	}
	for k := x; ; k++ {
		if k == nx || a[y][k]&3 == 0 {
			break
		}
		n += 4
	}
	if x >= len(lut) {
		return n
	}
	return n + uint16(lut[x])
}

func search[T ~float32 | ~int16](list []T, v T) int {
	lo, hi := 0, len(list)
	for lo < hi {
		if mid := int(uint(lo+hi) >> 1); list[mid] < v {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo
}

//troika:kernel
func median(y, x int, out, u [][]float32, lut []float32) {
	var w [9]float32
	n := 0
	for _, d := range [...]struct{ y, x int }{{-1, 0}, {0, -2}, {}, {x: 1}, {y: 2}} {
		v, j := u[y+d.y][x+d.x], n
		for ; j > 0 && w[j-1] > v; j-- {
			w[j] = w[j-1]
		}
		w[j] = v
		n++
	}
	out[y][x] = w[n/2] + float32(search(lut, w[0])+search(w[:n], 0.5))
}

// Points that all add the same must each be counted, in every form of the loop.
//
//troika:kernel reduce=sum,sum accumulate=bins
func counts(x int, out []float64, a []float64, bins []int32, weight float32) (int, float32) {
	v := a[x]
	for range 6 {
		v = math.Sqrt(v*v+1) / 3
	}
	out[x] = v
	bins[2]++
	return 1, weight
}

func vote(bins []float32, k uint8, weight float32) { bins[k&15] -= weight }

//troika:kernel accumulate=bins,binsSmall reduce=min,max
func votes(y, x int, bins []float32, binsSmall [][]uint8, k [][]uint8, w [][]float32) (uint64, float32) {
	vote(bins, k[y][x], w[y][x])
	bins[3]++
	row := binsSmall[y&15]
	for j := range k[y][x] & 3 {
		row[j] += k[y][x-1]
		row[15]--
	}
	return uint64(w[y][x]) - 1, 0 * float32(int8(k[y][x]))
}

var small = [4]int32{3, 1, 4, 1}

// Unrolling gives constant indices beyond an array, which a length known only at run time rules out.
//
//troika:kernel
func pastTheArray(x int, out []int32, fields [][3]int32, a []uint8, p [2]int32) {
	if q := p[:a[x]%3]; len(q) > 2 {
		fields[x][0] = q[1<<40]
	}
	for k, f := 0, fields[x][:a[x]%4]; k < 5; k++ {
		if k < len(f) {
			f[k]++
		}
	}
	var buf [4]int32
	s, t := buf[:a[x]%5], small[:a[x]%5]
	for k := -1; k < 7; k++ {
		if uint(k) < uint(len(s)) {
			s[k] += t[k] + int32(k)
		}
	}
	out[x] = buf[0] + buf[1]*3 + buf[2]*5 + buf[3]*7
}

//troika:kernel
func hugeDivisors(x int, out [][]int64, a []uint16, b []uint8) {
	out[x][0] = int64(a[x]) / 1e18
	out[x][1] = int64(b[x]) / (1<<62 + 1)
	out[x][2] = int64(uint64(a[x]) / 3e17)
	out[x][3] = int64(uint32(a[x])/4000000007) + int64(int32(a[x])/2000000011)
}

// A float that saturates makes these indices wrap round, so their tests must stay.
//
//troika:kernel
func nearClamp(x int, out []int32, a []float64) {
	k, j := int(a[x]), 15
	if k < 16 {
		j = k - 1
	}
	var buf [16]int32
	buf[max(j, 0)] = 1
	out[x] = buf[x&15]
}

//troika:kernel
func countsPastTheEnd(x int, out []int32, a []float64) {
	var buf [16]int32
	for j, n := max(int(a[x]), 0), 0; j <= int(a[x]+2) && n < 4; j++ {
		buf[min(j, 15)]++
		n++
	}
	out[x] = buf[x&15]
}

func neighbours(u [][]float32, y int) (up, down []float32) { return u[y-1], u[y+1] }

var ramp = rampOf(16)

func rampOf(n int) []float32 {
	t := make([]float32, n)
	for i := range t {
		t[i] = float32(i) / float32(n-1)
	}
	return t
}

//troika:kernel
func namedRows(y, x int, out, u [][]float32) {
	up, down := neighbours(u, y)
	out[y][x] = (up[x] + down[x]) * ramp[x%len(ramp)]
}
