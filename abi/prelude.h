/* Go's arithmetic in C. Define TK_CUDA or TK_OPENCL first, or neither for the
 * host. A function is named tk_OPERATION_TYPE, a conversion tk_TO_FROM. */
#ifndef TK_PRELUDE
#define TK_PRELUDE

#if defined(__FAST_MATH__) || defined(__FAST_RELAXED_MATH__) || __FINITE_MATH_ONLY__ || \
    defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__)
#error "Troika kernels need IEEE arithmetic: remove -ffast-math, -Ofast and their parts from the C flags"
#endif

/* TK_PICK chooses among CUDA, OpenCL and host forms. */
#if defined(TK_CUDA)
#define TK_PICK(cuda, opencl, host) cuda
#elif defined(TK_OPENCL)
#define TK_PICK(cuda, opencl, host) opencl
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#else
#define TK_PICK(cuda, opencl, host) host
#ifdef __clang__
#pragma clang fp contract(off)
#else
#pragma GCC optimize("fp-contract=off")
#endif
/* gcc 12.2 fuses in spite of that when it vectorises a complex product. */
#if !defined(__clang__) && __GNUC__ >= 12
#define TK_ROUNDED __builtin_assoc_barrier
#else
#define TK_ROUNDED
#endif
#endif

#define TK_FN static TK_PICK(__device__, , ) inline
#define TK_GLOBAL TK_PICK(, __global, )
#define TK_TABLE TK_PICK(static __device__ const, __constant, static const)

typedef TK_PICK(signed char, char, signed char) tk_i8;
typedef short tk_i16;
typedef int tk_i32;
typedef TK_PICK(long long, long, long long) tk_i64;
typedef unsigned char tk_u8;
typedef unsigned short tk_u16;
typedef unsigned int tk_u32;
typedef unsigned TK_PICK(long long, long, long long) tk_u64;
typedef tk_u8 tk_bool;
typedef float tk_f32;

/* Sums and products are formed in W, which is unsigned and never promoted.
 * The caller rules out a zero divisor and a negative shift. */
#define TK_INTEGER(T, W, BITS, SIGNED) \
  TK_FN tk_##T tk_add_##T(tk_##T a, tk_##T b) { return (tk_##T)((W)a + (W)b); } \
  TK_FN tk_##T tk_sub_##T(tk_##T a, tk_##T b) { return (tk_##T)((W)a - (W)b); } \
  TK_FN tk_##T tk_mul_##T(tk_##T a, tk_##T b) { return (tk_##T)((W)a * (W)b); } \
  TK_FN tk_##T tk_neg_##T(tk_##T a) { return (tk_##T)((W)0 - (W)a); } \
  TK_FN tk_##T tk_div_##T(tk_##T a, tk_##T b) { return SIGNED && b == (tk_##T)-1 ? tk_neg_##T(a) : (tk_##T)(a / b); } \
  TK_FN tk_##T tk_rem_##T(tk_##T a, tk_##T b) { return SIGNED && b == (tk_##T)-1 ? (tk_##T)0 : (tk_##T)(a % b); } \
  TK_FN tk_##T tk_shl_##T(tk_##T a, tk_u64 n) { return n < BITS ? (tk_##T)((W)a << n) : (tk_##T)0; } \
  TK_FN tk_##T tk_shr_##T(tk_##T a, tk_u64 n) { return (tk_##T)(n < BITS ? a >> n : SIGNED ? a >> (BITS - 1) : 0); } \
  TK_FN tk_##T tk_min_##T(tk_##T a, tk_##T b) { return a < b ? a : b; } \
  TK_FN tk_##T tk_max_##T(tk_##T a, tk_##T b) { return a > b ? a : b; }
TK_INTEGER(i8, tk_u32, 8, 1)
TK_INTEGER(i16, tk_u32, 16, 1)
TK_INTEGER(i32, tk_u32, 32, 1)
TK_INTEGER(i64, tk_u64, 64, 1)
TK_INTEGER(u8, tk_u32, 8, 0)
TK_INTEGER(u16, tk_u32, 16, 0)
TK_INTEGER(u32, tk_u32, 32, 0)
TK_INTEGER(u64, tk_u64, 64, 0)

/* The parts of math/bits. Narrower types are zero-extended first. */
TK_FN tk_u64 tk_mulhi_u64(tk_u64 a, tk_u64 b) {
  return TK_PICK(__umul64hi(a, b), mul_hi(a, b), (tk_u64)((unsigned __int128)a * b >> 64));
}
TK_FN tk_u64 tk_ones_u64(tk_u64 a) { return (tk_u64)TK_PICK(__popcll, popcount, __builtin_popcountll)(a); }
TK_FN tk_u64 tk_leadingzeros_u64(tk_u64 a) { return a ? (tk_u64)TK_PICK(__clzll, clz, __builtin_clzll)(a) : 64; }
TK_FN tk_i64 tk_len_u64(tk_u64 a) { return 64 - (tk_i64)tk_leadingzeros_u64(a); }
TK_FN tk_u64 tk_trailingzeros_u64(tk_u64 a) { return tk_ones_u64(~a & (a - 1)); }

