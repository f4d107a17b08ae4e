/* The operations of avx512.h, for AVX2. */
#include <immintrin.h>
#include "simd.h"
TS_TARGET("avx2,bmi,bmi2,popcnt")

typedef __m256i vec;
#define LOG_ROWS 4
#define HALVES _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)
#if BITS == 32
typedef int32_t word;
typedef uint32_t uword;
#define LOG_LANES 3
#define OP(name) _mm256_##name##_epi32
#define IOTA HALVES
#define SIFTED troika_sort_lanes8
TS_INLINE vec splat(word x) { return _mm256_set1_epi32(x); }
TS_INLINE unsigned signs(vec v) { return _mm256_movemask_ps(_mm256_castsi256_ps(v)); }
TS_INLINE vec lesser(vec a, vec b) { return OP(min)(a, b); }
TS_INLINE vec greater(vec a, vec b) { return OP(max)(a, b); }
#else
typedef int64_t word;
typedef uint64_t uword;
#define LOG_LANES 2
#define OP(name) _mm256_##name##_epi64
#define IOTA _mm256_setr_epi64x(0, 1, 2, 3)
#define SIFTED troika_sort_lanes4
TS_INLINE vec splat(word x) { return _mm256_set1_epi64x(x); }
TS_INLINE unsigned signs(vec v) { return _mm256_movemask_pd(_mm256_castsi256_pd(v)); }
TS_INLINE vec lesser(vec a, vec b) { return a ^ ((a ^ b) & OP(cmpgt)(a, b)); }
TS_INLINE vec greater(vec a, vec b) { return b ^ ((a ^ b) & OP(cmpgt)(a, b)); }
#endif
#define LANES (1 << LOG_LANES)

TS_INLINE vec load(const word *p) { return _mm256_loadu_si256((const vec *)p); }
TS_INLINE void store(word *p, vec v) { _mm256_storeu_si256((vec *)p, v); }
TS_INLINE vec add(vec a, vec b) { return OP(add)(a, b); }
TS_INLINE vec sub(vec a, vec b) { return OP(sub)(a, b); }
TS_INLINE unsigned above(vec a, vec b) { return signs(OP(cmpgt)(a, b)); }
TS_INLINE vec flip_negative(vec v, vec bits) { return v ^ (OP(cmpgt)(splat(0), v) & bits); }

TS_INLINE vec first_lanes(int n) { return OP(cmpgt)(splat(n), IOTA); }
TS_INLINE vec load_first(const word *p, int n, vec rest) {
  return OP(maskload)((const void *)p, first_lanes(n)) | (rest & ~first_lanes(n));
}
TS_INLINE void store_first(word *p, int n, vec v) { OP(maskstore)((void *)p, first_lanes(n), v); }

TS_INLINE vec across(vec v, int m) {
  if (m * BITS == 32) return _mm256_shuffle_epi32(v, 0xb1);
  if (m * BITS == 64) return _mm256_shuffle_epi32(v, 0x4e);
  if (m * BITS == 96) return _mm256_shuffle_epi32(v, 0x1b);
  return _mm256_permutevar8x32_epi32(v, HALVES ^ _mm256_set1_epi32(m * BITS / 32));
}

TS_INLINE vec order_lanes(vec a, vec b, int bit, vec *other) {
#if BITS == 32
  vec lo = lesser(a, b), hi = greater(a, b);
#define BLEND(x, y) (bit == 1 ? OP(blend)(x, y, 0xaa) : bit == 2 ? OP(blend)(x, y, 0xcc) : OP(blend)(x, y, 0xf0))
  *other = BLEND(hi, lo);
  return BLEND(lo, hi);
#else
  vec change = (a ^ b) & (OP(cmpgt)(a, b) ^ OP(cmpgt)(IOTA & splat(bit), splat(0)));
  *other = b ^ change;
  return a ^ change;
#endif
}

TS_INLINE void zip(vec a, vec b, vec *first, vec *second) {
  vec lo = OP(unpacklo)(a, b), hi = OP(unpackhi)(a, b);
  *first = _mm256_permute2x128_si256(lo, hi, 0x20);
  *second = _mm256_permute2x128_si256(lo, hi, 0x31);
}

TS_INLINE vec sift(vec v, unsigned low) {
  return _mm256_permutevar8x32_epi32(v, _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)SIFTED[low])));
}
