/* The long form of float sums: an abi.Sums, whose first bin follows this head. */
enum { TK_WAITING = 32, TK_FAR = 1 << 16 };
typedef struct { tk_i64 waiting[TK_WAITING][4], spare[5], next, used, step; } tk_sums;
#define TK_SUMS(first) ((tk_sums *)(first) - 1)
#define TK_HAS_LONG (1ull << 63)
#define TK_SELDOM static __attribute__((noinline, cold, unused))

TK_SELDOM void tk_carry(tk_i64 *word, tk_i64 step, int width) {
  const tk_i64 d = (*word < 0 ? 1 : -1) * (1ll << (64 - width));
  do word += step; while (__builtin_add_overflow(*word, d, word));
}

TK_INLINE void tk_add_digits(tk_i64 step, tk_i64 *word, tk_i64 low, tk_i64 high, int two, int width) {
  if (TK_RARELY(__builtin_add_overflow(word[0], low, word))) tk_carry(word, step, width);
  if (two && TK_RARELY(__builtin_add_overflow(word[1], high, word + 1))) tk_carry(word + 1, step, width);
}

/* tk_add_term adds digits to a word of the planes, and sets the flag in the low word of their bin's pair. Planes that are
 * far apart do not fit in the cache, so a term then waits for its lines while others go in. Pairs lie before the planes,
 * so the offset of one has the flag's bit set, and that of an empty slot has not. */
TK_INLINE void tk_add_term(tk_sums *s, tk_i64 step, int far, tk_i64 *next, tk_i64 *flags, tk_i64 *word, tk_i64 low, tk_i64 high, int two, int width) {
  tk_i64 flag = TK_HAS_LONG;
  __asm__("" : "+r"(flag)); /* or compilers would set the bit with a slow instruction */
  if (far) {
    tk_i64 *const slot = s->waiting[(*next)++ & (TK_WAITING - 1)], *const planes = (tk_i64 *)(s + 1);
    const tk_i64 at = slot[0], older_low = slot[1], older_high = slot[2], flags_at = slot[3];
    __builtin_prefetch(word, 1), __builtin_prefetch(flags, 1);
    slot[0] = word - planes, slot[1] = low, slot[2] = two ? high : 0, slot[3] = flags - planes;
    word = planes + at, low = older_low, high = older_high, flags = planes + flags_at, flag &= flags_at;
  }
  *flags |= flag;
  tk_add_digits(step, word, low, high, two, width);
}

/* tk_sum_special counts an infinity or a NaN. A thread's counts need only be 0 or not. */
TK_INLINE void tk_sum_special(tk_sums *s, tk_i64 *flags, tk_i64 *bin, tk_f64 v) {
  bin[(v != v ? 0 : 1 + (v < 0)) * s->step] = 1, s->used |= 7, *flags |= TK_HAS_LONG;
}

/* tk_sum_float adds any other term but zero. */
TK_INLINE void tk_sum_float(tk_sums *s, tk_i64 *flags, tk_i64 *bin, tk_u64 bits, int fraction, int exponent, int width) {
  const tk_i64 step = s->step, sign = -(tk_i64)(bits >> (fraction + exponent));
  const tk_u32 field = bits >> fraction & ((1u << exponent) - 1), e = field - (field != 0), shift = e % width;
  const tk_u64 m = (bits & ((1ull << fraction) - 1)) | (tk_u64)(field != 0) << fraction;
  const int two = fraction + width > 63, word = 4 + e / width;
  if (TK_RARELY(!(s->used >> word & 1))) s->used |= 1ll << word;
  const tk_i64 low = m << shift & (two ? (1ull << width) - 1 : ~0ull), high = m >> (width - shift);
  tk_add_term(s, step, step > TK_FAR, &s->next, flags, bin + word * step, (low ^ sign) - sign, (high ^ sign) - sign, two, width);
}
