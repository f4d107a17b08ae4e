/* Once a range fits the second-level cache, most inputs are spread evenly over it.
 * One pass that deals ranks into buckets by value then does the work of eight
 * levels of partitions. A bucket that overflows ends the attempt, with the keys
 * untouched. */

#define BUCKET_MEAN (LEAF * 4 / 5)                          /* nearly all then fit one network */
#define BUCKET_ROOM (LEAF * 3 / 2 + 64 / (int)sizeof(word)) /* an odd number of cache lines */
#define DEALT (TS_BUCKETS * BUCKET_MEAN)                    /* the most keys in one attempt */
#define UNCHECKED 4096                                      /* keys dealt between looks for an overflow */
_Static_assert((BUCKET_ROOM * TS_BUCKETS + UNCHECKED) * sizeof(word) <= TS_ROOM, "the buckets fit");

typedef uword uvec __attribute__((vector_size(sizeof(vec))));
typedef uint32_t halves __attribute__((vector_size(sizeof(vec))));

TS_INLINE bool overflowed(const uint32_t *ends, uint32_t count) {
  uint32_t left = 0;
  for (uint32_t b = 0; b < count; b++) left |= (b + 1) * BUCKET_ROOM - ends[b];
  return left >> 31;
}

/* fill_buckets returns the number of buckets that it filled, or 0. */
TS_APART int fill_buckets(const word *keys, size_t n, ts_code code, word *room, uint32_t *restrict ends) {
  enum { STEP = 8 * LANES };
  ts_range r = bounds(keys, n, code);
  uint64_t width = (uint64_t)r.most - (uint64_t)r.least;
  uint32_t count = (n + BUCKET_MEAN - 1) / BUCKET_MEAN;
  if (width < 8 * count) return 0;
  int shift = width >> 16 ? 48 - __builtin_clzll(width) : 0;
  uint32_t scale = (count << 20) / ((width >> shift) + 1);
  for (uint32_t b = 0; b < count; b++) ends[b] = b * BUCKET_ROOM;

  coder c = coder_of(code);
  for (size_t done = 0; done < n; done += STEP) {
    word ranks[STEP], bucket[STEP];
    size_t skip = done + STEP > n ? done + STEP - n : 0; /* the last step overlaps the one before */
    EACH(i, STEP / LANES) {
      vec v = rank_of(load(keys + done - skip + i * LANES), c);
      store(ranks + i * LANES, v);
      store(bucket + i * LANES, (vec)((halves)((uvec)sub(v, splat(r.least)) >> shift) * scale >> 20));
    }
    TS_PRAGMA(GCC unroll 8)
    for (size_t i = skip; i < STEP; i++) room[ends[(uword)bucket[i]]++] = ranks[i];
    /* A bucket may have run into the next, or into the slack after the last. */
    if ((done + STEP) % UNCHECKED == 0 && overflowed(ends, count)) return 0;
  }
  return overflowed(ends, count) ? 0 : count;
}
