/* AVX-512. Instructions are written as assembly, which takes its width from its
 * operands, reads the same to every compiler and needs no large header. */
#if TK_BYTES == 64
#define TK_LIST_4 TK_LIST16
#define TK_LIST_8 TK_LIST8
#define TK_IOTA_8 0, 1, 2, 3, 4, 5, 6, 7
#define TK_IOTA_4 TK_IOTA_8, 8, 9, 10, 11, 12, 13, 14, 15

#define TK_MASK_TYPE tk_u16
#define TK_ALL ((vmask)TK_EVERY)
#define TK_BITS(m) ((tk_u32)(m))
#define TK_MASK(bits) ((vmask)(bits))
#define TK_ANY(m) ((m) != 0)
#define TK_LOGIC(op, a, b) ({ vmask r_; __asm__(op " %2, %1, %0" : "=k"(r_) : "k"((vmask)(a)), "k"((vmask)(b))); r_; })
#define TK_AND(a, b) TK_LOGIC("kandw", a, b)
#define TK_AND_NOT(a, b) TK_LOGIC("kandnw", b, a)
#define TK_OR(a, b) TK_LOGIC("korw", a, b)
#define TK_XOR(a, b) TK_LOGIC("kxorw", a, b)
#define TK_NOT(a) TK_XOR(a, TK_ALL)
#define TK_KNOWN_ALL(m) (__builtin_constant_p(m) && TK_IS_ALL(m))

#define TK_CMP_f32 "vcmp"
#define TK_CMP_f64 "vcmp"
#define TK_CMP_i32 "vpcmp"
#define TK_CMP_u32 "vpcmp"
#define TK_CMP_i64 "vpcmp"
#define TK_CMP_u64 "vpcmp"
#define TK_SIGN_f32 "ps"
#define TK_SIGN_f64 "pd"
#define TK_SIGN_i32 "d"
#define TK_SIGN_u32 "ud"
#define TK_SIGN_i64 "q"
#define TK_SIGN_u64 "uq"
#define TK_TEST(T, code, a, b) ({ \
  vmask r_; __asm__(TK_CMP_##T TK_SIGN_##T " $" #code ", %2, %1, %0" : "=k"(r_) : "v"(a), TK_SOURCE(b)); r_; })
#define TK_TEST_eq(T, a, b) TK_TEST(T, 0, a, b)
#define TK_TEST_lt(T, a, b) TK_TEST(T, 1, a, b)
#define TK_TEST_le(T, a, b) TK_TEST(T, 2, a, b)
#define TK_TEST_ne(T, a, b) TK_TEST(T, 4, a, b)
#define TK_TEST_gt(T, a, b) TK_TEST(T, 1, b, a)
#define TK_TEST_ge(T, a, b) TK_TEST(T, 2, b, a)
#define TK_COMPARE(T, op, a, b) TK_TEST_##op(T, a, b)
#define TK_SELECT(T, m, a, b) ({ \
  v##T r_; __asm__("vblendm" TK_P_##T " %2, %3, %0%{%1%}" : "=v"(r_) : "Yk"((vmask)(m)), TK_SOURCE(a), "v"(b)); r_; })

#define TK_MIN(T, a, b) TK_BINARY(T, "vpmin" TK_ORDER_##T, a, b)
#define TK_MAX(T, a, b) TK_BINARY(T, "vpmax" TK_ORDER_##T, a, b)
#define TK_ORDER_i32 "sd"
#define TK_ORDER_u32 "ud"
#define TK_ORDER_i64 "sq"
#define TK_ORDER_u64 "uq"
#define TK_NUMBER_MIN(T, a, b) TK_BINARY(T, "vrange" TK_P_##T " $4,", a, b)
#define TK_NUMBER_MAX(T, a, b) TK_BINARY(T, "vrange" TK_P_##T " $5,", a, b)
/* The sign is that of both orders, and the rest that of either. */
#define TK_FMAX(T, a, b) ({ \
  v##T x_ = a, y_ = b, z_ = TK_GREATER(T, x_, y_); \
  __asm__("vpternlogd $0xd4, %2, %1, %0" : "+v"(z_) : "v"(TK_GREATER(T, y_, x_)), "v"(TK_SPLAT(T, -0.0))); z_; })
#define TK_ROUNDER "vrndscale"
#define TK_SIGNED_TO_F64(a) TK_CONVERT(f64, i64, a)
#define TK_F64_TO_SIGNED(a) TK_CONVERT(i64, f64, a)

