/* Partitions: ranks up to the pivot go to the front, and the rest to the back. */

#define BLOCK (1024 / (int)sizeof(word)) /* keys read from one end at a time */
#define AHEAD (4 * BLOCK)                /* how far beyond them to prefetch */

/* What a partition does with its words. Each use is a constant. */
enum mode {
  RANKS,    /* they are ranks */
  TO_RANKS, /* they are keys, and leave as ranks */
  INTEGERS, /* they are keys that need no flip, and stay so */
  FLOATS,   /* they are any keys, and stay so */
};

/* gap is the room between the two sides. Words go to both of its ends, a whole
 * vector to each, and what falls on the wrong side is overwritten later. */
typedef struct { word *front; size_t len; } gap;

/* deal places the first n lanes of v. The gap is one vector long, or at least two. */
TS_INLINE void deal(gap *g, vec v, int n, vec pivot, coder c, enum mode mode) {
  vec ranks = mode == RANKS ? v : mode == INTEGERS ? add(v, c.add) : rank_of(v, c);
  unsigned low = above(pivot, ranks), used = (1u << n) - 1;
  v = sift(mode == TO_RANKS ? ranks : v, n == LANES ? low : low | (ALL_LANES ^ used));
  store(g->front, v);
  store(g->front + g->len - LANES, v);
  g->front += (size_t)__builtin_popcountll(n == LANES ? low : low & used);
  g->len -= n;
}

/* scatter partitions n >= 2*LANES words into other memory, and returns the end of the front. */
TS_INLINE word *scatter(const word *from, word *to, size_t n, word pivot, coder c, enum mode mode) {
  gap g = {to, n};
  vec limit = splat(pivot + 1);
  const word *end = from + n;
  deal(&g, load(from), n % LANES, limit, c, mode);
  TS_PRAGMA(GCC unroll 2)
  for (from += n % LANES; from < end; from += LANES) deal(&g, load(from), LANES, limit, c, mode);
  return g.front;
}

/* partition_as works in place on n >= 3*BLOCK keys. It sets a block aside from each
 * end, and then always reads from the end with less room, so the other has
 * room for a whole block. */
TS_INLINE size_t partition_as(word *keys, size_t n, word pivot, coder c, enum mode mode) {
  word aside[3 * BLOCK + 2 * LANES];
  size_t head = BLOCK + -(uintptr_t)keys % sizeof(vec) / sizeof(word);
  size_t tail = BLOCK + (n - head) % BLOCK;
  memcpy(aside, keys, head * sizeof(word));
  memcpy(aside + head, keys + n - tail, tail * sizeof(word));
  word *left = keys + head, *right = keys + n - tail;
  gap g = {keys, n};
  vec limit = splat(pivot + 1);
  while (left < right) {
    bool forward = left - g.front < BLOCK;
    ptrdiff_t step = forward ? LANES : -LANES;
    const word *p = forward ? left : right - LANES;
    left += forward ? BLOCK : 0;
    right -= forward ? 0 : BLOCK;
    for (int i = 0; i < BLOCK; i += 4 * LANES, p += 4 * step) {
      vec v[4];
      EACH(j, 4) v[j] = load(p + j * step);
      EACH(j, 4) if (j * sizeof(vec) % 64 == 0) __builtin_prefetch(p + (j + AHEAD / LANES) * step);
      EACH(j, 4) deal(&g, v[j], LANES, limit, c, mode);
    }
  }
  return scatter(aside, g.front, head + tail, pivot, c, mode) - keys;
}

/* The pivot is below the greatest word. */
TS_APART size_t partition(void *keys, size_t n, ts_code code, int64_t pivot) {
  if (code.flip) return partition_as(keys, n, pivot, coder_of(code), FLOATS);
  return partition_as(keys, n, pivot, coder_of(code), INTEGERS);
}
