//go:build cgo

/* roundPairs64 and roundPairs32 of abi's window.go, for four bins at a time. */
#include <stdint.h>

#ifdef __FAST_MATH__
#error "-ffast-math would change the sums"
#endif

typedef uint64_t words __attribute__((vector_size(32), aligned(4), may_alias));
typedef double doubles __attribute__((vector_size(32), aligned(4), may_alias));
typedef float floats __attribute__((vector_size(16), aligned(4), may_alias));
typedef int32_t halves __attribute__((vector_size(16), aligned(4), may_alias));

enum { LANES = 4, DIGIT = 51, FLAGS = 62, AHEAD = 64 };
#define AVX2 __attribute__((target("avx2")))
#define INLINE static inline __attribute__((always_inline)) AVX2

typedef struct { doubles sum, lost; } parts;

INLINE parts two_sum(doubles a, doubles b) {
	const doubles sum = a + b, part = sum - a;
	return (parts){sum, (a - (sum - part)) + (b - part)};
}

INLINE doubles to_odd(parts p) {
	const words v = (words)p.sum, inexact = (words)(p.lost != 0) >> 63;
	return (doubles)((v - ((v ^ (words)p.lost) >> 63 & inexact)) | inexact);
}

INLINE int any(words mask) { return __builtin_ia32_movmskpd256((doubles)mask); }

INLINE int64_t round_sums(const uintptr_t *threads, int64_t count, int64_t first, int64_t n, double unit, char *numbers, const int wide) {
	/* An integer that is added to the bits of one of these counts steps of its last place. */
	const doubles low_base = (doubles){0} + unit * 0x1p52, high_base = low_base * 0x1.8p51;
	int64_t done = 0;
	for (; done + LANES <= n; done += LANES) {
		words a = {0}, b = {0}, seen_a = {0}, seen_b = {0};
		for (int64_t t = 0; t < count; t++) {
			const words *pairs = (const words *)(threads[t] + 16 * (first + done));
			__builtin_prefetch(pairs + AHEAD, 1);
			a += pairs[0], b += pairs[1];
			seen_a |= pairs[0] | a, seen_b |= pairs[1] | b;
		}
		const words seen = {seen_a[1], seen_a[3], seen_b[1], seen_b[3]}, used = (words)(seen != 0);
		if (!any(used)) continue;
		const words lower = {a[1], a[3], b[1], b[3]}, upper = (words){a[0], a[2], b[0], b[2]} + (lower >> DIGIT);
		const doubles high = (doubles)((words)high_base + upper) - high_base;
		const doubles low = (doubles)((words)low_base + (lower & ((1ull << DIGIT) - 1))) - low_base;

		doubles *const wides = (doubles *)(numbers + 8 * done);
		floats *const narrows = (floats *)(numbers + 4 * done);
		const doubles own = high + low, old = wide ? *wides : __builtin_convertvector(*narrows, doubles);
		const parts rough = two_sum(old, own);
		const doubles errors = to_odd(two_sum(low - (own - high), rough.lost));
		doubles sum = rough.sum + errors;
		if (!wide) sum = to_odd(two_sum(rough.sum, errors));

		const words finite = (words)((doubles)((words)sum << 1 >> 1) <= (wide ? __DBL_MAX__ : __FLT_MAX__));
		const words small = (words)((seen >> FLAGS | (upper + (1ull << DIGIT)) >> (DIGIT + 1)) == 0);
		if (any(used & ~(finite & small))) break;
		if (wide) {
			*wides = (doubles)(((words)sum & used) | ((words)old & ~used));
		} else {
			const halves mask = __builtin_convertvector(used, halves);
			*narrows = (floats)(((halves)__builtin_convertvector(sum, floats) & mask) | ((halves)*narrows & ~mask));
		}
		for (int64_t t = 0; t < count; t++) {
			words *pairs = (words *)(threads[t] + 16 * (first + done));
			pairs[0] = pairs[1] = (words){0};
		}
	}
	return done;
}

AVX2 int64_t troika_round_sums(uintptr_t threads, int64_t count, int64_t first, int64_t n, double unit, uintptr_t numbers, int size) {
	if (size == 8) return round_sums((const uintptr_t *)threads, count, first, n, unit, (char *)numbers, 1);
	return round_sums((const uintptr_t *)threads, count, first, n, unit, (char *)numbers, 0);
}
