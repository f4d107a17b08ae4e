// Package geom holds helpers in another package.
package geom

type Number interface {
	~int64 | ~int16 | ~float32 | ~float64
}

type Vec[T Number] struct{ X, Y T }

func (v Vec[T]) Plus(w Vec[T]) Vec[T] { return Vec[T]{v.X + w.X, v.Y + w.Y} }
func (v *Vec[T]) Flip()               { v.X, v.Y = v.Y, v.X }
func (v Vec[T]) Size() int64          { return int64(v.X/2) + int64(T(3)) }

type Sizer interface{ Size() int64 }

func Total[S Sizer](list ...S) (sum int64) {
	for _, s := range list {
		sum += s.Size()
	}
	return
}

func Clamp[T Number](x, lo, hi T) T {
	type pair struct{ lo, hi T }
	p := pair{lo, hi}
	return min(max(x, p.lo), p.hi)
}

type Opaque struct {
	Open   int8
	hidden [2]int64
}

func (o Opaque) Sum() int64 { return int64(o.Open) + o.hidden[0] + o.hidden[1] }

var Primes = [...]int{2, 3, 5, 7, 11}

var (
	Gravity = 9.81
	Spring  = spring{2, 1}
)

type spring struct {
	k    float32
	rest int8
}

func (s *spring) Stiffen() { s.k *= 2 }

func Pull(x float64) float64 { return Gravity + float64(Spring.k)*(x-float64(Spring.rest)) }
