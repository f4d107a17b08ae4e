/* The long form of float sums: an abi.Sums, whose first bin follows this head. */
enum { TK_WAITING = 32, TK_FAR = 1 << 16 };
typedef struct { tk_i64 waiting[TK_WAITING][4], spare[4], next, idle, used, step; } tk_sums;
#define TK_SUMS(first) ((tk_sums *)(first) - 1)
#define TK_SELDOM static __attribute__((noinline, cold, unused))

TK_SELDOM void tk_carry(tk_i64 *word, tk_i64 step, int width) {
  const tk_i64 d = (*word < 0 ? 1 : -1) * (1ll << (64 - width));
  do word += step; while (__builtin_add_overflow(*word, d, word));
}

/* Planes that are far apart do not fit in the cache, so a term then waits for its line while others go in. */
TK_INLINE void tk_add_digits(tk_sums *s, tk_i64 step, int far, tk_i64 *word, tk_i64 low, tk_i64 high, int two, int width) {
  if (far) {
    tk_i64 *slot = s->waiting[s->next++ & (TK_WAITING - 1)], at = slot[0], older_low = slot[1], older_high = slot[2];
    __builtin_prefetch(word, 1);
    slot[0] = word - (tk_i64 *)(s + 1), slot[1] = low, slot[2] = two ? high : 0;
    word = (tk_i64 *)(s + 1) + at, low = older_low, high = older_high;
  }
  if (TK_RARELY(__builtin_add_overflow(word[0], low, word))) tk_carry(word, step, width);
  if (two && TK_RARELY(__builtin_add_overflow(word[1], high, word + 1))) tk_carry(word + 1, step, width);
}

/* A thread's counts need only be 0 or not. */
TK_INLINE void tk_sum_float(tk_sums *s, tk_i64 *bin, tk_u64 bits, int fraction, int exponent, int width) {
  const tk_i64 step = s->step, sign = -(tk_i64)(bits >> (fraction + exponent));
  const tk_u32 field = bits >> fraction & ((1u << exponent) - 1), e = field - (field != 0), shift = e % width;
  const tk_u64 m = (bits & ((1ull << fraction) - 1)) | (tk_u64)(field != 0) << fraction;
  const int two = fraction + width > 63, word = m ? 4 + e / width : 3;
  if (TK_RARELY(field == (1u << exponent) - 1)) {
    bin[(m << (64 - fraction) ? 0 : 1 - sign) * step] = 1, s->used |= 7;
    return;
  }
  if (TK_RARELY(!(s->used >> word & 1))) s->used |= 1ll << word;
  const tk_u64 cancels = sign ^ -(tk_u64)(m == 0); /* a branch would follow the signs */
  *(tk_i64 *)(((tk_u64)(bin + 3 * step) & cancels) | ((tk_u64)&s->idle & ~cancels)) = 1;
  const tk_i64 low = m << shift & (two ? (1ull << width) - 1 : ~0ull), high = m >> (width - shift);
  tk_add_digits(s, step, step > TK_FAR, bin + word * step, (low ^ sign) - sign, (high ^ sign) - sign, two, width);
}
TK_INLINE void tk_sum_f32(tk_sums *s, tk_i64 *bin, tk_f32 v) { tk_sum_float(s, bin, tk_bits_f32(v), 23, 8, 32); }
TK_INLINE void tk_sum_f64(tk_sums *s, tk_i64 *bin, tk_f64 v) { tk_sum_float(s, bin, tk_bits_f64(v), 52, 11, 52); }
