/* Sums and prefix sums of integers, which wrap. */

/* running_sums returns each lane plus those before it, and puts the sum of all in each lane of *all. */
TS_INLINE vec running_sums(vec v, vec *all) {
  vec sums = v;
  TS_UNROLL for (int bit = 1; bit < LANES; bit *= 2) {
    word upper[LANES];
    TS_UNROLL for (int lane = 0; lane < LANES; lane++) upper[lane] = lane & bit ? -1 : 0;
    const vec other = across(v, bit);
    sums = add(sums, other & load(upper));
    v = add(v, other);
  }
  *all = v;
  return sums;
}

static int64_t total(const void *src, size_t n) {
  const word *from = src;
  vec sums = splat(0);
  size_t i = 0;
  for (; i + LANES <= n; i += LANES) sums = add(sums, load(from + i));
  running_sums(add(sums, load_first(from + i, n - i, splat(0))), &sums);
  word lanes[LANES];
  store(lanes, sums);
  return lanes[0];
}

static void prefix(void *dst, const void *src, size_t n, int64_t start) {
  word *to = dst;
  const word *from = src;
  vec carry = splat(start), all;
  size_t i = 0;
  for (; i + LANES <= n; i += LANES) {
    store(to + i, add(carry, running_sums(load(from + i), &all)));
    carry = add(carry, all);
  }
  store_first(to + i, n - i, add(carry, running_sums(load_first(from + i, n - i, splat(0)), &all)));
}