/* Two words divided by one. Unless hi < y, the results mean nothing. */
#if defined(__x86_64__) && !defined(TK_CUDA) && !defined(TK_OPENCL)
/* The test is in the assembly, which a compiler may move out of a branch. */
#define TK_DIVIDE_WIDE __asm__("cmpq %2, %1; jae 1f; divq %2; 1:" : "+a"(lo), "+d"(hi) : "r"(y) : "cc")
TK_FN tk_u64 tk_divwide_u64(tk_u64 hi, tk_u64 lo, tk_u64 y) { TK_DIVIDE_WIDE; return lo; }
TK_FN tk_u64 tk_remwide_u64(tk_u64 hi, tk_u64 lo, tk_u64 y) { TK_DIVIDE_WIDE; return hi; }
#else
/* Long division in digits of 32 bits. With y's top bit set, a guess from its first digit is at most 2 too large. */
TK_FN tk_u64 tk_quotient_digit(tk_u64 rest, tk_u32 next, tk_u64 y) {
  tk_u64 first = y >> 32, guess = tk_min_u64(rest / first, 0xffffffffu);
  rest -= guess * first;
  for (int i = 0; i < 2; i++)
    if (rest >> 32 == 0 && guess * (tk_u32)y > (rest << 32 | next)) guess--, rest += first;
  return guess;
}
TK_FN tk_u64 tk_divwide_u64(tk_u64 hi, tk_u64 lo, tk_u64 y) {
  if (hi >= y) return 0;
  tk_u64 up = tk_leadingzeros_u64(y);
  hi = hi << up | lo >> 1 >> (63 - up), lo <<= up, y <<= up;
  tk_u64 upper = tk_quotient_digit(hi, (tk_u32)(lo >> 32), y);
  return upper << 32 | tk_quotient_digit((hi << 32 | lo >> 32) - upper * y, (tk_u32)lo, y);
}
TK_FN tk_u64 tk_remwide_u64(tk_u64 hi, tk_u64 lo, tk_u64 y) { return lo - tk_divwide_u64(hi, lo, y) * y; }
#endif

/* Conversion to an integer saturates, and NaN gives 0. LIMIT is the power of
 * two just past the largest value. */
#define TK_SATURATE(T, F, LOW, HIGH, LIMIT) \
  TK_FN tk_##T tk_##T##_##F(tk_##F a) { \
    return a != a ? (tk_##T)0 : a >= LIMIT ? (tk_##T)(HIGH) : a <= (tk_##F)(LOW) ? (tk_##T)(LOW) : (tk_##T)a; \
  }

/* S is the suffix of libm's names and C the letter in CUDA's. CUDA never fuses
 * a product that is written as an intrinsic. */
#define TK_MATH(name, S) TK_PICK(name##S, name, __builtin_##name##S)
#define TK_FLOAT(F, U, S, C) \
  TK_FN U tk_bits_##F(tk_##F a) { union { tk_##F f; U u; } x; x.f = a; return x.u; } \
  TK_FN tk_##F tk_frombits_##F(U a) { union { tk_##F f; U u; } x; x.u = a; return x.f; } \
  TK_FN tk_##F tk_add_##F(tk_##F a, tk_##F b) { return a + b; } \
  TK_FN tk_##F tk_sub_##F(tk_##F a, tk_##F b) { return a - b; } \
  TK_FN tk_##F tk_mul_##F(tk_##F a, tk_##F b) { return TK_PICK(__##C##mul_rn(a, b), a * b, TK_ROUNDED(a * b)); } \
  TK_FN tk_##F tk_div_##F(tk_##F a, tk_##F b) { return TK_PICK(__##C##div_rn(a, b), a / b, a / b); } \
  TK_FN tk_##F tk_neg_##F(tk_##F a) { return -a; } \
  TK_FN tk_##F tk_min_##F(tk_##F a, tk_##F b) { \
    return a < b ? a : b < a ? b : tk_frombits_##F(tk_bits_##F(a) | tk_bits_##F(b)); \
  } \
  TK_FN tk_##F tk_max_##F(tk_##F a, tk_##F b) { return -tk_min_##F(-a, -b); } \
  TK_FN tk_##F tk_abs_##F(tk_##F a) { return TK_MATH(fabs, S)(a); } \
  TK_FN tk_##F tk_sqrt_##F(tk_##F a) { return TK_MATH(sqrt, S)(a); } \
  TK_FN tk_##F tk_floor_##F(tk_##F a) { return TK_MATH(floor, S)(a); } \
  TK_FN tk_##F tk_ceil_##F(tk_##F a) { return TK_MATH(ceil, S)(a); } \
  TK_FN tk_##F tk_trunc_##F(tk_##F a) { return TK_MATH(trunc, S)(a); } \
  TK_FN tk_##F tk_roundeven_##F(tk_##F a) { return TK_MATH(rint, S)(a); } \
  TK_FN tk_##F tk_fma_##F(tk_##F a, tk_##F b, tk_##F c) { return TK_MATH(fma, S)(a, b, c); } \
  TK_SATURATE(i8, F, -128, 127, 0x1p7f) \
  TK_SATURATE(i16, F, -32768, 32767, 0x1p15f) \
  TK_SATURATE(i32, F, -0x7fffffff - 1, 0x7fffffff, 0x1p31f) \
  TK_SATURATE(i64, F, -0x7fffffffffffffff - 1, 0x7fffffffffffffff, 0x1p63f) \
  TK_SATURATE(u8, F, 0, 255, 0x1p8f) \
  TK_SATURATE(u16, F, 0, 65535, 0x1p16f) \
  TK_SATURATE(u32, F, 0, 0xffffffff, 0x1p32f) \
  TK_SATURATE(u64, F, 0, 0xffffffffffffffff, 0x1p64f)
