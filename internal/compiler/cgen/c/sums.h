/* Adding floats to an abi.Sums, whose first bin follows this head. */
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
  *((sign != 0) == (m != 0) ? bin + 3 * step : &s->idle) = 1;
  const tk_i64 low = m << shift & (two ? (1ull << width) - 1 : ~0ull), high = m >> (width - shift);
  tk_add_digits(s, step, step > TK_FAR, bin + word * step, (low ^ sign) - sign, (high ^ sign) - sign, two, width);
}
TK_INLINE void tk_sum_f32(tk_sums *s, tk_i64 *bin, tk_f32 v) { tk_sum_float(s, bin, tk_bits_f32(v), 23, 8, 32); }
TK_INLINE void tk_sum_f64(tk_sums *s, tk_i64 *bin, tk_f64 v) { tk_sum_float(s, bin, tk_bits_f64(v), 52, 11, 52); }
TK_SELDOM void tk_sum_unusual_f32(tk_sums *s, tk_i64 *bin, tk_f32 v) { tk_sum_f32(s, bin, v); }
TK_SELDOM void tk_sum_unusual_f64(tk_sums *s, tk_i64 *bin, tk_f64 v) { tk_sum_f64(s, bin, v); }

/* tk_sum_float for a vector: it is cut into digits as a whole, and only the additions go lane by lane.
 * Infinities, NaNs and the first term in a plane take the long way. */
#define TK_ACCUMULATE_f32(first, p, I, index, scale, a, m) TK_ACCUMULATE_FLOAT(f32, u32, 23, 8, 32, first, p, I, index, scale, a, m)
#define TK_ACCUMULATE_f64(first, p, I, index, scale, a, m) TK_ACCUMULATE_FLOAT(f64, u64, 52, 11, 52, first, p, I, index, scale, a, m)
#define TK_ACCUMULATE_FLOAT(T, U, fraction, exponent, width, first, p, I, index, scale, a, m) { \
  const v##T terms_ = a; const vmask all_ = m; const v##I which_ = index; \
  tk_sums *const sums_ = TK_SUMS(first); const tk_i64 step_ = sums_->step; \
  const vu64 raw_ = __builtin_convertvector((v##U)terms_, vu64), sign_ = -(raw_ >> (fraction + exponent)); \
  const vu64 field_ = raw_ >> fraction & TK_LOW(exponent), normal_ = (field_ + TK_LOW(exponent)) >> exponent; \
  const vu64 e_ = field_ - normal_, whole_ = (raw_ & ((1ull << fraction) - 1)) | normal_ << fraction, zero_ = -((whole_ - 1) >> 63); \
  const vu64 digit_ = e_ * ((1 << 18) / width + (width != 32)) >> 18, shift_ = e_ - digit_ * width, plane_ = digit_ + 4 + zero_; \
  const v##U known_ = __builtin_convertvector((tk_u64)sums_->used >> plane_ & 1, v##U); \
  const vmask usual_ = TK_AND(all_, TK_AND(TK_COMPARE(U, ne, known_, (v##U){0}), TK_COMPARE(T, lt, TK_ABS(T, terms_), TK_SPLAT(T, __builtin_inf())))); \
  const int two_ = fraction + width > 63; \
  const vu64 low_ = ((whole_ << shift_ & (two_ ? (1ull << width) - 1 : ~0ull)) ^ sign_) - sign_; \
  const vu64 high_ = (whole_ >> (width - shift_) ^ sign_) - sign_; \
  const vu64 bins_ = (vu64)__builtin_convertvector((vs##I)which_, vsi64) * scale + (tk_u64)(p); \
  const vu64 words_ = bins_ + plane_ * (tk_u64)(8 * step_), cancels_ = sign_ ^ zero_; \
  const vu64 counts_ = ((bins_ + (tk_u64)(24 * step_)) & cancels_) | ((tk_u64)&sums_->idle & ~cancels_); \
  if (step_ > TK_FAR) TK_ADD_LANES(1, width) else TK_ADD_LANES(0, width) \
  if (TK_RARELY(TK_BITS(usual_) != TK_BITS(all_))) \
    TK_EACH(TK_AND_NOT(all_, usual_)) tk_sum_unusual_##T(sums_, (tk_i64 *)bins_[lane], terms_[lane]); }
#define TK_ADD_LANES(far, width) { TK_EACH(usual_) { \
  *(tk_i64 *)counts_[lane] = 1; \
  tk_add_digits(sums_, step_, far, (tk_i64 *)words_[lane], low_[lane], high_[lane], two_, width); } }
