/* Search in the tree that package sortkey lays out. A batch of searches goes down
 * a level at a time, so each node is fetched while the others are read. */

#define FANOUT (64 / (int)sizeof(word))
#define BATCH 128

TS_INLINE size_t count_below(const word *node, word rank, coder c, bool keys) {
  size_t count = 0;
  EACH(i, FANOUT / LANES) {
    vec v = load(node + i * LANES);
    count += __builtin_popcountll(above(splat(rank), keys ? rank_of(v, c) : v));
  }
  return count;
}

TS_INLINE word rank_of_one(word key, ts_code code) {
  return (word)((uint64_t)(key ^ ((key >> (BITS - 1)) & code.flip)) + (uint64_t)code.add);
}

/* The twin of Sought in package sortkey. */
TS_INLINE word sought(word key, ts_code code) {
  word rank = rank_of_one(key, code);
  if (!code.flip) return rank;
  return (key & code.flip) > code.flip - code.add ? ~WORD_MAX : rank - (key == 0);
}

/* There are more than FANOUT keys, and so at least one level. */
static void descend(const void *sorted, size_t n, ts_code code, const void *tree, const ts_level *levels, size_t height,
                    const void *queries, int64_t *at, size_t count) {
  const word *keys = sorted, *nodes = tree, *wanted = queries;
  coder c = coder_of(code);
  for (size_t done = 0; done < count; done += BATCH) {
    size_t batch = count - done < BATCH ? count - done : BATCH, place[BATCH];
    word ranks[BATCH];
    for (size_t i = 0; i < batch; i++) ranks[i] = sought(wanted[done + i], code), place[i] = 0;
    for (size_t l = 0; l + 1 < height; l++) {
      const word *level = nodes + levels[l].start, *next = nodes + levels[l + 1].start;
      for (size_t i = 0; i < batch; i++) {
        place[i] = (place[i] + count_below(level + place[i], ranks[i], c, false)) * FANOUT;
        __builtin_prefetch(next + place[i]);
      }
    }
    const word *last = nodes + levels[height - 1].start;
    for (size_t i = 0; i < batch; i++) {
      size_t leaf = (place[i] + count_below(last + place[i], ranks[i], c, false)) * FANOUT;
      place[i] = leaf < n - FANOUT ? leaf : n - FANOUT; /* the last leaf may be short */
      __builtin_prefetch(keys + place[i]);
      __builtin_prefetch(keys + place[i] + FANOUT - 1);
    }
    for (size_t i = 0; i < batch; i++) at[done + i] = place[i] + count_below(keys + place[i], ranks[i], c, true);
  }
}
