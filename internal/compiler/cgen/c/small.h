/* Vectors with lanes of 8 or 16 bits. A mask is such a vector too. */
#if defined(__x86_64__) && TK_BYTES >= 32
#define TK_HAS_SMALL 1
#define TK_SMALL(T) tk_##T __attribute__((vector_size(TK_BYTES)))
#define TK_SMALL_LANES(T) (TK_BYTES / (tk_i64)sizeof(T))
#define TK_SMALL_LOOP(T, guard) for (; guard && end - x >= TK_SMALL_LANES(tk_##T); x += TK_SMALL_LANES(tk_##T))
#define TK_SMALL_TYPES(T) typedef tk_##T small; typedef TK_SMALL(T) vsmall; enum { lanes = TK_SMALL_LANES(small) }
/* The next vector is moved back so that it stores at an aligned address, or ends with the segment. */
#define TK_SMALL_BACK_UP(M, p, may) { \
  const tk_i64 left_ = end - x - lanes, skew_ = (tk_u64)(p) / sizeof(tk_##M) % lanes; \
  if (TK_RARELY(skew_ || left_ < lanes) && left_ && may) x -= tk_max_i64(skew_, lanes - left_); }
/* The processor by itself does not fetch a single row fast enough. */
#define TK_SMALL_FETCH(p) TK_TOUCH((tk_u64)(p) + 2048)

#define TK_SMALL_SPLAT(a) ((vsmall){0} + (small)(a))
#define TK_SMALL_SELECT(m, a, b) (((m) & (a)) | (~(m) & (b)))
#define TK_SMALL_INFIX(T, a, op, b) ({ typedef TK_SMALL(T) as_; (vsmall)((as_)(a) op (as_)(b)); })
#define TK_SMALL_SHIFT(T, a, count) ({ typedef TK_SMALL(T) as_; (vsmall)((as_)(a) >> count); })
#define TK_SMALL_BINARY(op, a, b) ({ vsmall r_; __asm__(op " %2, %1, %0" : "=" TK_REGISTER(r_) : TK_REGISTER(a), TK_SOURCE(b)); r_; })
#define TK_SMALL_HIGH(a, factor) TK_SMALL_BINARY("vpmulhuw", TK_SMALL_SPLAT(factor), a)
#define TK_SMALL_MIN(T, a, b) TK_SMALL_BINARY("vpmin" TK_KIND_##T, a, b)
#define TK_SMALL_MAX(T, a, b) TK_SMALL_BINARY("vpmax" TK_KIND_##T, a, b)
#define TK_KIND_u8 "ub"
#define TK_KIND_i8 "sb"
#define TK_KIND_u16 "uw"
#define TK_KIND_i16 "sw"

#define TK_SMALL_AT(p) (*({ typedef vsmall loose_ __attribute__((aligned(1))); (loose_ *)(p); }))
#define TK_SMALL_LOAD(M, p) ({ \
  vsmall r_; \
  if (sizeof(tk_##M) == sizeof(small)) r_ = TK_SMALL_AT(p); \
  else if ((tk_##M) - 1 < 0) __asm__("vpmovsxbw %1, %0" : "=" TK_REGISTER(r_) : "m"(*(struct { tk_i8 e[lanes]; } *)(p))); \
  else __asm__("vpmovzxbw %1, %0" : "=" TK_REGISTER(r_) : "m"(*(struct { tk_u8 e[lanes]; } *)(p))); \
  r_; })
#define TK_SMALL_PUT(p, a, stream) \
  if (TK_RARELY(stream) && (tk_u64)(p) % sizeof a == 0) __asm__ volatile("vmovntps %1, %0" : "=m"(*(__typeof__(a) *)(p)) : TK_REGISTER(a)); \
  else __builtin_memcpy((void *)(p), &a, sizeof a)
#define TK_SMALL_STORE(M, p, a, stream) { \
  typedef tk_u8 bytes_ __attribute__((vector_size(lanes))); \
  vsmall whole_ = a; \
  if (sizeof(tk_##M) == sizeof(small)) { TK_SMALL_PUT(p, whole_, stream); } \
  else { \
    bytes_ narrow_ = __builtin_convertvector(whole_, bytes_); \
    __asm__("" : "+" TK_REGISTER(narrow_)); /* narrowing straight to memory is slower */ \
    TK_SMALL_PUT(p, narrow_, stream); \
  } }
#endif
