/* What the loops of a recurrence need. */

/* The bytes from an array's first element to its last. */
typedef struct { tk_u64 from, to; int written; } tk_extent;
TK_INLINE tk_extent tk_extent_of(const tk_view *v, int rank, tk_u64 size, int written) {
  tk_u64 first = (tk_u64)v->data + v->offset * size, count = v->len[rank - 1];
  for (int axis = 0; axis < rank - 1; axis++) count += (v->len[axis] - 1) * (tk_u64)v->stride[axis];
  return (tk_extent){first, first + count * size, written};
}
TK_INLINE int tk_any_overlap(const tk_extent *e, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++)
      if ((e[i].written | e[j].written) && e[i].from < e[j].to && e[j].from < e[i].to) return 1;
  return 0;
}

/* Each lane walks along a row of its own, at p + lane * stride. As they go, the lanes of the
 * next vector take turns to have their rows fetched. */
#define TK_TOUCH_ROWS(p, stride, size) TK_TOUCH((tk_u64)(p) + (TK_N + (tk_u64)(p) / size % TK_N) * (stride))

/* While a vector fills its scratch, the next vector's elements are fetched, as far as the second level of cache.
 * Lanes that walk along rows of their own take turns. */
#define TK_TOUCH_NEXT(p, stride, size) { \
  const tk_u64 p_ = p, s_ = stride, lines_ = (TK_N * size + 63) / 64; \
  TK_UNROLL for (int j_ = 0; j_ < lines_; j_++) \
    __builtin_prefetch((const void *)(p_ + TK_N * s_ + (s_ == size ? 64 * j_ : (p_ / size * lines_ + j_) % TK_N * s_)), 0, 2); }

/* The length of the fewest equal strips of whole vectors that cover n points. */
TK_INLINE tk_i64 tk_strip(tk_i64 n, tk_i64 most) { return n <= most ? most : (n / ((n + most - 1) / most) + 16) & -16; }

/* The trips of a counted loop, or -1 if its counter might wrap round. */
TK_INLINE tk_i64 tk_trips(tk_u64 first, tk_u64 last, tk_i64 step) {
  if (((first + (1ull << 60)) | (last + (1ull << 60))) >> 61) return -1;
  return tk_max_i64((tk_i64)(last - first + step) / step, 0);
}
