{{/* Operations whose bits show a compiler that fuses, splits an fma, flushes, approximates or drops the sign of zero. */}}
#define TK_TRY(F, x) { \
    const tk_##F a = x[0], b = x[1], c = x[2]; \
    x[0] = tk_mul_##F(a, b) + c, x[1] = tk_fma_##F(b, b, -tk_mul_##F(b, b)), x[2] = tk_mul_##F(a, x[3]); \
    x[3] = tk_div_##F(a, b), x[4] = tk_sqrt_##F(a), x[5] = tk_mul_##F(a, x[5]); \
  }

TK_ENTRY tk_try(TK_GLOBAL tk_f32 *narrow, TK_GLOBAL tk_u64 *wide) {
  const tk_u32 at = 6 * (TK_BLOCK * TK_THREADS + TK_THREAD);
  TK_TRY(f32, (narrow + at))
#ifdef TK_HAS_F64
  TK_TRY(f64, ((TK_GLOBAL tk_f64 *)wide + at))
#endif
}