#define TK_LOAD(T, M, p, m) ({ \
  v##T r_; tk_i64 at_ = p; \
  if (TK_KNOWN_ALL(m) && sizeof(tk_##M) >= 4) r_ = TK_UNALIGNED(T, at_); \
  else if (TK_KNOWN_ALL(m)) __asm__(TK_READ_##M " %1, %0" : "=v"(r_) : "m"(TK_BLOCK(M, at_))); \
  else { TK_TOUCH(at_); __asm__(TK_READ_##M " %1, %0%{%2%}%{z%}" : "=v"(r_) : "m"(TK_BLOCK(M, at_)), "Yk"((vmask)(m))); } \
  r_; })
#define TK_STORE(T, M, p, a, m) { \
  tk_i64 at_ = p; v##T a_ = a; \
  if (TK_KNOWN_ALL(m) && sizeof(tk_##M) >= 4) TK_UNALIGNED(T, at_) = a_; \
  else if (TK_KNOWN_ALL(m)) __asm__ volatile(TK_WRITE_##M " %1, %0" : "=m"(TK_BLOCK(M, at_)) : "v"(a_)); \
  else { TK_TOUCH(at_); __asm__ volatile(TK_WRITE_##M " %1, %0%{%2%}" : "+m"(TK_BLOCK(M, at_)) : "v"(a_), "Yk"((vmask)(m))); } }
#define TK_WRITE_i8 "vpmovdb"
#define TK_WRITE_u8 "vpmovdb"
#define TK_WRITE_i16 "vpmovdw"
#define TK_WRITE_u16 "vpmovdw"
#define TK_WRITE_i32 "vmovups"
#define TK_WRITE_u32 "vmovups"
#define TK_WRITE_f32 "vmovups"
#define TK_WRITE_i64 "vmovupd"
#define TK_WRITE_u64 "vmovupd"
#define TK_WRITE_f64 "vmovupd"

/* TK_SLIDE moves b up by d lanes, and the top lanes of a come in below. */
#define TK_SLIDE(T, a, b, d) ({ \
  v##T r_; __asm__("valign" TK_LETTER_##T " %3, %2, %1, %0" : "=v"(r_) : "v"(b), "v"(a), "i"((TK_N - (d)) & 15)); r_; })
#define TK_TURN(T, ring, n) { \
  v##T first_ = ring[0]; \
  TK_UNROLL for (int j = 0; j < TK_RING; j++) \
    __asm__("vpermt2" TK_P_##T " %2, %1, %0" \
            : "+v"(ring[j]) : "v"(TK_IOTA(b##T) + (tk_u32)n), "v"(j + 1 < TK_RING ? ring[(j + 1) % TK_RING] : first_)); }
#define TK_LETTER_f32 "d"
#define TK_LETTER_i32 "d"
#define TK_LETTER_u32 "d"
#define TK_LETTER_f64 "q"
#define TK_LETTER_i64 "q"
#define TK_LETTER_u64 "q"

/* A window is three vectors of the row at p, the middle one at x + centre. The
 * points read `before` elements behind that and `after` ahead. The window looks
 * further ahead by its slack, so its loop must stop that much earlier. */
#define TK_WINDOW_AT(T, p, shift) (tk_i64)((tk_u64)(p) + (tk_u64)x * sizeof(tk_##T) + (shift) * sizeof(tk_##T))
#define TK_WINDOW(T, w, p, centre, before, after) \
  v##T w##_back, w = {0}, w##_next = TK_UNALIGNED(T, TK_WINDOW_AT(T, p, centre)); \
  if (before) w = TK_LOAD(T, T, TK_WINDOW_AT(T, p, centre - TK_N), TK_MASK(TK_EVERY & ~TK_LOW(TK_N - before)))
#define TK_ADVANCE(T, w, p, centre, before, after) \
  w##_back = w, w = after ? w##_next : TK_UNALIGNED(T, TK_WINDOW_AT(T, p, centre)); \
  if (after) w##_next = TK_UNALIGNED(T, TK_WINDOW_AT(T, p, centre + TK_N))
#define TK_SLACK(after) (TK_N - after)
#define TK_PEEK(T, w, p, d) \
  (d == 0 ? w : d == TK_N ? w##_next : d < 0 ? TK_SLIDE(T, w##_back, w, -(d)) : TK_SLIDE(T, w, w##_next, TK_N - (d)))

/* Element `phase` of every k. If that is part of a 32-bit word, a mask of bytes
 * picks it. Otherwise the lanes' elements lie in k vectors, each of which is
 * moved under its own mask and permuted. Structs may be read whole. */
#define TK_PERMUTE(T, index, a) TK_BINARY(T, "vperm" TK_P_##T, index, a)
#define TK_WORD_BYTES(M, m) (TK_DEPOSIT(m, 0x1111111111111111ull >> (64 - 4 * TK_N)) * TK_LOW(sizeof(tk_##M)))
#define TK_DEPOSIT(m, places) (TK_KNOWN_ALL(m) ? (places) : __builtin_ia32_pdep_di(m, places))
#define TK_EARLIER(j, k, phase) (((j) * TK_N - phase + k - 1) / k)
#define TK_SPREAD(m, j, k, phase) (vmask)({ \
  const tk_u32 places_ = ((1ull << 24 / k * k) - 1) / TK_LOW(k) << (TK_EARLIER(j, k, phase) * k + phase - j * TK_N) & TK_EVERY; \
  TK_KNOWN_ALL(m) ? places_ : __builtin_ia32_pdep_si(m >> TK_EARLIER(j, k, phase), places_); })
#define TK_LOAD_SPACED(T, M, p, k, phase, whole, m) ({ \
  tk_i64 p_ = p; const vmask m_ = m; v##T sum_ = {0}; \
  if (k * sizeof(tk_##M) == 4) { \
    __asm__("vmovdqu8 %1, %0%{%2%}%{z%}" : "=v"(sum_) : "m"(TK_BLOCK(T, p_ + phase * sizeof(tk_##M))), "Yk"(TK_WORD_BYTES(M, m_))); \
    if ((tk_##M) - 1 < 0) sum_ = (v##T)((vb##T)sum_ - (((vb##T)sum_ & 1 << (8 * sizeof(tk_##M) - 1) % 32) << 1)); \
  } else TK_UNROLL for (int j = 0; j < k; j++) { \
    const vmask places = whole && TK_KNOWN_ALL(m_) ? TK_ALL : TK_SPREAD(m_, j, k, phase); \
    v##T part_ = TK_LOAD(T, M, p_ + j * TK_N * sizeof(tk_##M), places); \
    __asm__("vperm" TK_P_##T " %2, %1, %0%{%3%}" : "+v"(sum_) \
            : "v"(TK_IOTA(b##T) * k + phase), "v"(part_), "Yk"((vmask)~TK_LOW(TK_EARLIER(j, k, phase)))); \
  } sum_; })
#define TK_STORE_SPACED(T, M, p, k, phase, a, m) { \
  tk_i64 p_ = p; const vmask m_ = m; v##T whole_ = a; \
  if (k * sizeof(tk_##M) == 4) \
    __asm__ volatile("vmovdqu8 %1, %0%{%2%}" : "+m"(TK_BLOCK(T, p_ + phase * sizeof(tk_##M))) : "v"(whole_), "Yk"(TK_WORD_BYTES(M, m_))); \
  else TK_UNROLL for (int j = 0; j < k; j++) { \
    const vmask places = TK_SPREAD(m_, j, k, phase); \
    TK_STORE(T, M, p_ + j * TK_N * sizeof(tk_##M), TK_PERMUTE(T, (TK_IOTA(b##T) + j * TK_N) / k, whole_), places) \
  } }

/* Element (first + lane) / c. Only those between the active lanes' are read. */
#define TK_LOAD_REPEATED(T, M, p, first, c, m) ({ \
  tk_u64 f_ = first; tk_u32 on_ = m, phase_ = f_ % c; \
  const vmask window_ = on_ ? (2u << (phase_ + 31 - __builtin_clz(on_)) / c) - (1u << (phase_ + __builtin_ctz(on_)) / c) : 0; \
  TK_PERMUTE(T, __builtin_convertvector(TK_RAMP(u32, phase_, 1) / c, vb##T), \
             TK_LOAD(T, M, p + f_ / c * sizeof(tk_##M), window_)); })

/* The gather instructions are slower than single loads on many CPUs that have them. */
#define TK_GATHER TK_GATHER_LANES

/* A table of a few registers is permuted, two registers at a time. */
#define TK_LOOK_UP(T, p, len, index) ({ \
  tk_i64 p_ = p; vb##T i_ = index; v##T found_; \
  TK_UNROLL for (int j = 0; j < len; j += 2 * TK_N) { \
    const vmask low_ = TK_LOW(tk_min_i32(len - j, TK_N)), high_ = TK_LOW(tk_max_i32(tk_min_i32(len - j - TK_N, TK_N), 0)); \
    v##T pair_ = TK_LOAD(T, T, p_ + j * sizeof(tk_##T), low_); \
    __asm__("vpermt2" TK_P_##T " %2, %1, %0" : "+v"(pair_) : "v"(i_), "v"(TK_LOAD(T, T, p_ + (j + TK_N) * sizeof(tk_##T), high_))); \
    found_ = j ? TK_SELECT(T, TK_COMPARE(u32, lt, __builtin_convertvector(i_, vu32), TK_SPLAT(u32, j)), found_, pair_) : pair_; \
  } found_; })
#endif