TK_FLOAT(f32, tk_u32, f, f)
#if !defined(TK_OPENCL) || defined(cl_khr_fp64)
#define TK_HAS_F64
typedef double tk_f64;
TK_FLOAT(f64, tk_u64, , d)
#endif

/* Exact accumulators, laid out as in package abi's exact.go. The host's are
 * private to a thread. The CPU's loops, which define TK_BYTES, have others. */
#if !defined(TK_BYTES) && (!defined(TK_OPENCL) || defined(cl_khr_int64_base_atomics))
/* tk_bin_int adds d to a word and returns what it held. */
TK_FN tk_i64 tk_bin_int(TK_GLOBAL tk_i64 *word, tk_i64 d) {
#if defined(TK_CUDA) || defined(TK_OPENCL)
  return d ? (tk_i64)TK_PICK(atomicAdd, atom_add, )((TK_GLOBAL tk_u64 *)word, (tk_u64)d) : 0;
#else
  tk_i64 old = *word;
  *word = tk_add_i64(old, d);
  return old;
#endif
}
TK_FN TK_PICK(, , __attribute__((always_inline)))
void tk_bin_digit(TK_GLOBAL tk_i64 *word, tk_i64 d, int width) {
  for (;; word++) {
    tk_i64 old = tk_bin_int(word, d), sum = tk_add_i64(old, d);
    if (((old ^ sum) & (d ^ sum)) >= 0) return;
    d = (d < 0 ? -1 : 1) * ((tk_i64)1 << (64 - width));
  }
}
TK_FN TK_PICK(, , __attribute__((always_inline)))
void tk_bin_float(TK_GLOBAL tk_i64 *bin, tk_u64 bits, int fraction, int exponent, int width) {
  tk_i64 sign = -(tk_i64)(bits >> (fraction + exponent));
  tk_u32 e = (tk_u32)(bits >> fraction) & ((1u << exponent) - 1);
  tk_u64 m = bits & (((tk_u64)1 << fraction) - 1);
  if (e == (1u << exponent) - 1) {
    tk_bin_int(bin + (m ? 0 : 1 - sign), 1);
    return;
  }
  if (e) m |= (tk_u64)1 << fraction, e--;
  tk_bin_int(bin + 3, (sign != 0) == (m != 0));
  bin += 4 + e / width;
  e %= width;
  if (fraction + width > 63) {
    tk_bin_digit(bin + 1, ((tk_i64)(m >> (width - e)) ^ sign) - sign, width);
    m &= ((tk_u64)1 << (width - e)) - 1;
  }
  tk_bin_digit(bin, ((tk_i64)(m << e) ^ sign) - sign, width);
}

/* A word that a term would not change needs no atomic write, and it never changes back. */
#define TK_BIN_WORD(name, cuda, joined) \
  TK_FN void tk_bin_##name(TK_GLOBAL tk_i64 *bin, tk_u64 v) { \
    volatile TK_GLOBAL tk_u64 *word = (volatile TK_GLOBAL tk_u64 *)bin; \
    tk_u64 old = TK_PICK(*word, 0, *word), seen; \
    for (; (joined) != old; old = seen) { \
      seen = TK_PICK((cuda((tk_u64 *)bin, v), old), atom_cmpxchg(word, old, joined), (*word = (joined), old)); \
      if (seen == old) return; \
    } \
  }
TK_BIN_WORD(max, atomicMax, old > v ? old : v)
TK_BIN_WORD(or, atomicOr, old | v)
TK_FN void tk_bin_f32(TK_GLOBAL tk_i64 *bin, tk_f32 v) { tk_bin_float(bin, tk_bits_f32(v), 23, 8, 32); }
#ifdef TK_HAS_F64
TK_FN void tk_bin_f64(TK_GLOBAL tk_i64 *bin, tk_f64 v) { tk_bin_float(bin, tk_bits_f64(v), 52, 11, 52); }
#endif
#endif

#endif
