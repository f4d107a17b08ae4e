/* Quicksort on one thread. A range is partitioned in place until it can be dealt
 * into buckets or fits the first-level cache. From there its ranks go to and fro
 * between the range and a buffer, and a network writes them home as keys. */

#define BUFFER (16384 / (int)sizeof(word))
#define PATIENCE 3

typedef struct {
  ts_code code;
  uint64_t random;
  size_t work;  /* keys partitioned or dealt */
  word *room;   /* for buckets */
  int patience; /* failures to fill them that may yet come in a row */
} sorter;

/* sample returns the lanewise median of a random vector from each third of the words. */
TS_INLINE vec sample(sorter *s, const word *words, size_t n, coder c) {
  uint64_t bits = s->random = s->random * 6364136223846793005u + 1442695040888963407u;
  size_t third = n / 3;
  vec v[3];
  EACH(i, 3) v[i] = rank_of(load(words + i * third + ((bits >> (48 - 16 * i) & 0xffff) * (third - LANES) >> 16)), c);
  return greater(lesser(v[0], v[1]), lesser(greater(v[0], v[1]), v[2]));
}

/* choose finds a pivot with words on both sides, unless all are equal. Once depth
 * is spent it halves the range of ranks, which can go on for only BITS levels. */
TS_INLINE bool choose(sorter *s, const word *words, size_t n, ts_code code, int depth, word *pivot) {
  word ranks[4 * LANES];
  int count = n > BUFFER ? 4 * LANES : LANES;
  vec v[4];
  if (n > BUFFER) {
    EACH(i, 4) v[i] = sample(s, words + i * (n / 4), n / 4, coder_of(code));
    sort_vectors(v, 2);
    EACH(i, 4) store(ranks + i * LANES, v[i]);
  } else {
    v[0] = sample(s, words, n, coder_of(code));
    sort_vectors(v, 0);
    store(ranks, v[0]);
  }
  s->work += n;
  word median = ranks[count / 2 - 1];
  ts_range r = {ranks[0], ranks[count - 1]};
  if (__builtin_expect(r.least == r.most || depth <= 0, 0)) {
    r = bounds(words, n, code);
    if (r.least == r.most) return false;
    if (depth <= 0) median = r.least + (((uint64_t)r.most - (uint64_t)r.least) >> 1);
  }
  *pivot = median - (median == r.most);
  return true;
}

/* settle sorts the ranks in from and leaves their keys in home, which is from or spare. */
static void settle(sorter *s, word *from, word *spare, word *home, size_t n, int depth) {
  while (n > LEAF) {
    word pivot;
    if (!choose(s, from, n, ranked, depth--, &pivot)) {
      vec key = key_of(load(from), coder_of(s->code));
      for (size_t i = 0; i + LANES < n; i += LANES) store(home + i, key);
      store(home + n - LANES, key);
      return;
    }
    word *back = scatter(from, spare, n, pivot, coder_of(ranked), RANKS);
    size_t front = back - spare;
    settle(s, spare, from, home, front, depth);
    spare = from + front, from = back, home += front, n -= front;
  }
  sort_leaf(from, ranked, home, s->code, n);
}

TS_APART void sort_in_cache(sorter *s, word *keys, size_t n, word pivot, int depth) {
  word buffer[BUFFER] __attribute__((aligned(64)));
  size_t front = scatter(keys, buffer, n, pivot, coder_of(s->code), TO_RANKS) - buffer;
  settle(s, buffer, keys, keys, front, depth);
  settle(s, buffer + front, keys + front, keys + front, n - front, depth);
}

TS_APART bool sort_in_buckets(sorter *s, word *keys, size_t n, int depth) {
  uint32_t ends[TS_BUCKETS];
  int count = fill_buckets(keys, n, s->code, s->room, ends);
  s->work += n;
  s->patience = count ? PATIENCE : s->patience - 1;
  for (int b = 0; b < count; b++) {
    size_t len = ends[b] - b * BUCKET_ROOM;
    settle(s, s->room + b * BUCKET_ROOM, keys, keys, len, depth);
    keys += len;
  }
  return count;
}

static void quicksort(sorter *s, word *keys, size_t n, int depth) {
  while (n > LEAF) {
    if (s->patience > 0 && n > BUFFER && n <= DEALT && sort_in_buckets(s, keys, n, depth)) return;
    word pivot;
    if (!choose(s, keys, n, s->code, depth--, &pivot)) return;
    if (n <= BUFFER) {
      sort_in_cache(s, keys, n, pivot, depth);
      return;
    }
    size_t front = partition(keys, n, s->code, pivot);
    quicksort(s, keys, front, depth);
    keys += front, n -= front;
  }
  sort_leaf(keys, s->code, keys, s->code, n);
}

static size_t sort(void *keys, size_t n, ts_code code, int depth, void *room) {
  sorter s = {code, n, 0, room, room ? PATIENCE : 0};
  if (n <= LANES || !monotone(keys, n, code)) quicksort(&s, keys, n, depth);
  return s.work;
}
