/* A padded loop takes whole aligned vectors, from the one that holds a row's first point to the
 * one that holds its last. It reads past both ends, and masks only its stores. */

/* TK_PLAIN_PART has the plain loop run a span, once the statements given have narrowed it. */
#define TK_PLAIN_PART(...) { \
  tk_span part = *span; \
  __VA_ARGS__; \
  TK_NAME(plain)(frame, &part), span->fault = part.fault; }

/* The plain loop takes what this one cannot: a colour, the rows at which reading might leave an
 * array, and those that make no block. This one is left with rows lo0 to hi0. */
#define TK_PADDED_ROWS(rows) \
  const int ends = span->padding == TK_PADDED_INSIDE; \
  if (checker || !span->padding || hi0 - lo0 < 2 * ends + rows) return TK_NAME(plain)(frame, span); \
  if (TK_RARELY(ends)) TK_PLAIN_PART(part.hi[0] = ++lo0) \
  const tk_i64 spare = ends + (tk_u64)(hi0 - ends - lo0) % rows; \
  if (TK_RARELY(spare)) TK_PLAIN_PART(part.lo[0] = hi0 -= spare)

/* Vectors at the first `inside` places from the start hold only points. Those at the first `whole` need no care at all. */
#define TK_PADDED_ROW(head) \
  const tk_u64 inside = tk_max_i64(end - start - TK_N + 1, 0), whole = stream ? 0 : inside; \
  x -= -(tk_u64)(head) % TK_N
#define TK_IN_ROW(x, m) TK_AND(m, TK_MASK(TK_LOW(tk_min_i64(end - x, TK_N)) & ~TK_LOW(tk_max_i64(start - x, 0))))
/* TK_PUT stores at x + shift in the row at p. The rare case has an x of its own, or gcc would
 * work out the address ahead for both. */
#define TK_PUT_AT(M, p, x, shift) (tk_i64)((tk_u64)(p) + (tk_u64)(x) * sizeof(tk_##M) + (shift) * sizeof(tk_##M))
#define TK_PUT(STORE, T, M, p, shift, a, m) { \
  const v##T put_ = a; \
  if (TK_RARELY((tk_u64)(x - start) >= whole)) { \
    tk_i64 x_ = x; \
    __asm__ volatile("" : "+r"(x_)); \
    if ((tk_u64)(x_ - start) < inside) STORE(T, M, TK_PUT_AT(M, p, x_, shift), put_, m) \
    else TK_STORE(T, M, TK_PUT_AT(M, p, x_, shift), put_, TK_IN_ROW(x_, m)) \
  } else TK_STORE(T, M, TK_PUT_AT(M, p, x, shift), put_, m) }
