/* In each plane, the rows between the edges run as one. */
#define TK_ROW_IS(inside, row) (inside(views, scalars, i0, row, lo2) && inside(views, scalars, i0, row, hi2 - 1))
#define TK_RUN_ROWS(loop, first, end, last_hi) \
  if (first < end) { \
    tk_span part = {{i0, first, lo2}, {i0 + 1, end, last_hi}, 0, span->stream}; \
    loop(frame, &part); \
    if (TK_RARELY(part.fault)) TK_FAIL(part.fault - 1); \
  }
#define TK_JOIN_ROWS(inside, edges, interior) \
  for (tk_i64 i0 = lo0; i0 < hi0; i0++) { \
    tk_i64 from = lo1, to = hi1; \
    while (from < to && !TK_ROW_IS(inside, from)) from++; \
    while (from < to && !TK_ROW_IS(inside, to - 1)) to--; \
    TK_RUN_ROWS(edges, lo1, from, hi2) \
    TK_RUN_ROWS(interior, from, tk_min_i64(from + 1, to), lo2 + (to - from) * width) \
    TK_RUN_ROWS(edges, to, hi1, hi2) \
  }
