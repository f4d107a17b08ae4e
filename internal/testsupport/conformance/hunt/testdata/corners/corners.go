// Package fixture holds the corners of the language, for a long hunt.
package fixture

import (
	"math"
	"math/bits"
)

func big[T ~float32 | ~float64](x T) T { return x + T(1<<62) + T(1+0x1p-24+0x1p-60) + T(1<<62+1<<38+1) }
func top[T ~uint64 | ~float64](x T) T  { return x + T(math.MaxInt64) + 1<<63 }
func half[T ~float32 | ~float64]() T   { return T(1 + 0x1p-24 + 0x1p-60) }
func wide[T ~float32 | ~float64]() T   { return T(1<<62 + 1<<38 + 1) }
func two[T ~int8 | ~float32]() T       { return T(2.0) + T('a') }

type arr[T any] = [3]T

type pair[A, B any] struct {
	a A
	b B
}

func (p pair[A, B]) swap() pair[B, A] { return pair[B, A]{p.b, p.a} }
func (p *pair[X, _]) set(v X)         { p.a = v }

func sumAll[S ~[]E, E ~int32 | ~float32](s S) (t E) {
	for _, v := range s {
		t += v
	}
	return
}

func lastOf[A ~[3]E, E any](a A) E { return a[len(a)-1] }

func local[T ~int32 | ~float32](v T) T {
	type cell struct {
		pair[T, int8]
		v arr[T]
	}
	var c [2]cell
	c[1].set(v)
	c[0].v = arr[T]{2: c[1].swap().b}
	const k = 3
	return lastOf(c[0].v) * k
}

func eq[T comparable](a, b T) bool                    { return a == b }
func zero[T any]() (z T)                              { return }
func shl[T ~int8 | ~uint64, N ~int16 | ~uint8](n N) T { return 1 << n }

type area interface{ area() float32 }
type sq struct{ s float32 }
type ci float32
type boxed struct{ sq }

func (s sq) area() float32 { return s.s * s.s }
func (c ci) area() float32 { return float32(c) * 3 }
func twice[S area](s ...S) (t float32) {
	for _, v := range s {
		t += S.area(v) + v.area()
	}
	return t
}

//troika:kernel
func generic(x int, out [][]float32, n [][]uint64, a [][]float32, b [][]int32) {
	v := a[x][0]
	out[x][0] = big(v)
	out[x][1] = half[float32]()
	out[x][2] = wide[float32]()
	out[x][3] = two[float32]() + float32(two[int8]()) + local(v) + sumAll(a[x][1:])
	out[x][4] = twice(sq{v}, sq{2}) + twice(ci(v)) + twice(boxed{sq{v}}) + twice[ci]()
	n[x][0] = top(uint64(b[x][0]))
	n[x][1] = uint64(top(float64(v)) / 4)
	n[x][2] = uint64(local(b[x][1]) + sumAll(b[x]))
	if eq(pair[float32, bool]{v, true}, pair[float32, bool]{a[x][1], true}) || eq(zero[arr[float32]](), arr[float32]{v}) || !eq(v, v) {
		n[x][3]++
	}
	n[x][4] = uint64(shl[int8](uint8(b[x][2]&15))) + shl[uint64](int16(b[x][2]&127))
}

//troika:kernel
func ranges(x int, out [][]int, a []int8, u []uint64, m [][3]int16) {
	var i uint8
	n := 0
	for i = range 200 {
		n += int(i)
	}
	out[x][0] = n + int(i)
	for k := range a[x] {
		n += int(k)
		k += 100
		n += int(k)
	}
	for k := range u[x] & 7 {
		n ^= int(k)
	}
	out[x][1] = n
	for j, v := range m[x] {
		m[x][2-j] = v + 1
	}
	for j, v := range &m[x] {
		m[x][2-j] += v
	}
	for j := range m[x+1000000] {
		n += j
	}
	for j, v := range m[x][1:] {
		m[x][2] += v + int16(j)
	}
	var e [0]int
	for j, v := range e {
		n += j + v
	}
	var s struct{ k, v int }
	for s.k, s.v = range [...]int{5: 9, 2: 4} {
		n += s.k * s.v
	}
	for _, _ = range e {
	}
	for range -3 {
		n++
	}
	for k := int8(120); k > 0; k += 3 {
		n += int(k)
	}
	for k := uint8(5); k != 1; k += 42 {
		n += int(k)
	}
	for k := uint(3); k < 10; k-- {
		n += int(k)
	}
	for f := float32(0); f < 1; f += 0.25 {
		n++
	}
	for a, b := 0, int(a[x]&7); a < b; a, b = a+1, b-1 {
		n += a * b
	}
	out[x][2] = n + s.k
}

type padded struct {
	a    int8
	none [0]int64
	b    [2]float32
	_    [0]uint16
	_    float32
	z    struct{}
}

type nested struct {
	m [2][2]struct {
		ok bool
		w  [3]uint16
	}
	c [70]int8
}

//troika:kernel
func layouts(x int, out []padded, in []padded, ns []nested, k []uint8, p nested, q *padded) {
	v := in[x]
	v.b[k[x]&1] += q.b[k[x]>>7]
	if v == in[x+1] || v != v || v.z == (struct{}{}) && v.none == in[x].none {
		v.a++
	}
	for i := range v.none {
		v.a += int8(v.none[i])
	}
	if k[x] == 0 && k[x] == 1 {
		v.a = int8(v.none[k[x]])
	}
	out[x] = v
	i, j := k[x]&1, k[x]>>1&1
	n := &ns[x]
	n.m[i][j].w[k[x]%3] += p.m[j][i].w[k[x]%3]
	n.m[j][i].ok = n.m[i][j] == p.m[i][j] != p.m[i][0].ok
	n.m[i], n.m[j] = n.m[j], p.m[i]
	c := p.c
	c[k[x]%70] = n.c[3]
	n.c = c
}

