/* The vector operations that the algorithms are written in, for AVX-512. */
#include <immintrin.h>
#include "simd.h"
TS_TARGET("avx2,bmi,bmi2,popcnt,avx512f,avx512dq,avx512bw,avx512vl")

typedef __m512i vec;
#define LOG_ROWS 4 /* a sorting network takes up to 2^LOG_ROWS vectors */
#if BITS == 32
typedef int32_t word;
typedef uint32_t uword;
#define LOG_LANES 4
#define OP(name) _mm512_##name##_epi32
#define MASK_OP(name) _mm512_##name##_epi32_mask
#define IOTA _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define ZIP _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23)
#else
typedef int64_t word;
typedef uint64_t uword;
#define LOG_LANES 3
#define OP(name) _mm512_##name##_epi64
#define MASK_OP(name) _mm512_##name##_epi64_mask
#define IOTA _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7)
#define ZIP _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11)
#endif
#define LANES (1 << LOG_LANES)

TS_INLINE vec splat(word x) { return OP(set1)(x); }
TS_INLINE vec load(const word *p) { return _mm512_loadu_si512(p); }
TS_INLINE void store(word *p, vec v) { _mm512_storeu_si512(p, v); }
TS_INLINE vec add(vec a, vec b) { return OP(add)(a, b); }
TS_INLINE vec sub(vec a, vec b) { return OP(sub)(a, b); }
TS_INLINE vec lesser(vec a, vec b) { return OP(min)(a, b); }
TS_INLINE vec greater(vec a, vec b) { return OP(max)(a, b); }

/* above has a bit for each lane in which a > b. */
TS_INLINE unsigned above(vec a, vec b) { return MASK_OP(cmpgt)(a, b); }

/* flip_negative inverts some bits of the negative lanes. */
TS_INLINE vec flip_negative(vec v, vec bits) { return OP(ternarylogic)(v, OP(srai)(v, BITS - 1), bits, 0x78); }

/* These touch only the first n lanes; n may be negative or more than LANES. */
TS_INLINE unsigned first_lanes(int n) { return MASK_OP(cmpgt)(splat(n), IOTA); }
TS_INLINE vec load_first(const word *p, int n, vec rest) { return OP(mask_loadu)(rest, first_lanes(n), p); }
TS_INLINE void store_first(word *p, int n, vec v) { OP(mask_storeu)(p, first_lanes(n), v); }

/* across gives lane i what lane i^m had. m is a constant. */
TS_INLINE vec across(vec v, int m) {
  if (m * BITS == 32) return _mm512_shuffle_epi32(v, (_MM_PERM_ENUM)0xb1);
  if (m * BITS == 64) return _mm512_shuffle_epi32(v, (_MM_PERM_ENUM)0x4e);
  if (m * BITS == 96) return _mm512_shuffle_epi32(v, (_MM_PERM_ENUM)0x1b);
  return OP(permutexvar)(_mm512_xor_si512(IOTA, splat(m)), v);
}

/* order_lanes takes the greater in lanes whose number has a bit, and else the
 * lesser. *other gets the rest. */
TS_INLINE vec order_lanes(vec a, vec b, int bit, vec *other) {
  unsigned upper = bit == 1 ? 0xaaaa : bit == 2 ? 0xcccc : bit == 4 ? 0xf0f0 : 0xff00;
  vec v = OP(mask_max)(lesser(a, b), upper, a, b);
  *other = OP(ternarylogic)(a, b, v, 0x96);
  return v;
}

/* zip interleaves the lanes of a and b. */
TS_INLINE void zip(vec a, vec b, vec *first, vec *second) {
  *first = OP(permutex2var)(a, ZIP, b);
  *second = OP(permutex2var)(a, add(ZIP, splat(LANES / 2)), b);
}

/* sift moves the lanes named in low to the front, in order, and the rest to the back. */
TS_INLINE vec sift(vec v, unsigned low) {
#if BITS == 32
  /* The zeroing form would wait for its destination register on AMD's cores. */
  return OP(mask_compress)(across(OP(mask_compress)(v, _knot_mask16(low), v), LANES - 1), low, v);
#else
  return OP(permutexvar)(_mm512_cvtepu8_epi64(_mm_loadl_epi64((const __m128i *)troika_sort_lanes8[low])), v);
#endif
}
