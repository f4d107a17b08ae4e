/* The arguments of a CPU loop, as package abi lays them out. */
typedef struct { char *data; tk_i64 offset, len[5], stride[5]; } tk_view;
typedef struct { const tk_view *views; const char *scalars; } tk_frame;
typedef struct { tk_i64 reverse, lag, from, to, interleave, term_stride[3]; } tk_walk;
typedef struct { tk_i64 lo[3], hi[3], checker, stream; tk_u64 *out; tk_i64 fault; tk_walk walk; tk_i64 padding; } tk_span;
typedef void (*tk_loop)(const tk_frame *, tk_span *);
enum { TK_LEAF = 1024, TK_LANES = 32, TK_PADDED_INSIDE = 2 };

#define TK_INLINE static inline __attribute__((always_inline))
#define TK_RARELY(c) __builtin_expect(!!(c), 0)
#define TK_UNROLL _Pragma("GCC unroll 32")
#define TK_UNROLL_SOME _Pragma("GCC unroll 2")

#define TK_ENTER \
  const char *scalars = frame->scalars; \
  tk_i64 lo0 = span->lo[0], hi0 = span->hi[0]; \
  const tk_i64 lo1 = span->lo[1], lo2 = span->lo[2]; \
  const tk_i64 hi1 = span->hi[1], hi2 = span->hi[2], checker = span->checker; \
  tk_u64 *out = span->out
/* The bounds of a fourth axis follow the span. */
#define TK_ENTER_FOURTH const tk_i64 lo3 = ((const tk_i64 *)(span + 1))[0], hi3 = ((const tk_i64 *)(span + 1))[1]
/* The address of element 0. It is opaque, or gcc would add its parts at each use. */
#define TK_ORIGIN(n, size) ({ tk_u64 p_ = (tk_u64)frame->views[n].data + frame->views[n].offset * size; __asm__("" : "+r"(p_)); (tk_i64)p_; })
#define TK_COPY_VIEW(n, size) views[n] = frame->views[n], views[n].data = (char *)TK_ORIGIN(n, size)
#define TK_COPY_SCALARS(n) tk_u64 words[(n + 7) / 8]; scalars = __builtin_memcpy(words, scalars, n)
#define TK_PARAM(T, offset) (*(const tk_##T *)(scalars + offset))

/* A fault spoils the whole call, so the loop stops at the first. */
#define TK_FAIL(site) do { span->fault = (site) + 1; return; } while (0)

/* What the point function expects of its caller. */
#define TK_ENV const tk_view *views, const char *scalars, tk_i64 *fault
#define TK_FAULT(site) (*fault = site + 1)
#define TK_ELEM(n, size, index) (*(TK_NAME(elem_##n) *)(views[n].data + (index) * size))

TK_INLINE tk_i64 tk_leaf_end(tk_i64 x, tk_i64 hi) { return tk_min_i64(x | (TK_LEAF - 1), hi - 1) + 1; }

/* TK_FOLD sums the n elements of a by halves. */
#define TK_FOLD(a, n) ({ \
  TK_UNROLL for (int level_ = 1; level_ <= 5; level_++) \
    TK_UNROLL for (int j_ = 0; j_ < 16; j_++) if (j_ < (n) >> level_) a[j_] += a[j_ + ((n) >> level_)]; \
  a[0]; })