type pt struct{ x, y int16 }

func three(v int16) (int16, int16, int16) { return v, v + 1, v * 2 }
func sumOf(first int16, rest ...int16) int16 {
	for i := range rest {
		rest[i]++
		first += rest[i]
	}
	return first
}

//troika:kernel
func switches(x int, out [][]int16, a []int16, f []float32, b []bool) {
	v := a[x]
	r := int16(0)
	switch (pt{v & 1, v & 2}) {
	case pt{}:
		r = 1
	case pt{1, 0}, pt{y: 2}:
		r = 2
		fallthrough
	default:
		r += 4
	}
	switch f[x] {
	case 0:
		r += 8
	case f[x]:
		r += 16
	default:
		r += 32
	}
	switch b[x] {
	case v > 0:
		r += 64
	case true:
		r += 128
	}
	switch 3 {
	case int(v & 3):
		r += 256
	}
	switch v++; {
	}
	switch v {
	default:
	}
outer:
	switch {
	case v&4 != 0:
		for k := range 40 {
			switch {
			case k == int(v&63):
				break outer
			case k&1 == 0:
				continue
			}
			r += 3
		}
		fallthrough
	case v&8 != 0:
		v := v * 2
		r ^= v
	}
	switch w := [2]int16{v & 1, 0}; w {
	case [2]int16{}:
		w[0] = 1
		fallthrough
	case [2]int16{1}:
		r += w[0]
	}
	out[x][0] = r
	out[x][1] = sumOf(three(v))
	buf := [3]int16{v, r}
	out[x][2] = sumOf(1, buf[:]...)
	out[x][3] = buf[0] + buf[2]
	out[x][4] = sumOf(v, out[x][:2]...)
}

//troika:kernel
func mins(x int, out [][]float32, d [][]float64, a, b []float32, n []int64) {
	p, q := a[x], b[x]
	out[x][0] = min(p, q, 1, -0.0)
	out[x][1] = max(-p*0, q*0)
	out[x][2] = min(p)
	out[x][3] = float32(uint64(n[x])) - float32(uint32(n[x]))
	out[x][4] = float32(math.Floor(float64(p))) + float32(math.Sqrt(float64(p))*1) + float32(math.Abs(math.Sqrt(float64(q))))
	d[x][0] = float64(uint8(p)) + float64(int16(q)) + float64(uint32(p)) + float64(uint(q)) + float64(uintptr(n[x])>>1)
	d[x][1] = float64(x*(1<<55+1)) + float64(float32(x*16777217)) + float64(uint64(x-9))
	d[x][2] = float64(float32(uint64(x - 9)))
	d[x][3] = float64(int32(x*40000000)) + float64(uint8(x)) + float64(int8(x*3))/float64(x)
	d[x][4] = float64(x<<62>>60) + float64((x-50)/7) + float64((x-50)%-7) + float64(uint(x-50)/40) + float64((x-50)>>3) + float64((50-x)%40)
}

//troika:kernel reduce=sum
func indexGames(x int, a []int32, wide []int32, lut []int32, nx int, step int) int32 {
	s := a[uint8(x)%uint8(min(nx, 255))] + wide[uint32(x)*2+1] + a[int32(x)-1] + a[^(^x)] + a[-(-x)] + a[x|1-1]
	s += a[x&^1] + a[x>>1<<1] + a[x^1] + a[nx-1-x] + a[(x+nx+step)%nx] + wide[x<<1] + a[len(a)-x]
	s += lut[uint64(x)*0x9e3779b97f4a7c15>>60] + lut[x<<62>>62&15] + lut[uint(x-9)%16] + lut[bits.Len(uint(x))] + lut[(x*x)&15]
	s += a[x+math.MaxInt64-math.MaxInt64] + a[x*(1<<62)*4+x] + a[uint64(x)/3] + a[min(uint(x-5), uint(nx-1))]
	if j := x + math.MaxInt64 - 50; j < 0 {
		s++
	}
	if uint(x-7) < 20 {
		s += 2
	}
	if x*(1<<60) > 0 {
		s += 4
	}
	if int8(x) > 0 {
		s += 8
	}
	return s
}

func get(p *[3]float32, i int) *float32 { return &p[i] }

type vec3 [3]float32
type other vec3

func (v *vec3) inc(i int)      { v[i]++ }
func (v other) dot() float32   { return v[0] * v[2] }
func (r row) mid() float32     { return r[len(r)/2] }
func (r row) part(n uint8) row { return r[n%3:] }

type row []float32

//troika:kernel
func pointers(x int, out []vec3, a [][]float32, k []uint8) {
	i := int(k[x] % 3)
	p := &out[x]
	*get((*[3]float32)(p), i) += 2
	p.inc(2 - i)
	(&vec3{1, 2, 3}).inc(i)
	q := &vec3{1, 2, 3}
	q.inc(i)
	s := q[1:2:3]
	s[:2][1] += (*other)(p).dot() + row(a[x]).part(k[x]).mid()
	for j := range len(q) {
		t := *q
		r := &t
		r[j] = p[j]
		q[2-j] += other(t).dot()
	}
	*p = vec3(other(*q))
	p[:][i]++
}
