/* Accumulating in an abi.ThreadBins, whose first bin follows this head. abi's window.go describes the window. */
enum { TK_QUEUES = 4, TK_TURNS = 32, TK_MOST_LANES = 8 };
typedef struct { tk_u64 at[TK_MOST_LANES], words[2 * TK_MOST_LANES]; } tk_queue1;
typedef struct { tk_u64 at[TK_MOST_LANES], words[4 * TK_MOST_LANES]; } tk_queue2;
typedef struct { tk_queue1 queued1[TK_TURNS]; tk_queue2 queued2[TK_TURNS]; } tk_ring;
typedef struct {
  tk_queue1 queued1[TK_QUEUES];
  tk_queue2 queued2[TK_QUEUES];
  tk_f64 limit, high, low;
  tk_i64 top, least_top, greatest_top, above, below, largest, room, listed, paired, sums[2], ring, turn, crowded, padding[7];
} tk_bins;
typedef tk_u64 tk_pair __attribute__((vector_size(16), aligned(8), may_alias));
#if TK_BYTES > 16
typedef tk_u64 tk_two_pairs __attribute__((vector_size(32), aligned(8), may_alias));
#endif
enum { TK_DIGIT = 51, TK_WINDOW_BITS = 2 * TK_DIGIT - 1, TK_FIRST_MARGIN = 12 };
#define TK_BINS(first) ((tk_bins *)(first) - 1)
#define TK_NEARLY_FULL (1ull << 62)
#define TK_MINUS_ZERO (1ull << 63)
#define TK_APART static __attribute__((noinline, hot, unused))
/* Lanes are then read from memory, which is quicker than taking them out of a register. */
#define TK_IN_MEMORY(a) __asm__("" : "+m"(a))

/* tk_list lists a term, and returns whether it could. */
TK_APART int tk_list(tk_bins *b, tk_i64 *bin, tk_u64 word) {
  if (b->listed >= b->room) return b->room = 0;
  tk_u64 *term = (tk_u64 *)b - 2 * ++b->listed;
  term[0] = (bin - (tk_i64 *)(b + 1)) >> b->paired, term[1] = word;
  return 1;
}

/* Bins of one word. op is add, max or or. */
#define TK_TAKE_add(bin, word) (*(tk_u64 *)(bin) += (word))
#define TK_TAKE_max(bin, word) ({ \
  tk_u64 *const to_ = (tk_u64 *)(bin), greater_ = tk_max_u64(*to_, word); \
  __asm__("" : "+r"(greater_)); /* keeps the store from getting a branch */ \
  *to_ = greater_; })
#define TK_TAKE_or(bin, word) (*(tk_u64 *)(bin) |= (word))
/* Only where bins have many terms each is a new maximum rare enough for a branch. */
#define TK_CROWDED_add(first) 0
#define TK_CROWDED_max(first) TK_BINS(first)->crowded
#define TK_CROWDED_or(first) 0
#define TK_TAKE_RARELY(bin, word) ({ if (TK_RARELY((word) > *(tk_u64 *)(bin))) *(tk_u64 *)(bin) = (word); })
#define TK_TERM_WORD(op, first, bin, word) { \
  tk_i64 *const bin_ = bin; const tk_u64 word_ = word; \
  if (!TK_RARELY(TK_BINS(first)->room) || !tk_list(TK_BINS(first), bin_, word_)) TK_TAKE_##op(bin_, word_); }

/* A float in an array takes in a term of a min or max. Few terms meet in one bin, so a branch on which is
 * less would go either way. Vectors have none. A NaN gets the bits that a bin would give it. */
#define TK_TAKE_EXTREME(op, T, U, number, term, nan) { \
  typedef tk_##T floats_ __attribute__((vector_size(16))); typedef tk_##U bits_ __attribute__((vector_size(16))); \
  const floats_ a_ = {number}, b_ = {term}; \
  const floats_ extreme_ = (floats_)TK_EXTREME_##op((bits_)a_, (bits_)b_, (bits_)(a_ < b_), (bits_)(b_ < a_)); \
  if (!TK_RARELY(__builtin_isunordered(a_[0], b_[0]))) number = extreme_[0]; else if (a_[0] == a_[0]) number = nan; }
