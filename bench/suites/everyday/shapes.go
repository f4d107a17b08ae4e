package everyday

import "math"

type point struct{ X, Y, Z float32 }

func (p point) minus(q point) point { return point{p.X - q.X, p.Y - q.Y, p.Z - q.Z} }
func (p point) dot(q point) float32 { return p.X*q.X + p.Y*q.Y + p.Z*q.Z }
func (p point) cross(q point) point {
	return point{p.Y*q.Z - p.Z*q.Y, p.Z*q.X - p.X*q.Z, p.X*q.Y - p.Y*q.X}
}

// inside counts the sides of a polygon that lie to the right of a point.
//
//troika:kernel
func inside(i int, within []bool, points, polygon []point) {
	p, a, odd := points[i], polygon[len(polygon)-1], false
	for _, b := range polygon {
		if (a.Y > p.Y) != (b.Y > p.Y) && p.X < a.X+(b.X-a.X)*(p.Y-a.Y)/(b.Y-a.Y) {
			odd = !odd
		}
		a = b
	}
	within[i] = odd
}

// hit returns how far a ray goes before it meets a face of a mesh.
//
//troika:kernel reduce=argmin
func hit(i int, faces [][3]int32, corners []point, from, along point) float32 {
	a := corners[faces[i][0]]
	ab, ac, s := corners[faces[i][1]].minus(a), corners[faces[i][2]].minus(a), from.minus(a)
	h := along.cross(ac)
	scale := 1 / ab.dot(h)
	u := scale * s.dot(h)
	if u < 0 || u > 1 {
		return math.MaxFloat32
	}
	q := s.cross(ab)
	if v, t := scale*along.dot(q), scale*ac.dot(q); v >= 0 && u+v <= 1 && t > 0 {
		return t
	}
	return math.MaxFloat32
}

//troika:kernel reduce=min,max
func bounds(i int, points []point) (low, high point) { return points[i], points[i] }

func everyThirdBit(x uint32) uint32 {
	x = (x | x<<16) & 0x030000ff
	x = (x | x<<8) & 0x0300f00f
	x = (x | x<<4) & 0x030c30c3
	return (x | x<<2) & 0x09249249
}

//troika:kernel
func morton(i int, codes []uint32, points []point) {
	p := points[i]
	codes[i] = everyThirdBit(uint32(p.X*1023))<<2 | everyThirdBit(uint32(p.Y*1023))<<1 | everyThirdBit(uint32(p.Z*1023))
}

func randomPoints(r *race, n int) []point {
	return made(n, func(int) point { return point{r.Float32(), r.Float32(), r.Float32()} })
}

// stretched returns an interval that holds v. It is faster than min and max, which take care over NaN.
func stretched(low, high, v float32) (_, _ float32) {
	if v < low {
		low = v
	}
	if v > high {
		high = v
	}
	return low, high
}

// boxRound returns the low and high corners of the least box that holds some points.
func boxRound(points ...point) [2]point {
	low, high := points[0], points[0]
	for _, p := range points {
		low.X, high.X = stretched(low.X, high.X, p.X)
		low.Y, high.Y = stretched(low.Y, high.Y, p.Y)
		low.Z, high.Z = stretched(low.Z, high.Z, p.Z)
	}
	return [2]point{low, high}
}

var shapeLoops = []loop{
	{"point-in-polygon", func(r *race, n int) {
		n /= 16
		points, polygon := randomPoints(r, n), made(24, func(i int) point {
			sin, cos := math.Sincos(float64(i) * math.Pi / 12)
			radius := 0.3 + 0.2*r.Float64()
			return point{X: float32(0.5 + radius*cos), Y: float32(0.5 + radius*sin)}
		})
		a, within := out[bool](r, n)
		r.call, r.floats = insideOver(all(n), a, in(r, points), in(r, polygon)), true
		r.each(n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				inside(i, within, points, polygon)
			}
		})
	}},
	{"nearest-face", func(r *race, n int) {
		n /= 4
		corners, from, along := randomPoints(r, n+64), point{0.5, 0.5, -1}, point{0.1, 0, 1}
		faces := made(n, func(i int) [3]int32 { return [3]int32{int32(i), int32(i + 1), int32(i + 2 + r.IntN(60))} })
		nearest := firstLeast(r, n, func(lo, hi int) (float32, int) {
			least, at := float32(math.Inf(1)), 0
			for i := lo; i < hi; i++ {
				if t := hit(i, faces, corners, from, along); t < least {
					least, at = t, i
				}
			}
			return least, at
		})
		r.call, r.floats = hitOver(all(n), in(r, faces), in(r, corners), from, along, nearest), true
	}},
	{"bounding-box", func(r *race, n int) {
		points := randomPoints(r, n)
		both := func(a, b [2]point) [2]point { return boxRound(a[0], a[1], b[0], b[1]) }
		box := joined(r, n, both, func(lo, hi int) [2]point { return boxRound(points[lo:hi]...) })
		r.call = boundsOver(all(n), in(r, points), &box[0], &box[1])
	}},
	{"morton-codes", func(r *race, n int) {
		points := randomPoints(r, n)
		a, codes := out[uint32](r, n)
		r.call = mortonOver(all(n), a, in(r, points))
		r.each(n, func(lo, hi int) {
			for i, p := range points[lo:hi] { // Go would not inline the kernel
				codes[lo+i] = everyThirdBit(uint32(p.X*1023))<<2 | everyThirdBit(uint32(p.Y*1023))<<1 | everyThirdBit(uint32(p.Z*1023))
			}
		})
	}},
}
