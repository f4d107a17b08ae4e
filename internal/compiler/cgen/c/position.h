/* A minimum or maximum, and the first position that gives it. OP is MIN or MAX. */
#define TK_BETTER_MIN <
#define TK_BETTER_MAX >
#define TK_IS_FLOAT(T) ((tk_##T)0.5 != 0)
#define TK_NO_POSITION 0x7fffffffffffffff

/* TK_LOCATE joins one value to a total. A NaN beats any number, and -0 is below +0. */
#define TK_LOCATE(T, OP, total, total_at, a, position) { \
  const tk_##T term_ = a; const tk_i64 term_at_ = position; \
  if (!(total TK_BETTER_##OP term_)) { \
    const int sign_ = TK_IS_FLOAT(T) && __builtin_signbit((double)term_), total_sign_ = TK_IS_FLOAT(T) && __builtin_signbit((double)total); \
    const int wins_ = term_ TK_BETTER_##OP total ? 1 : \
                      term_ != total ? term_ != term_ && (total == total || term_at_ < total_at) : \
                      sign_ != total_sign_ ? total_sign_ TK_BETTER_##OP sign_ : term_at_ < total_at; \
    if (wins_) total = term_, total_at = term_at_; \
  } }

/* Each lane of a vector loop has a best value of its own, and where it met that. No branch follows
 * the data, so sorted or equal values cost what others do.
 *
 * Values are held as ranks: integers of type R in the same order, with NaN at the winning end.
 * Positions are held as distances from total##_base, of a signed type D as wide as the values, so
 * that they take no lanes away. Once a vector is too far from the base, the lanes are emptied into
 * the scalar total. */
#define TK_NEAR (1 << 29)
#define TK_FAR 0x7fffffff
#define TK_NAN_RANK_MIN(D) (-TK_NAN_RANK_MAX(D) - 1)
#define TK_NAN_RANK_MAX(D) (tk_##D)(~0ull >> (65 - 8 * sizeof(tk_##D)))
#define TK_RANKS_BETTER_MIN(R, a, b) TK_COMPARE(R, lt, a, b)
#define TK_RANKS_BETTER_MAX(R, a, b) TK_COMPARE(R, gt, a, b)

/* TK_FLIP turns the bits of floats into ranks, and back. */
#define TK_FLIP(T, D, a) ({ \
  v##D bits_ = (v##D)(a); TK_IS_FLOAT(T) ? bits_ ^ (v##D)((vs##D)bits_ < 0) >> 1 : bits_; })
#define TK_RANKS(T, R, D, OP, a) ({ \
  v##T values_ = a; v##R flipped_ = TK_FLIP(T, D, values_); \
  TK_IS_FLOAT(T) ? TK_SELECT(R, TK_COMPARE(T, ne, values_, values_), TK_SPLAT(R, TK_NAN_RANK_##OP(D)), flipped_) : flipped_; })

#define TK_LOCATE_START(T, R, D, total, identity) \
  tk_i64 total##_base = 0; \
  v##R total##_ranks = TK_FLIP(T, D, TK_SPLAT(T, identity)); v##D total##_distances = TK_SPLAT(D, TK_FAR)
#define TK_LOCATE_END(T, R, D, OP, total, total_at) { \
  const v##R rank_ = TK_SPLAT(R, TK_ACROSS(R, TK_##OP, total##_ranks)); \
  const v##D tied_ = TK_SELECT(D, TK_COMPARE(R, eq, total##_ranks, rank_), total##_distances, TK_SPLAT(D, TK_FAR)); \
  const tk_##D distance_ = TK_ACROSS(D, TK_MIN, tied_); \
  const v##T best_ = (v##T)TK_FLIP(T, D, rank_); \
  if (distance_ != TK_FAR) TK_LOCATE(T, OP, total, total_at, best_[0], total##_base + distance_) }

/* The first lane is at position first, and each other one step further. A lane outside m must hold
 * the identity. Emptied lanes keep their ranks, since no worse value can matter any more. */
#define TK_LOCATE_LANES(T, R, D, OP, total, total_at, first, step, a, m) { \
  const tk_i64 first_ = first; \
  if (TK_RARELY((tk_u64)(first_ - total##_base + TK_NEAR) > 2 * TK_NEAR)) { \
    TK_LOCATE_END(T, R, D, OP, total, total_at) \
    total##_base = first_, total##_distances = TK_SPLAT(D, TK_FAR); \
  } \
  const v##R ranks_ = TK_RANKS(T, R, D, OP, a); \
  const v##D far_ = TK_SPLAT(D, TK_FAR), here_ = TK_RAMP(D, first_ - total##_base, step); \
  const v##D kept_ = TK_SELECT(D, TK_RANKS_BETTER_##OP(R, ranks_, total##_ranks), far_, total##_distances); \
  const v##D offered_ = TK_SELECT(D, TK_AND_NOT(m, TK_RANKS_BETTER_##OP(R, total##_ranks, ranks_)), here_, far_); \
  total##_ranks = TK_##OP(R, total##_ranks, ranks_), total##_distances = TK_MIN(D, kept_, offered_); }
