/* Contiguous memory that is taken backward: lane 0 is at p, and the others below it. */
#define TK_REVERSE(T, a) ({ v##T forward_ = a; TK_MAP(T, forward_[TK_N - 1 - l]); })
#define TK_LOAD_BACKWARD(T, M, p, m) ({ \
  tk_u64 top_ = p; vmask some_ = m; \
  TK_IS_ALL(some_) ? TK_REVERSE(T, TK_LOAD(T, M, top_ - (TK_N - 1) * sizeof(tk_##M), TK_ALL)) : TK_READ_LANES(T, M, top_ - l * sizeof(tk_##M), some_); })
#define TK_STORE_BACKWARD(T, M, p, a, m) { \
  tk_u64 top_ = p; vmask some_ = m; v##T value_ = a; \
  if (TK_IS_ALL(some_)) TK_STORE(T, M, top_ - (TK_N - 1) * sizeof(tk_##M), TK_REVERSE(T, value_), TK_ALL) \
  else TK_EACH(some_) *(tk_##M *)(top_ - lane * sizeof(tk_##M)) = value_[lane]; }
