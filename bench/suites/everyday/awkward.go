package everyday

import (
	"math"
	"math/bits"

	"github.com/troika/troika/hybrid"
)

//troika:kernel
func timesModulo(i int, out, a []uint64, b, modulus uint64) {
	hi, lo := bits.Mul64(a[i], b)
	_, out[i] = bits.Div64(hi, lo, modulus)
}

//troika:kernel
func blurColours(y, x, c int, out, in [][][]uint8) {
	sum := 0
	for dy := -1; dy <= 1; dy++ {
		for dx := -1; dx <= 1; dx++ {
			sum += int(in[y+dy][x+dx][c])
		}
	}
	out[y][x][c] = uint8(sum / 9)
}

//troika:kernel
func softenToEdges(y, x, c int, out, in [][][]uint8, w int) {
	out[y][x][c] = uint8((int(in[y][max(x-1, 0)][c]) + 2*int(in[y][x][c]) + int(in[y][min(x+1, w-1)][c])) / 4)
}

//troika:kernel
func whiteBalance(i, c int, out, in [][]float32, gain []float32) { out[i][c] = in[i][c] * gain[c] }

//troika:kernel reduce=sum
func squaredSpeeds(i, axis int, v [][]float64) float64 { return v[i][axis] * v[i][axis] }

const terms = 1000

// convolved needs 8,000 bytes of scratch space.
//
//troika:kernel
func convolved(i int, out, x []float64) {
	var series [terms]float64
	for j := range series {
		series[j] = x[i]*float64(j) + 1
	}
	sum := 0.0
	for j := range series {
		sum += series[j] * series[terms-1-j]
	}
	out[i] = sum
}

// awkwardLoops have what vector units lack or waste: wide division, a last axis of three, and much scratch space.
var awkwardLoops = []loop{
	{"multiply-modulo", func(r *race, n int) {
		modulus := r.Uint64() | 1<<60
		a, b := made(n, func(int) uint64 { return r.Uint64N(modulus) }), r.Uint64N(modulus)
		got, want := out[uint64](r, n)
		r.call, r.target = timesModuloOver(all(n), got, in(r, a), b, modulus), 1
		r.each(n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				timesModulo(i, want, a, b, modulus)
			}
		})
	}},
	{"blur-colours", func(r *race, n int) {
		side := int(math.Sqrt(float64(n)))
		line := 3 * side
		image := made(side*line, func(int) uint8 { return uint8(r.Uint32()) })
		got, want := out[uint8](r, len(image), side, side, 3)
		r.call, r.target = blurColoursOver(hybrid.Range3(1, side-1, 1, side-1, 0, 3), got, in(r, image, side, side, 3)), 4
		r.each(side-2, func(lo, hi int) {
			for y := lo + 1; y <= hi; y++ {
				a, b, c, to := image[(y-1)*line:][:line], image[y*line:][:line], image[(y+1)*line:][:line], want[y*line:][:line]
				for i := 3; i < line-3; i++ {
					to[i] = uint8((int(a[i-3]) + int(a[i]) + int(a[i+3]) + int(b[i-3]) + int(b[i]) + int(b[i+3]) + int(c[i-3]) + int(c[i]) + int(c[i+3])) / 9)
				}
			}
		})
		r.points = (side - 2) * (line - 6)
	}},
	{"blur-to-edges", func(r *race, n int) {
		side := int(math.Sqrt(float64(n)))
		line := 3 * side
		image := made(side*line, func(int) uint8 { return uint8(r.Uint32()) })
		got, want := out[uint8](r, len(image), side, side, 3)
		r.call, r.target = softenToEdgesOver(hybrid.Range3(0, side, 0, side, 0, 3), got, in(r, image, side, side, 3), side), 4
		r.each(side, func(lo, hi int) {
			for y := lo; y < hi; y++ {
				from, to := image[y*line:][:line], want[y*line:][:line]
				for x := range side {
					left, right := 3*max(x-1, 0), 3*min(x+1, side-1)
					for c := range 3 {
						to[3*x+c] = uint8((int(from[left+c]) + 2*int(from[3*x+c]) + int(from[right+c])) / 4)
					}
				}
			}
		})
		r.points = len(image)
	}},
	{"white-balance", func(r *race, n int) {
		pixels, gain := made(3*n, func(int) float32 { return r.Float32() }), []float32{1.1, 1, 0.8}
		got, want := out[float32](r, 3*n, n, 3)
		r.call = whiteBalanceOver(hybrid.Range2(0, n, 0, 3), got, in(r, pixels, n, 3), in(r, gain))
		r.each(n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				for c, g := range gain {
					want[3*i+c] = pixels[3*i+c] * g
				}
			}
		})
	}},
	{"sum-of-threes", func(r *race, n int) {
		v := made(3*n, func(int) float64 { return float64(r.IntN(1000)) }) // so that any order gives one sum
		sum := joined(r, n, func(a, b float64) float64 { return a + b }, func(lo, hi int) (sum float64) {
			for _, s := range v[3*lo : 3*hi] {
				sum += s * s
			}
			return sum
		})
		r.call = squaredSpeedsOver(hybrid.Range2(0, n, 0, 3), in(r, v, n, 3), sum)
	}},
	{"scratch-space", func(r *race, n int) {
		n /= 256
		x := made(n, func(int) float64 { return r.Float64() })
		got, want := out[float64](r, n)
		r.call, r.floats = convolvedOver(all(n), got, in(r, x)), true
		r.each(n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				convolved(i, want, x)
			}
		})
	}},
}
