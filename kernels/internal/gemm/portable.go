package gemm

import (
	"math"
	"unsafe"
)

const portableBytes = 64

var portable32, portable64 = portable(fma32), portable(math.FMA)

func portable[T Float](fma func(x, y, z T) T) tileFunc {
	width := portableBytes / int(unsafe.Sizeof(T(0)))
	return func(c unsafe.Pointer, cStride int, a unsafe.Pointer, aStride int, panel unsafe.Pointer, depth int, fresh bool) {
		b := unsafe.Slice((*T)(panel), depth*width)
		for y := range tileRows {
			sums := unsafe.Slice((*T)(unsafe.Add(c, y*cStride)), width)
			if fresh {
				clear(sums)
			}
			for k, factor := range unsafe.Slice((*T)(unsafe.Add(a, y*aStride)), depth) {
				for x, v := range b[k*width:][:width] {
					sums[x] = fma(factor, v, sums[x])
				}
			}
		}
	}
}

// fma32 returns x*y + z, rounded once. The product is exact in float64. Rounding
// the sum to nearest twice could be wrong, so the first rounding is made to odd.
func fma32(x, y, z float32) float32 {
	p, q := float64(float64(x)*float64(y)), float64(z)
	sum := p + q
	part := sum - p
	lost := (p - (sum - part)) + (q - part)
	if math.Abs(lost) > 0 && math.Float64bits(sum)&1 == 0 {
		sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return float32(sum)
}
