/* A vector of complex128 elements is moved as two halves, each of whole numbers. Number j of half h
 * is that of lane 2*j + h, so that one shuffle gives the real parts and one the imaginary. With
 * AVX-512, adjacent elements are moved as two whole vectors instead. */
#define TK_WHOLE_HALVES(adjacent) (adjacent && TK_N == 8)
#define TK_NUMBER(p) (*(struct { tk_f64 e[2]; } *)(p))
#if TK_BYTES == 64
#define TK_GET_NUMBERS(v, p, step) \
  __asm__("vbroadcastf64x2 %1, %0\n vinsertf64x2 $1, %2, %0, %0\n vinsertf64x2 $2, %3, %0, %0\n vinsertf64x2 $3, %4, %0, %0" \
    : "=v"(v) : "m"(TK_NUMBER(p)), "m"(TK_NUMBER(p + step)), "m"(TK_NUMBER(p + 2 * step)), "m"(TK_NUMBER(p + 3 * step)))
#define TK_PUT_NUMBERS(v, p, step) \
  __asm__("vmovupd %x4, %0\n vextractf64x2 $1, %4, %1\n vextractf64x2 $2, %4, %2\n vextractf64x2 $3, %4, %3" \
    : "=m"(TK_NUMBER(p)), "=m"(TK_NUMBER(p + step)), "=m"(TK_NUMBER(p + 2 * step)), "=m"(TK_NUMBER(p + 3 * step)) : "v"(v))
#elif TK_BYTES == 32
#define TK_GET_NUMBERS(v, p, step) \
  __asm__("vmovupd %1, %x0\n vinsertf128 $1, %2, %0, %0" : "=x"(v) : "m"(TK_NUMBER(p)), "m"(TK_NUMBER(p + step)))
#define TK_PUT_NUMBERS(v, p, step) \
  __asm__("vmovupd %x2, %0\n vextractf128 $1, %2, %1" : "=m"(TK_NUMBER(p)), "=m"(TK_NUMBER(p + step)) : "x"(v))
#else
#define TK_GET_NUMBERS(v, p, step) v = TK_UNALIGNED(f64, p)
#define TK_PUT_NUMBERS(v, p, step) TK_UNALIGNED(f64, p) = v
#endif

#define TK_LOAD_HALF(p, stride, adjacent, h, m) ({ \
  tk_u64 p_ = p, s_ = stride; vmask m_ = m; vf64 half_; \
  if (TK_RARELY(!TK_IS_ALL(m_))) { \
    tk_u32 on_ = TK_BITS(m_); \
    half_ = TK_MAP(f64, ({ \
      const int lane_ = TK_WHOLE_HALVES(adjacent) ? 4 * h + l / 2 : l / 2 * 2 + h; \
      *(const tk_f64 *)(on_ >> lane_ & 1 ? p_ + lane_ * s_ + l % 2 * 8 : (tk_u64)&tk_nothing); })); \
  } else if (TK_WHOLE_HALVES(adjacent)) half_ = TK_UNALIGNED(f64, p_ + h * TK_BYTES); \
  else TK_GET_NUMBERS(half_, p_ + h * s_, 2 * s_); \
  half_; })
#define TK_PART(a, b, adjacent, part) ({ \
  vu64 a_ = (vu64)(a), b_ = (vu64)(b); \
  (vf64)(TK_WHOLE_HALVES(adjacent) ? TK_MIX(a_, b_, 2 * l / TK_N, 2 * l % TK_N + part) : TK_MIX(a_, b_, l % 2, l / 2 * 2 + part)); })
#define TK_STORE_COMPLEX(p, stride, adjacent, re, im, m) { \
  tk_u64 to_ = p, apart_ = stride; vmask on_ = m; vf64 re_ = re, im_ = im; \
  if (TK_RARELY(!TK_IS_ALL(on_))) { \
    TK_EACH(on_) ((tk_f64 *)(to_ + lane * apart_))[0] = re_[lane], ((tk_f64 *)(to_ + lane * apart_))[1] = im_[lane]; \
  } else if (TK_WHOLE_HALVES(adjacent)) { \
    TK_UNALIGNED(u64, to_) = TK_MIX((vu64)re_, (vu64)im_, l % 2, l / 2); \
    TK_UNALIGNED(u64, to_ + TK_BYTES) = TK_MIX((vu64)re_, (vu64)im_, l % 2, (TK_N + l) / 2); \
  } else { \
    const vf64 even_ = TK_PART(re_, im_, 0, 0), odd_ = TK_PART(re_, im_, 0, 1); \
    TK_PUT_NUMBERS(even_, to_, 2 * apart_); \
    TK_PUT_NUMBERS(odd_, to_ + apart_, 2 * apart_); \
  } }
