/* Search for lookups that rise. A window of keys stays in registers until a lookup lies past it. */

/* There are at least TS_WINDOW keys, and those before place are below the first lookup.
 * It returns false at a lookup that is less than the one before. */
static bool merge(const void *sorted, size_t n, ts_code code, size_t place, const void *queries, int64_t *at, size_t count) {
  const word *keys = sorted, *wanted = queries;
  coder c = coder_of(code);
  word last = ~WORD_MAX;
  for (size_t i = 0; i < count; place += TS_WINDOW) {
    bool final = place + TS_WINDOW >= n;
    if (final) place = n - TS_WINDOW;
    vec window[TS_WINDOW / LANES];
    EACH(v, TS_WINDOW / LANES) window[v] = rank_of(load(keys + place + v * LANES), c);
    word top = final ? WORD_MAX : rank_of_one(keys[place + TS_WINDOW - 1], code);
    for (word rank; i < count && (rank = sought(wanted[i], code)) <= top; last = rank, i++) {
      if (rank < last) return false;
      size_t below = place;
      EACH(v, TS_WINDOW / LANES) below += __builtin_popcountll(above(splat(rank), window[v]));
      at[i] = below;
    }
  }
  return true;
}
