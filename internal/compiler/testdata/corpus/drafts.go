package corpus

import (
	"math"
	"math/cmplx"
)

type mesh struct {
	Spacing float32
	Weights [3]float64
}

type sources struct {
	Heat []float64
	On   bool
}

type Flow struct {
	mesh
	Next, U [][]float64
	_       int8
	Dt      *float64
	sources
	Tally []int
}

func (f *Flow) row(y int) []float64 { return f.U[y] }

func (f Flow) doubled() Flow {
	f.Spacing *= 2
	return f
}

//troika:kernel accumulate=f.Tally
func flux(y, x int, f Flow, scale struct {
	By []float64
	N  uint8
}) {
	g := f.doubled()
	own := sources{Heat: scale.By}
	own.On = !f.On
	f.Next[y][x] = g.row(y)[x]*f.Weights[x]**f.Dt + float64(g.Spacing-f.Spacing)
	if own.On {
		f.Next[y][x] += own.Heat[x] * f.Heat[y] * float64(scale.N)
	}
	f.Tally[x]++
}

type pairOf[T any] struct {
	Y, X []T
	A    T
}

//troika:kernel reduce=sum
func axpy[T ~float32 | ~float64 | complex128 | int8](i int, v pairOf[T]) T {
	v.Y[i] += v.A*v.X[i] + T(1)
	return v.Y[i]
}

//troika:kernel reduce=argmax
func narrowed[To int8 | uint16, From interface{ float32 | int }](i int, to []To, from []From) To {
	to[i] = To(from[i])
	return to[i]
}

//troika:kernel
func greatest[T int | string](i int, out, a []T) { out[i] = max(a[i], a[i+1]) }

type transform func(float64) float64

func twice(f transform) transform { return func(x float64) float64 { return f(f(x)) } }

func counter() func() int {
	n := 0
	return func() int { n++; return n }
}

func times(n int, do func(int)) {
	for i := range n {
		do(i)
	}
}

func bigger[T int | float64](a, b T) T { return max(a, b) }

func weigh(letters string, mode string, i int) (sum int) {
	for at, r := range letters {
		if sum += at * int(r); mode == "first" {
			break
		}
	}
	return sum + int(letters[i%len(letters)])
}

//troika:kernel
func closures(i int, out []uint64, a []int64, f []float64) {
	next, n := counter(), int(a[i]&7)
	bump := func(by ...int) (was int) {
		if was = n; len(by) == 0 {
			return
		}
		n += by[0]
		return
	}
	sum := n + bump(3) + next()*next() + bump() + n
	times(2, func(y int) { times(n, func(x int) { sum = sum*3 + x*y }) })
	pick := bigger[int]
	sum += pick(weigh("aé€\xff", "all", i), weigh("xyz", "first", i))
	letters := []byte("ACGT")
	letters[i&3]++
	total := new(int)
	*total += int(letters[1]) + int([]rune("é€")[i&1])
	out[i] = uint64(sum+*total) ^ math.Float64bits(twice(math.Sqrt)(float64(i)))
}

func bitsOf(z complex128) uint64 {
	if real(z) != real(z) {
		z = complex(1, imag(z))
	}
	if imag(z) != imag(z) {
		z = complex(real(z), 2)
	}
	return math.Float64bits(real(z))*3 + math.Float64bits(imag(z))
}

var roots = func() (w [4]complex64) {
	for k, z := 0, complex64(1); k < 4; k, z = k+1, z*1i {
		w[k] = z
	}
	return w
}()

//troika:kernel
func complexes(i int, out []uint64, a []int64, f []float64) {
	z := complex(f[i], f[i+1])
	out[i] = bitsOf(cmplx.Conj(z)) ^ bitsOf(complex128(roots[a[i]&3]+complex64(z)))*5
	switch {
	case cmplx.IsNaN(z):
		out[i] += bitsOf(cmplx.Inf())
	case cmplx.IsInf(z):
		out[i] += bitsOf(cmplx.NaN())
	case z != 0:
		out[i] += math.Float64bits(cmplx.Abs(complex(float64(a[i]&63), 4)))
	}
}

