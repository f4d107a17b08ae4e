/* Vectors of TK_HALVES lanes of 16 bits. A mask is such a vector too. */
#if defined(__x86_64__) && TK_BYTES >= 32
#define TK_HALVES (TK_BYTES / 2)
typedef tk_u16 tk_halves __attribute__((vector_size(TK_BYTES)));
typedef tk_i16 tk_signed_halves __attribute__((vector_size(TK_BYTES)));
typedef tk_u8 tk_half_bytes __attribute__((vector_size(TK_HALVES)));

#define TK_HALF_SPLAT(a) ((tk_halves){0} + (tk_u16)(a))
#define TK_HALF_SELECT(m, a, b) (((m) & (a)) | (~(m) & (b)))
#define TK_HALF_BINARY(op, a, b) ({ tk_halves r_; __asm__(op " %2, %1, %0" : "=" TK_REGISTER(r_) : TK_REGISTER(a), TK_REGISTER(b)); r_; })
#define TK_HALF_HIGH(a, factor) TK_HALF_BINARY("vpmulhuw", a, TK_HALF_SPLAT(factor))
#define TK_HALF_MIN(V, a, b) TK_HALF_BINARY("vpmin" TK_KIND_##V, a, b)
#define TK_HALF_MAX(V, a, b) TK_HALF_BINARY("vpmax" TK_KIND_##V, a, b)
#define TK_KIND_tk_halves "uw"
#define TK_KIND_tk_signed_halves "sw"

#define TK_HALF_BLOCK(M, p) (*(struct { tk_##M e[TK_HALVES]; } *)(p))
#define TK_HALF_LOAD(M, p) ({ tk_halves r_; __asm__(TK_WIDEN_##M " %1, %0" : "=" TK_REGISTER(r_) : "m"(TK_HALF_BLOCK(M, p))); r_; })
#define TK_WIDEN_i8 "vpmovsxbw"
#define TK_WIDEN_u8 "vpmovzxbw"
#define TK_WIDEN_i16 "vmovups"
#define TK_WIDEN_u16 "vmovups"
#define TK_HALF_STORE(M, p, a) { \
  const tk_halves wide_ = a; tk_half_bytes narrow_ = __builtin_convertvector(wide_, tk_half_bytes); \
  __asm__("" : "+" TK_REGISTER(narrow_)); /* narrowing straight to memory is slower */ \
  if (sizeof(tk_##M) == 2) __builtin_memcpy((void *)(p), &wide_, sizeof wide_); \
  else __builtin_memcpy((void *)(p), &narrow_, sizeof narrow_); }
#endif
