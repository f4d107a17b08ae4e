package sortcpu

import (
	"github.com/troika/troika/kernels/internal/sortcpu/internal/simd"
	"github.com/troika/troika/kernels/internal/sortkey"
)

// Total returns the sum of some integers, which wraps.
func Total[W sortkey.Word](src []W) W {
	if set != simd.None {
		return simd.Total(set, src)
	}
	var even, odd W
	for ; len(src) >= 4; src = src[4:] {
		even, odd = even+(src[0]+src[2]), odd+(src[1]+src[3])
	}
	for _, v := range src {
		even += v
	}
	return even + odd
}

// Prefix sets dst[i] to start + src[0] + … + src[i], on one thread. dst may be src.
func Prefix[W sortkey.Word](dst, src []W, start W) {
	dst = dst[:len(src)]
	if set != simd.None {
		simd.Prefix(set, dst, src, start)
		return
	}
	for i, v := range src {
		start += v
		dst[i] = start
	}
}