#define TK_EXTREME_min(a, b, less, greater) (a & ~greater | b & ~less)
#define TK_EXTREME_max(a, b, less, greater) ((a | less) & (b | greater))

/* T is the type of a term, which is widened by its own sign. */
#define TK_LANE_BIN(I, scale, lane) ((tk_i64 *)(start_ + (tk_u64)(tk_##I)which_[lane] * scale))
#define TK_ACCUMULATE_WORD(op, T, first, p, I, index, scale, a, m) { \
  const tk_u64 start_ = p; const vmask all_ = m; v##I which_ = index; v##T terms_ = a; \
  TK_IN_MEMORY(which_); \
  if (!__builtin_constant_p(terms_[0])) TK_IN_MEMORY(terms_); \
  if (TK_IS_ALL(all_) && TK_CROWDED_##op(first)) { \
    TK_UNROLL for (int l = 0; l < TK_N; l++) TK_TAKE_RARELY(TK_LANE_BIN(I, scale, l), (tk_u64)(tk_##T)terms_[l]); \
  } else if (TK_IS_ALL(all_) && !TK_RARELY(TK_BINS(first)->room)) { \
    TK_UNROLL for (int l = 0; l < TK_N; l++) TK_TAKE_##op(TK_LANE_BIN(I, scale, l), (tk_u64)(tk_##T)terms_[l]); \
  } else TK_EACH(all_) TK_TERM_WORD(op, first, TK_LANE_BIN(I, scale, lane), (tk_u64)(tk_##T)terms_[lane]) }

/* Float sums. wide is 0 for a float32, whose terms are widened, and 1 for a float64. */
TK_INLINE tk_f64 tk_power_of_two(tk_i64 field) { return tk_frombits_f64((tk_u64)field << 52); }

TK_INLINE int tk_add_in_window(const tk_bins *b, tk_i64 *bin, tk_f64 v) {
  const tk_f64 high = v + b->high, rest = v - (high - b->high), low = rest + b->low;
  if (TK_RARELY(!(__builtin_fabs(v) < b->limit) || low - b->low != rest)) return 0;
  const tk_u64 counts = -(tk_u64)(tk_bits_f64(v) != TK_MINUS_ZERO);
  *(tk_u64 *)bin += (tk_bits_f64(high) - tk_bits_f64(b->high) - 1) & counts;
  *(tk_u64 *)(bin + 1) += (tk_bits_f64(low) - tk_bits_f64(b->low) + (1ull << TK_DIGIT)) & counts;
  return 1;
}

TK_INLINE tk_sums *tk_long_sums(tk_bins *b, int wide) { return TK_SUMS((tk_i64 *)(b + 1) + b->sums[wide]); }
TK_INLINE tk_i64 *tk_long_bin(tk_bins *b, tk_i64 *bin, int wide) {
  return (tk_i64 *)(tk_long_sums(b, wide) + 1) + ((bin - (tk_i64 *)(b + 1)) >> !wide);
}

/* tk_spill moves a bin to its long form, if its words may soon overflow. */
TK_SELDOM void tk_spill(tk_bins *b, tk_i64 *bin, int wide) {
  if (!(bin[1] & TK_NEARLY_FULL)) return;
  tk_sums *const s = tk_long_sums(b, wide);
  tk_i64 *const to = tk_long_bin(b, bin, wide);
  const int width = wide ? 52 : 32, unit = b->top - 1023 - TK_WINDOW_BITS + (wide ? 1074 : 149);
  for (int high = 0; high < 2 && b->top; high++) {
    const tk_i64 d = high ? bin[0] : bin[1] & ~TK_HAS_LONG;
    const int at = unit + high * TK_DIGIT, word = 4 + at / width, shift = at % width;
    tk_add_digits(s->step, to + word * s->step, (tk_u64)d << shift & ((1ull << width) - 1), 0, 0, width);
    tk_add_digits(s->step, to + (word + 1) * s->step, d >> (width - shift), 0, 0, width);
    s->used |= 3ll << word;
  }
  bin[0] = 0, bin[1] = TK_HAS_LONG;
}

/* tk_count_misses counts so many terms like v. It has no branch, which would follow their sizes. */
TK_INLINE void tk_count_misses(tk_bins *b, tk_f64 v, tk_i64 terms) {
  const tk_i64 field = tk_bits_f64(v) >> 52 & 0x7ff, below = (field - b->top) >> 63, above = (field - 0x7ff) >> 63 & ~below;
  b->below += terms & below, b->above += terms & above, b->largest = tk_max_i64(b->largest, field & above);
}

TK_INLINE void tk_add_long(tk_bins *b, tk_i64 *bin, tk_f64 v, int wide) {
  tk_sums *const s = tk_long_sums(b, wide);
  tk_i64 *const to = tk_long_bin(b, bin, wide);
  if (TK_RARELY(!__builtin_isfinite(v))) tk_sum_special(s, bin + 1, to, v);
  else if (wide) tk_sum_float(s, bin + 1, to, tk_bits_f64(v), 52, 11, 52);
  else tk_sum_float(s, bin + 1, to, tk_bits_f32((tk_f32)v), 23, 8, 32);
}

/* tk_unusual_term takes a term that is to be listed, opens the window, or has bits outside it. */
TK_APART void tk_unusual_term(tk_bins *b, tk_i64 *bin, tk_f64 v, int wide) {
  const tk_i64 field = tk_bits_f64(v) >> 52 & 0x7ff;
  if (b->room && tk_list(b, bin, tk_bits_f64(v))) return;
  if (b->limit == 0) {
    if (!b->top && v != 0) b->top = tk_min_i64(tk_max_i64(field + TK_FIRST_MARGIN, b->least_top), b->greatest_top);
    if (b->top) {
      b->limit = tk_power_of_two(b->top);
      b->high = 1.5 * tk_power_of_two(b->top + 2), b->low = 1.5 * tk_power_of_two(b->top + 2 - TK_DIGIT);
    }
  }
  if (v == 0) { /* which is the same in any window */
    if (tk_bits_f64(v) != TK_MINUS_ZERO) *(tk_pair *)bin += (tk_pair){-1ull, 1ull << TK_DIGIT};
  } else if (!tk_add_in_window(b, bin, v)) {
    tk_count_misses(b, v, 1), tk_add_long(b, bin, v, wide);
  }
  if (TK_RARELY(bin[1] & TK_NEARLY_FULL)) tk_spill(b, bin, wide);
}

TK_INLINE void tk_term_float(tk_bins *b, tk_i64 *bin, tk_f64 v, int wide) {
  if (TK_RARELY(!tk_add_in_window(b, bin, v))) tk_unusual_term(b, bin, v, wide);
  else if (TK_RARELY(bin[1] & TK_NEARLY_FULL)) tk_spill(b, bin, wide);
}

/* tk_term_float for a vector, which is cut into digits as a whole. Only the additions go lane by
 * lane, and they would wait long for their addresses. So a statement makes those that it queued the
 * last time, and queues its own. Lanes with nothing to add queue zeros, each for another bin. */
#define TK_ACCUMULATE_FLOAT(wide, first, p, I, index, scale, a, m) do { \
  TK_START_TERMS(1, first, p, I, index, scale, m) \
  TK_CUT_TERMS(0, a) \
  if (TK_RARELY((TK_BITS(all_) & TK_BITS(fits0_)) != TK_EVERY)) { TK_SET_ASIDE(0, wide) TK_IDLE_BUT(fits0_) } \
  TK_ADD_QUEUED(1, wide) \
  TK_QUEUE(0, TK_EVEN_PAIRS(0)), TK_QUEUE(1, TK_ODD_PAIRS(0)); } while (0)

/* Likewise for two terms, of which the second is for the next bin. */
#define TK_ACCUMULATE_FLOATS(wide, first, p, I, index, scale, a, b, m) do { \
  TK_START_TERMS(2, first, p, I, index, scale, m) \
  TK_CUT_TERMS(0, a) TK_CUT_TERMS(1, b) \
  if (TK_RARELY((TK_BITS(all_) & TK_BITS(TK_AND(fits0_, fits1_))) != TK_EVERY)) { \
    TK_SET_ASIDE(0, wide) TK_SET_ASIDE(1, wide) TK_IDLE_BUT(TK_OR(fits0_, fits1_)) } \
  TK_ADD_QUEUED(2, wide) \
  const vu64 even0_ = TK_EVEN_PAIRS(0), even1_ = TK_EVEN_PAIRS(1), odd0_ = TK_ODD_PAIRS(0), odd1_ = TK_ODD_PAIRS(1); \
  TK_QUEUE(0, TK_ZIP_PAIRS(0, even0_, even1_)), TK_QUEUE(1, TK_ZIP_PAIRS(TK_N, even0_, even1_)); \
  TK_QUEUE(2, TK_ZIP_PAIRS(0, odd0_, odd1_)), TK_QUEUE(3, TK_ZIP_PAIRS(TK_N, odd0_, odd1_)); } while (0)
#define TK_EVEN_PAIRS(n) TK_MIX(upper##n##_, lower##n##_, l % 2, l & ~1)
#define TK_ODD_PAIRS(n) TK_MIX(upper##n##_, lower##n##_, l % 2, l | 1)
#define TK_ZIP_PAIRS(from, a, b) TK_MIX(a, b, (from + l) / 2 % 2, (from + l) / 4 * 2 + l % 2)

/* Lane l of TK_MIX is a lane of b if second is 1, and otherwise of a. */
#ifdef __clang__
#define TK_MIX(a, b, second, lane) TK_MAP(u64, ((second) ? b : a)[lane])
#else
#define TK_MIX(a, b, second, lane) __builtin_shuffle(a, b, TK_MAP(u64, (second) * TK_N + (lane)))
#endif

#define TK_START_TERMS(bins, first, p, I, index, scale, m) \
  tk_bins *const bins_ = TK_BINS(first); char *const first_ = (char *)(bins_ + 1); \
  tk_queue##bins *queue_ = &bins_->queued##bins[__COUNTER__ % TK_QUEUES]; \
  const vmask all_ = m; const v##I which_ = index; \
  vu64 at_ = (vu64)__builtin_convertvector((vs##I)which_, vsi64) * scale + ((tk_u64)(p) - (tk_u64)first_); \
  const vf64 up_ = TK_SPLAT(f64, bins_->high), down_ = TK_SPLAT(f64, bins_->low), limit_ = TK_SPLAT(f64, bins_->limit);

/* To compare bits is to leave out -0 too. */
#define TK_CUT_TERMS(n, a) \
  const vf64 terms##n##_ = a, high##n##_ = terms##n##_ + up_, rest##n##_ = terms##n##_ - (high##n##_ - up_), low##n##_ = rest##n##_ + down_; \
  vmask fits##n##_ = TK_AND(TK_COMPARE(f64, lt, TK_ABS(f64, terms##n##_), limit_), TK_COMPARE(u64, eq, (vu64)(low##n##_ - down_), (vu64)rest##n##_)); \
  vu64 upper##n##_ = (vu64)high##n##_ - ((vu64)up_ + 1), lower##n##_ = (vu64)low##n##_ - ((vu64)down_ - (1ull << TK_DIGIT));

#define TK_SET_ASIDE(n, wide) { \
  const tk_u32 unusual_ = TK_BITS(all_) & ~TK_BITS(fits##n##_) & TK_BITS(TK_COMPARE(u64, ne, (vu64)terms##n##_, TK_SPLAT(u64, TK_MINUS_ZERO))); \
  if (TK_RARELY(unusual_)) { \
    vf64 copy_ = terms##n##_; vu64 places_ = at_; \
    const tk_u32 nonzero_ = TK_BITS(all_) & TK_BITS(TK_COMPARE(f64, ne, terms##n##_, (vf64){0})); \
    const tk_u32 taken_ = tk_unusual_terms(bins_, limit_[0], first_ + 16 * n, (tk_u64 *)&places_, (tk_f64 *)&copy_, unusual_, nonzero_, wide); \
    fits##n##_ = TK_AND(fits##n##_, TK_MASK(TK_EVERY & ~taken_)); \
  } \
  fits##n##_ = TK_AND(all_, fits##n##_); \
  upper##n##_ = TK_SELECT(u64, fits##n##_, upper##n##_, (vu64){0}), lower##n##_ = TK_SELECT(u64, fits##n##_, lower##n##_, (vu64){0}); }
#define TK_IDLE_BUT(busy) if (!TK_ANY(busy)) break; at_ = TK_SELECT(u64, busy, at_, TK_IOTA(u64) * 32);

#define TK_ADD_QUEUED(bins, wide) \
  if (bins_->ring) { \
    tk_queue##bins *const ring_ = ((tk_ring *)(first_ + bins_->ring))->queued##bins; \
    const tk_u64 turn_ = bins_->turn++, *const last_ = ring_[(turn_ - 1) % TK_TURNS].at; \
    TK_UNROLL for (int l = 0; l < TK_N; l++) __builtin_prefetch(first_ + last_[l], 0, 2); \
    queue_ = &ring_[turn_ % TK_TURNS]; \
  } \
  if (TK_RARELY(tk_add_queued(first_, queue_->at, queue_->words, TK_N, bins))) tk_spill_queued(bins_, queue_->at, TK_N, bins, wide); \
  TK_UNALIGNED(u64, queue_->at) = TK_MIX(at_, at_, 0, l % (TK_N / 2) * 2 + l / (TK_N / 2));
#define TK_QUEUE(n, a) (TK_UNALIGNED(u64, queue_->words + n * TK_N) = (a))

typedef tk_u64 tk_bin_words __attribute__((vector_size(TK_BYTES), aligned(8), may_alias));
typedef tk_f64 tk_wide_terms __attribute__((vector_size(TK_BYTES), aligned(8), may_alias));
typedef tk_u32 tk_narrow_bits __attribute__((vector_size(TK_BYTES / 2)));
typedef tk_f32 tk_narrow_terms __attribute__((vector_size(TK_BYTES / 2)));

/* tk_add_long for a whole vector with no zero. It returns 0 and adds nothing if that has an infinity or a NaN. */
TK_INLINE int tk_add_longs(tk_bins *b, char *first, const tk_u64 *at, const tk_f64 *terms, const int wide) {
  const int fraction = wide ? 52 : 23, exponent = wide ? 11 : 8, width = wide ? 52 : 32, special = (1 << exponent) - 1;
  tk_sums *const s = tk_long_sums(b, wide);
  const tk_i64 step = s->step;
  const tk_bin_words bits = wide ? *(const tk_bin_words *)terms
    : __builtin_convertvector((tk_narrow_bits)__builtin_convertvector(*(const tk_wide_terms *)terms, tk_narrow_terms), tk_bin_words);
  const tk_bin_words sign = -(bits >> (fraction + exponent)), field = bits >> fraction & special, normal = -field >> 63;
  const tk_bin_words e = field - normal, digit = wide ? e * 5042 >> 18 : e / 32, shift = e - digit * width;
  const tk_bin_words m = (bits & ((1ull << fraction) - 1)) | normal << fraction;
  tk_bin_words low = ((m << shift & (wide ? (1ull << width) - 1 : ~0ull)) ^ sign) - sign, high = (m >> (width - shift) ^ sign) - sign;
  tk_i64 *const planes = (tk_i64 *)(s + 1), next = s->next, used = 0;
  const tk_bin_words bin = (*(const tk_bin_words *)at + (tk_u64)(first - (char *)(b + 1))) / 8;
  tk_bin_words word = (bin >> !wide) + (digit + 4) * (tk_u64)step, flags = bin + (tk_u64)((tk_i64 *)(b + 1) + 1 - planes);
  tk_bin_words plane = 16 << digit | (field + 1) >> exponent; /* odd for an infinity or a NaN */
  TK_IN_MEMORY(low); TK_IN_MEMORY(high); TK_IN_MEMORY(word); TK_IN_MEMORY(flags); TK_IN_MEMORY(plane);
  TK_UNROLL for (int l = 0; l < TK_BYTES / 8; l++) used |= plane[l];
  if (TK_RARELY(used & 1)) return 0;
  if (step > TK_FAR) {
    TK_UNROLL for (int l = 0; l < TK_BYTES / 8; l++) tk_add_term(s, step, 1, &next, planes + (tk_i64)flags[l], planes + word[l], low[l], high[l], wide, width);
  } else {
    TK_UNROLL for (int l = 0; l < TK_BYTES / 8; l++) tk_add_term(s, step, 0, &next, planes + (tk_i64)flags[l], planes + word[l], low[l], high[l], wide, width);
  }
  s->used |= used, s->next = next;
  return 1;
}

/* tk_unusual_terms takes the lanes that have missed a window with some limit, and returns which it has taken.
 * If they are many it takes the others too, which costs less than to go both ways. */
TK_APART tk_u32 tk_unusual_terms(tk_bins *b, tk_f64 limit, char *first, const tk_u64 *at, const tk_f64 *terms, tk_u32 missed, tk_u32 nonzero, int wide) {
  const int misses = __builtin_popcount(missed);
  if (limit != 0) tk_count_misses(b, terms[__builtin_ctz(missed)], misses); /* one stands for all */
  if (limit != 0 && misses > TK_BYTES / 32 && nonzero == TK_LOW(TK_BYTES / 8) &&
      (wide ? tk_add_longs(b, first, at, terms, 1) : tk_add_longs(b, first, at, terms, 0))) return nonzero;
  for (tk_u32 lanes = missed; lanes; lanes &= lanes - 1) {
    const int lane = __builtin_ctz(lanes);
    if (limit != 0) tk_add_long(b, (tk_i64 *)(first + at[lane]), terms[lane], wide);
    else tk_unusual_term(b, (tk_i64 *)(first + at[lane]), terms[lane], wide);
  }
  return missed;
}

/* tk_add_queued returns whether some bin is nearly full. */
TK_INLINE tk_u64 tk_add_queued(char *first, const tk_u64 *at, const tk_u64 *words, int lanes, int bins) {
#if TK_BYTES > 16
  if (bins == 2) {
    tk_two_pairs seen = {0};
    TK_UNROLL for (int l = 0; l < lanes; l++) seen |= *(tk_two_pairs *)(first + at[l]) += ((const tk_two_pairs *)words)[l];
    typedef tk_i64 tk_signed __attribute__((vector_size(32)));
    return !__builtin_ia32_ptestz256((tk_signed)seen, (tk_signed){0, TK_NEARLY_FULL, 0, TK_NEARLY_FULL});
  }
#endif
  tk_pair seen = {0};
  TK_UNROLL for (int l = 0; l < lanes * bins; l++) seen |= ((tk_pair *)(first + at[l / bins]))[l % bins] += ((const tk_pair *)words)[l];
  return seen[1] & TK_NEARLY_FULL;
}

TK_SELDOM void tk_spill_queued(tk_bins *b, const tk_u64 *at, int lanes, int bins, int wide) {
  for (int l = 0; l < lanes * bins; l++) tk_spill(b, (tk_i64 *)((char *)(b + 1) + at[l / bins]) + l % bins * 2, wide);
}
