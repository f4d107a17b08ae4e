/* AVX2, SSE2 and NEON, where a mask is a vector of the widest lanes. */
#if TK_BYTES < 64
#define TK_MASK_4 vsi32
#define TK_MASK_8 vsi64
#define TK_MASK_TYPE TK_JOIN(TK_MASK_, TK_WIDTH)
#define TK_ALL (~(vmask){0})
#define TK_WEIGHTS (((vmask){0} + 1) << (vmask){TK_JOIN(TK_IOTA_, TK_WIDTH)})
#define TK_MASK(bits) ((vmask)((TK_WEIGHTS & (int)(bits)) == TK_WEIGHTS))
#define TK_ANY(m) (TK_BITS(m) != 0)
#define TK_AND(a, b) ((a) & (b))
#define TK_AND_NOT(a, b) ((a) & ~(b))
#define TK_OR(a, b) ((a) | (b))
#define TK_XOR(a, b) ((a) ^ (b))
#define TK_NOT(a) (~(a))

#define TK_IS_eq ==
#define TK_IS_ne !=
#define TK_IS_lt <
#define TK_IS_le <=
#define TK_IS_gt >
#define TK_IS_ge >=
#define TK_OWN_MASK(T, op, a, b) ((vs##T)(a) TK_IS_##op (vs##T)(b))
#define TK_COMPARE(T, op, a, b) __builtin_convertvector(TK_OWN_MASK(T, op, a, b), vmask)
#define TK_FIT(T, m) __builtin_convertvector(m, vb##T)
#define TK_SELECT(T, m, a, b) TK_BLEND(T, TK_FIT(T, m), a, b)
#define TK_PICK_IF(T, op, a, b) ({ v##T x_ = a, y_ = b; TK_BLEND(T, (vb##T)TK_OWN_MASK(T, op, x_, y_), x_, y_); })
#define TK_MIN(T, a, b) TK_PICK_IF(T, lt, a, b)
#define TK_MAX(T, a, b) TK_PICK_IF(T, gt, a, b)
#define TK_NUMBER_MIN TK_FMIN
#define TK_NUMBER_MAX TK_FMAX

