/* Single passes over more than LANES keys. Each ends on a vector that overlaps the one before. */

static ts_range bounds(const void *data, size_t n, ts_code code) {
  const word *keys = data;
  coder c = coder_of(code);
  vec least = rank_of(load(keys + n - LANES), c), most = least;
  for (size_t i = 0; i + LANES < n; i += LANES) {
    vec v = rank_of(load(keys + i), c);
    least = lesser(least, v), most = greater(most, v);
  }
  EACH(level, LOG_LANES) {
    least = lesser(least, across(least, 1 << level));
    most = greater(most, across(most, 1 << level));
  }
  return (ts_range){(word)least[0], (word)most[0]};
}

/* ever_above reports whether a[i] ranks above b[i] for some i < n. */
static bool ever_above(const word *a, const word *b, size_t n, coder c) {
  for (size_t i = 0; i + LANES < n; i += LANES)
    if (above(rank_of(load(a + i), c), rank_of(load(b + i), c))) return true;
  return above(rank_of(load(a + n - LANES), c), rank_of(load(b + n - LANES), c));
}

static void reverse(word *front, word *back) {
  for (; back - front >= LANES; front += LANES, back -= LANES) {
    vec a = load(front), b = load(back - LANES);
    store(front, across(b, LANES - 1));
    store(back - LANES, across(a, LANES - 1));
  }
  for (; back - front > 1; front++) {
    word w = *--back;
    *back = *front, *front = w;
  }
}

/* monotone sorts keys that only rise or only fall, and reports whether they did. */
static bool monotone(void *data, size_t n, ts_code code) {
  word *keys = data;
  if (!ever_above(keys, keys + 1, n - 1, coder_of(code))) return true;
  if (ever_above(keys + 1, keys, n - 1, coder_of(code))) return false;
  reverse(keys, keys + n);
  return true;
}