//troika:kernel
func slicing(i int, out []uint64, a []int64, f []float64) {
	var window []int64
	if a[i]&1 == 0 {
		window = a[i : i+2]
	} else {
		window = a[:len(a)/100]
	}
	kept := make([]int64, 1, len(a)/100+3)
	for ; len(window) > 0; window = window[1:] {
		if window[0]&2 == 0 {
			kept = append(kept, window[0])
		}
	}
	kept = append(kept, kept[:min(2, len(kept))]...)
	var fixed [6]int64
	n := copy(fixed[:], kept) + copy(fixed[a[i]&3:], fixed[1:]) + cap(kept)
	clear(fixed[:a[i+1]&1])
	for range 2 {
		small := make([][2]int64, 2)
		small[1][0] += fixed[0]
		n += int(small[1][0])
	}
	for _, v := range fixed {
		out[i] = out[i]*7 + uint64(v) + uint64(n)
	}
}

var spare = 1

//troika:kernel
func bounded(i int, out, in []int, n, parts int) {
	list := make([]int, 0, n/parts)
	for range in[i] {
		list = append(list, i)
	}
	if in[i] < 0 {
		panic("a count is \"negative\": 100%")
	}
	for _, v := range list {
		out[i] += v
	}
}

//troika:kernel
func spared(i int, out []int) { out[i] = spare + append(make([]int, spare, spare+1), 1)[spare] }

//troika:kernel
func unread(i int, out []int, n int) { out[i] = len(make([]int, n)) }

//troika:kernel
func shifted(_ int, to, from []int) { copy(to, from[1:]) }

var prices = []int{1, 2, 3, 4}

//troika:kernel
func picked(i int, out, at []int, n int) {
	line := make([]int, n)
	out[i] += i
	line[at[i]]++
	out[i] += line[0] * prices[at[i]]
}

// refilled makes scratch in memory that an earlier trip has used, and fills only some of it.
//
//troika:kernel
func refilled(i int, out []uint64, a []int64, f []float64) {
	n := len(a)/500 + 1
	for trip := range n {
		copied := make([]int64, n)
		copy(copied, a[i:][:(trip+i)&1])
		partly := make([]uint32, n)
		for j := range trip - 2 {
			partly[j] = uint32(a[j])
		}
		early := make([]int16, n)
		for j := range early {
			if j > trip {
				break
			}
			early[j] = int16(a[j])
		}
		ahead := make([]int8, n)
		for j := range n - 1 {
			ahead[j] = ahead[j+1] + int8(j)
		}
		shifted := make([]uint8, n)
		for j := range n - 1 {
			shifted[j+1] = uint8(j)
		}
		for j := range n {
			out[i] = out[i]*31 + uint64(copied[j]) + uint64(partly[j]) + uint64(early[j]) + uint64(ahead[j]) + uint64(shifted[j])
			copied[j], partly[j], early[j], ahead[j], shifted[j] = 1, 2, 3, 4, 5
		}
	}
}

// handCleared has loops that store zeros as make's own does, but whose other effects count.
//
//troika:kernel
func handCleared(i int, out []uint64, a []int64, _ []float64) {
	n := len(a)/500 + 1
	counted := make([]int64, 64)
	counted[a[i]&63] = 1
	j := 0
	for ; j < n; j++ {
		counted[0] = 0
	}
	out[i] = uint64(j)
	for range n + 5 {
		counted[0] = 2
	}
	twice := make([]uint32, 64)
	twice[a[i]&1] = 7
	for range n {
		twice[0] = 0
		twice[0] = 0
	}
	for range n {
		twice[0] += 3
	}
	out[i] += uint64(j) + uint64(counted[a[i+1]&1]) + uint64(twice[a[i+1]&1])
}