#define TK_SLIDE(T, a, b, d) ({ v##T x_ = a, y_ = b; TK_MAP(T, (l < (d) ? x_ : y_)[(l + TK_N - (d)) % TK_N]); })
#define TK_TURN(T, ring, n) { \
  v##T twice_[2 * TK_RING]; \
  TK_UNROLL for (int j = 0; j < TK_RING; j++) twice_[j] = twice_[j + TK_RING] = ring[j]; \
  TK_UNROLL for (int j = 0; j < TK_RING; j++) ring[j] = TK_UNALIGNED(T, (tk_##T *)(twice_ + j) + n); }
#define TK_WINDOW(T, w, p, centre, before, after)
#define TK_ADVANCE(T, w, p, centre, before, after)
#define TK_SLACK(after) 0
#define TK_PEEK(T, w, p, d) TK_UNALIGNED(T, p)
#define TK_LOAD_SPACED(T, M, p, k, phase, whole, m) TK_LOAD_STRIDED(T, M, (p) + phase * sizeof(tk_##M), k * sizeof(tk_##M), m)
#define TK_STORE_SPACED(T, M, p, k, phase, a, m) TK_STORE_STRIDED(T, M, (p) + phase * sizeof(tk_##M), k * sizeof(tk_##M), a, m)
#define TK_LOAD_REPEATED TK_REPEAT_LANES
#define TK_GATHER TK_GATHER_LANES
#define TK_LOOK_UP(T, p, len, index) ({ const tk_##T *p_ = (const tk_##T *)(p); vb##T i_ = index; TK_MAP(T, p_[i_[l]]); })
#define TK_LOAD_WHOLE(T, M, p) (sizeof(tk_##M) >= 4 ? TK_UNALIGNED(T, p) : TK_EXTEND(T, M, p))
#define TK_STORE_WHOLE(T, M, p, a) { \
  if (sizeof(tk_##M) >= 4) TK_UNALIGNED(T, p) = a; \
  else { __auto_type packed_ = TK_NARROW(M, a); __builtin_memcpy((void *)(p), &packed_, TK_N * sizeof(tk_##M)); } }
/* With no masked move, a load takes the idle lanes too if they share a page with one that is in use.
 * That cannot fault, though an address sanitizer would object. */
#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define TK_IN_ONE_PAGE(p, bytes) 0
#else
#define TK_IN_ONE_PAGE(p, bytes) (((p) & 4095) <= 4096 - (bytes))
#endif
#define TK_LOAD(T, M, p, m) ({ \
  tk_u64 at_ = p; vmask m_ = m; v##T got_; const int every_ = TK_IS_ALL(m_); \
  if (TK_MASKED_MOVES(M) && !__builtin_constant_p(every_)) TK_LOAD_MASKED(T, M, got_, at_, m_); \
  else if (!__builtin_constant_p(every_) && !TK_RARELY(!TK_ANY(m_) || !TK_IN_ONE_PAGE(at_, TK_N * sizeof(tk_##M)))) \
    got_ = TK_SELECT(T, m_, TK_LOAD_WHOLE(T, M, at_), (v##T){0}); \
  else if (!TK_RARELY(!every_)) got_ = TK_LOAD_WHOLE(T, M, at_); \
  else got_ = TK_READ_LANES(T, M, at_ + l * sizeof(tk_##M), m_); \
  got_; })
#define TK_STORE(T, M, p, a, m) { \
  tk_u64 at_ = p; vmask m_ = m; v##T a_ = a; \
  if (TK_IS_ALL(m_)) TK_STORE_WHOLE(T, M, at_, a_) \
  else if (TK_MASKED_MOVES(M)) TK_STORE_MASKED(T, M, at_, a_, m_); \
  else { v##T copy_ = a_; TK_EACH(m_) ((tk_##M *)at_)[lane] = copy_[lane]; } }

#if TK_BYTES == 32
#define TK_LIST_4 TK_LIST8
#define TK_LIST_8 TK_LIST4
#define TK_IOTA_8 0, 1, 2, 3
#define TK_IOTA_4 0, 1, 2, 3, 4, 5, 6, 7
#define TK_ROUNDER "vround"
#define TK_BLEND(T, m, a, b) ({ v##T r_; __asm__("vblendv" TK_P_##T " %1, %2, %3, %0" : "=x"(r_) : "x"(m), "x"(a), "x"(b)); r_; })
#define TK_EXTEND(T, M, p) ({ v##T r_; __asm__(TK_READ_##M " %1, %0" : "=x"(r_) : "m"(TK_BLOCK(M, p))); r_; })
#define TK_MASKED_MOVES(M) (sizeof(tk_##M) >= 4)
#define TK_LOAD_MASKED(T, M, r, p, m) \
  ({ TK_TOUCH(p); __asm__("vmaskmov" TK_P_##T " %1, %2, %0" : "=x"(r) : "m"(TK_BLOCK(M, p)), "x"(TK_FIT(T, m))); })
#define TK_STORE_MASKED(T, M, p, a, m) \
  ({ TK_TOUCH(p); __asm__ volatile("vmaskmov" TK_P_##T " %1, %2, %0" : "+m"(TK_BLOCK(M, p)) : "x"(a), "x"(TK_FIT(T, m))); })
#else
#define TK_LIST_4 TK_LIST4
#define TK_LIST_8 TK_LIST2
#define TK_IOTA_8 0, 1
#define TK_IOTA_4 0, 1, 2, 3
#define TK_BLEND(T, m, a, b) ({ vb##T mask_ = m; (v##T)((mask_ & (vb##T)(a)) | (~mask_ & (vb##T)(b))); })
/* Small elements are doubled until they fill their lanes, then shifted down. */
#define TK_EXTEND(T, M, p) ({ \
  vu32 raw_ = {0}; __builtin_memcpy(&raw_, (const void *)(p), TK_N * (sizeof(tk_##M) % 4)); \
  if (sizeof(tk_##M) == 1) raw_ = TK_DOUBLE_BYTES(raw_); \
  raw_ = TK_DOUBLE_WORDS(raw_); \
  const int pad_ = 32 - 8 * sizeof(tk_##M) & 31; \
  __builtin_convertvector((tk_##M) - 1 < 0 ? (vu32)((vsi32)raw_ >> pad_) : raw_ >> pad_, v##T); })
#define TK_MASKED_MOVES(M) 0
#define TK_LOAD_MASKED(T, M, r, p, m) (void)0
#define TK_STORE_MASKED(T, M, p, a, m) (void)0
#define TK_MUL_HIGH(a, b) ({ vu32 x_ = a, y_ = b; TK_MAP(u32, (tk_u64)x_[l] * y_[l] >> 32); })
/* TK_PADDED runs one instruction on vectors that may fill only half a register. */
#define TK_PADDED(T, op, reg, a, b) ({ \
  union { v##T part; tk_u64 __attribute__((vector_size(16))) whole; } u_ = {.whole = {0}}, w_ = u_; \
  u_.part = a, w_.part = b; __asm__(op : "+" reg(u_.whole) : reg(w_.whole)); u_.part; })
#endif

#ifdef __x86_64__
typedef tk_i64 tk_words __attribute__((vector_size(TK_BYTES)));
/* gcc does not fold the instruction, so a constant full mask is spotted first. */
#define TK_BITS(m) ({ \
  vmask mask_ = m; const tk_words words_ = (tk_words)mask_; \
  const tk_i64 full_ = words_[0] & words_[1] & words_[TK_BYTES / 8 - 2] & words_[TK_BYTES / 8 - 1]; \
  __builtin_constant_p(full_) && full_ == -1 ? TK_EVERY : TK_SIGNS(mask_); })
#define TK_SIGNS(m) (TK_WIDTH == 4 ? TK_SIGNS_OF(ps, float, m) : TK_SIGNS_OF(pd, double, m))
#if TK_BYTES == 32
#define TK_SIGNS_OF(p, F, m) (tk_u32) __builtin_ia32_movmsk##p##256((F __attribute__((vector_size(32))))(m))
#else
#define TK_SIGNS_OF(p, F, m) (tk_u32) __builtin_ia32_movmsk##p((F __attribute__((vector_size(16))))(m))
#define TK_LESSER(T, a, b) TK_PADDED(T, "min" TK_P_##T " %1, %0", "x", a, b)
#define TK_GREATER(T, a, b) TK_PADDED(T, "max" TK_P_##T " %1, %0", "x", a, b)
#define TK_SQRT(T, a) TK_PADDED(T, "sqrt" TK_P_##T " %0, %0", "x", a, u_.part)
#define TK_DOUBLE_BYTES(a) TK_PADDED(u32, "punpcklbw %0, %0", "x", a, a)
#define TK_DOUBLE_WORDS(a) TK_PADDED(u32, "punpcklwd %0, %0", "x", a, a)
#define TK_MUL_LOW(a, b) TK_PADDED(u64, "pmuludq %1, %0", "x", a, b)
#define TK_ROUND(T, how, a) ({ v##T x_ = a; TK_MAP(T, tk_##how##_##T(x_[l])); })
#define TK_FMA(T, a, b, c) ({ v##T x_ = a, y_ = b, z_ = c; TK_MAP(T, tk_fma_##T(x_[l], y_[l], z_[l])); })
#define TK_BYPASS(T, p, a) TK_UNALIGNED(T, p) = a
#endif
#define TK_NARROW(M, a) ({ \
  vsi32 low_ = __builtin_convertvector(a, vsi32); \
  union { vsi32 all; int __attribute__((vector_size(16))) half[2]; } u_ = {.half = {{0}}}; \
  u_.all = sizeof(tk_##M) == 1 ? low_ & 255 : (vsi32)((vu32)low_ << 16) >> 16; \
  short __attribute__((vector_size(16))) s_ = __builtin_ia32_packssdw128(u_.half[0], u_.half[1]); \
  sizeof(tk_##M) == 1 ? (__typeof__(s_))__builtin_ia32_packuswb128(s_, s_) : s_; })
#define TK_FMAX(T, a, b) (-TK_FMIN(T, -(a), -(b)))
/* There is no conversion to 64 bits. A float this small, once truncated, is the low bits of its sum with 1.5 * 2^52. */
#if TK_BYTES == 32
#define TK_F64_TO_SIGNED(a) ({ \
  const vf64 x_ = a, shift_ = TK_SPLAT(f64, 0x1.8p52); \
  TK_RARELY(TK_ANY(TK_COMPARE(f64, ge, TK_ABS(f64, x_), TK_SPLAT(f64, 0x1p51)))) ? TK_CONVERT(i64, f64, x_) \
    : (vi64)(TK_ROUND(f64, trunc, x_) + shift_) - (vi64)shift_; })
#else
#define TK_F64_TO_SIGNED(a) TK_CONVERT(i64, f64, a)
#endif
/* Nor is there one from 64 bits, so each half becomes a mantissa. */
#define TK_SIGNED_TO_F64(a) ({ \
  vu64 x_ = a; \
  ((vf64)(x_ >> 32 ^ 0x4530000080000000ull) - 0x1.00000801p84) + (vf64)((x_ & 0xffffffffull) | 0x4330000000000000ull); })
#else
#define TK_BITS(m) ({ vmask set_ = (m) & TK_WEIGHTS; (tk_u32)(set_[0] | set_[1] | set_[TK_N - 2] | set_[TK_N - 1]); })
#define TK_PAIRWISE(op, lanes, a) TK_PADDED(u32, op " %0." lanes ", %0." lanes ", %0." lanes, "w", a, u_.part)
#define TK_DOUBLE_BYTES(a) TK_PAIRWISE("zip1", "16b", a)
#define TK_DOUBLE_WORDS(a) TK_PAIRWISE("zip1", "8h", a)
#define TK_NARROW(M, a) ({ \
  vu32 low_ = TK_PAIRWISE("uzp1", "8h", __builtin_convertvector(a, vu32)); \
  sizeof(tk_##M) == 1 ? TK_PAIRWISE("uzp1", "16b", low_) : low_; })
#define TK_NEON_f32(i) "%" #i ".4s"
#define TK_NEON_f64(i) "%" #i ".2d"
#define TK_NEON_UNARY(T, op, a) TK_PADDED(T, op " " TK_NEON_##T(0) ", " TK_NEON_##T(0), "w", a, u_.part)
#define TK_NEON_BINARY(T, op, a, b) TK_PADDED(T, op " " TK_NEON_##T(0) ", " TK_NEON_##T(0) ", " TK_NEON_##T(1), "w", a, b)
#define TK_FMIN(T, a, b) TK_NEON_BINARY(T, "fmin", a, b)
#define TK_FMAX(T, a, b) TK_NEON_BINARY(T, "fmax", a, b)
#define TK_LESSER TK_FMIN
#define TK_GREATER TK_FMAX
#define TK_SQRT(T, a) TK_NEON_UNARY(T, "fsqrt", a)
#define TK_ROUND(T, how, a) TK_NEON_UNARY(T, TK_MODE_##how, a)
#define TK_MODE_roundeven "frintn"
#define TK_MODE_floor "frintm"
#define TK_MODE_ceil "frintp"
#define TK_MODE_trunc "frintz"
#define TK_FMA(T, a, b, c) ({ v##T r_ = c; __asm__("fmla %0.2d, %1.2d, %2.2d" : "+w"(r_) : "w"(a), "w"(b)); r_; })
#define TK_MUL_LOW(a, b) ({ \
  vu64 r_; __asm__("umull %0.2d, %1.2s, %2.2s" : "=w"(r_) : "w"(TK_CONVERT(u32, u64, a)), "w"(TK_CONVERT(u32, u64, b))); r_; })
#define TK_SIGNED_TO_F64(a) TK_CONVERT(f64, i64, a)
#define TK_F64_TO_SIGNED(a) TK_CONVERT(i64, f64, a)
#define TK_BYPASS(T, p, a) TK_UNALIGNED(T, p) = a
#define TK_FENCE() (void)0
#endif
#endif
