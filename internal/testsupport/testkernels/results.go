package testkernels

import "github.com/troika/troika/hybrid"

// Ends finds the least and the greatest of some values.
//
//troika:kernel reduce=argmin,argmax
func Ends(i int, a []float32) (least, most float32) { return a[i], a[i] }

// Erode is a stencil that finds its own greatest output.
//
//troika:kernel reduce=argmax
func Erode(y, x int, next, u [][]float64) float64 {
	next[y][x] = min(u[y-1][x], u[y][x], u[y+1][x])
	return next[y][x]
}

// Knock replaces the element that an Extremum names.
//
//troika:kernel
func Knock(_ int, a []float32, e *hybrid.Extremum[float32], with float32) { a[e.At[0]] = with }

// Moments has nested parts, a blank field and padding.
type Moments struct {
	_     int16
	Count int32
	Axes  [2]struct {
		Sum    float64
		Square float32
	}
}

// Survey mixes every kind of result.
//
//troika:kernel reduce=sum,argmin,max
func Survey(z, y, x int, u [][][]float64) (m Moments, level int8, far [2]uint16) {
	v := u[z][y][x]
	level, far = int8(v), [2]uint16{uint16(y), uint16(x)}
	if v == 0 {
		return
	}
	m.Count = 1
	for axis, i := range [2]int{y, x} {
		m.Axes[axis].Sum, m.Axes[axis].Square = v*float64(i), float32(v*v)
	}
	return
}

// Range is the least of some values, and the least of their negatives.
type Range struct{ Low, MinusHigh float32 }

// Stretch maps the values of one range to -1 to 2, and returns their new range.
//
//troika:kernel reduce=min
func Stretch(i int, a []float32, r *Range) Range {
	a[i] = float32((a[i]-r.Low)/(-r.MinusHigh-r.Low)*3) - 1 + float32(i&3)
	return Range{a[i], -a[i]}
}

// Climb makes each element from two neighbours, and finds the greatest.
//
//troika:kernel ordered reduce=argmax
func Climb(y, x int, u [][]int32, d Offsets) int32 {
	u[y][x] = (u[y][x] + u[y+d.Y0][x+d.X0] + u[y+d.Y1][x+d.X1]) & 255
	return u[y][x]
}

// ClimbSum is Climb with a float sum, for which the terms have to wait.
//
//troika:kernel ordered reduce=sum,argmax
func ClimbSum(y, x int, u [][]int32, d Offsets) (float64, int32) {
	v := Climb(y, x, u, d)
	return float64(v), v
}
