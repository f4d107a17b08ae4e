/* Quicksort, a level at a time. Each level partitions every long segment into
 * the other buffer, a tile to a block; a segment that fits a tile is finished in
 * shared memory. The host keeps the list of segments. */

typedef struct {
  u32 start, len;
  u32 first_tile;  /* among those of the level */
  u32 front, back; /* keys placed so far */
  u32 sampled;     /* whether a median may lower the pivot */
  i64 pivot;
} segment;

#define SAMPLES 15

KERNEL quick_pivots(CODE, GLOBAL const word *keys, GLOBAL segment *segments, u32 count) {
  ACROSS_GRID(s, count) {
    u32 part = segments[s].len / SAMPLES, random = segments[s].len;
    word sample[SAMPLES];
    EACH(i, SAMPLES) {
      random = random * 1664525u + 1013904223u;
      word key = keys[segments[s].start + i * part + (u32)((u64)random * part >> 32)], held = RANK(key);
      EACH(j, i) {
        word other = sample[j];
        sample[j] = other < held ? other : held;
        held = other < held ? held : other;
      }
      sample[i] = held;
    }
    if (segments[s].sampled && sample[SAMPLES / 2] < segments[s].pivot) segments[s].pivot = sample[SAMPLES / 2];
  }
}

/* own_segment returns the segment that has this block's tile. */
FUNCTION GLOBAL segment *own_segment(GLOBAL segment *s, u32 count) {
  for (; count > 1; count -= count / 2) s += s[count / 2].first_tile <= BLOCK ? count / 2 : 0;
  return s;
}

/* Under CUDA a tile claims its places with atomics. Under OpenCL they are worked out first. */
#ifndef __CUDACC__
/* quick_count counts each tile's keys that go to the front. */
KERNEL quick_count(CODE, GLOBAL const word *keys, GLOBAL segment *segments, u32 count, GLOBAL u32 *fronts) {
  SHARED u32 total;
  GLOBAL const segment *s = own_segment(segments, count);
  if (THREAD == 0) total = 0;
  BARRIER();
  u32 low = 0;
  EACH(i, ITEMS) {
    u32 j = (BLOCK - s->first_tile) * TILE + i * THREADS + THREAD;
    if (j < s->len && RANK(keys[s->start + j]) <= (word)s->pivot) low++;
  }
  atomic_add(&total, low);
  BARRIER();
  if (THREAD == 0) fronts[BLOCK] = total;
}

/* quick_scan replaces each count with the sum over the segment's earlier tiles. */
KERNEL quick_scan(CODE, GLOBAL segment *RESTRICT segments, u32 count, GLOBAL u32 *RESTRICT fronts) {
  ACROSS_GRID(s, count) {
    u32 before = 0;
    EACH(t, (segments[s].len + TILE - 1) / TILE) {
      u32 low = fronts[segments[s].first_tile + t];
      fronts[segments[s].first_tile + t] = before;
      before += low;
    }
    segments[s].front = before;
  }
}
#endif

KERNEL quick_partition(CODE, GLOBAL const word *RESTRICT keys, GLOBAL word *RESTRICT out, GLOBAL segment *segments, u32 count,
                       GLOBAL const u32 *fronts) {
  SHARED word staged[TILE];
  SHARED u32 placed[2], claimed[2];
  GLOBAL segment *s = own_segment(segments, count);
  const u32 skipped = (BLOCK - s->first_tile) * TILE, n = s->len - skipped < TILE ? s->len - skipped : TILE;
  const word pivot = (word)s->pivot;
  if (THREAD < 2) placed[THREAD] = 0;
  BARRIER();

  word mine[ITEMS];
  u32 low = 0, high = 0;
  EACH(i, ITEMS) if (i * THREADS + THREAD < n) {
    mine[i] = keys[s->start + skipped + i * THREADS + THREAD];
    if (RANK(mine[i]) <= pivot) low++;
    else high++;
  }
  low = atomic_add(&placed[0], low);
  high = n - atomic_add(&placed[1], high);
  EACH(i, ITEMS) if (i * THREADS + THREAD < n) staged[RANK(mine[i]) <= pivot ? low++ : --high] = mine[i];
  BARRIER();

  if (THREAD == 0) {
#ifdef __CUDACC__
    const u32 front = atomic_add(&s->front, placed[0]), back = atomic_add(&s->back, placed[1]);
#else
    const u32 front = fronts[BLOCK], back = skipped - front;
#endif
    claimed[0] = s->start + front;
    claimed[1] = s->start + s->len - back - n;
  }
  BARRIER();
  for (u32 j = THREAD; j < n; j += THREADS) out[claimed[j >= placed[0]] + j] = staged[j];
}

/* quick_finish is a bitonic sort of one short segment. out may be keys. */
KERNEL quick_finish(CODE, GLOBAL const word *keys, GLOBAL word *out, GLOBAL const segment *segments) {
  SHARED word ranks[TILE];
  const u32 start = segments[BLOCK].start, n = segments[BLOCK].len;
  u32 size = 1;
  while (size < n) size *= 2;
  for (u32 j = THREAD; j < size; j += THREADS) ranks[j] = j < n ? RANK(keys[start + j]) : WORD_MAX;
  BARRIER();
  for (u32 run = 1, gap = 1; run < size; gap = gap > 1 ? gap / 2 : (run *= 2)) {
    for (u32 pair = THREAD; pair < size / 2; pair += THREADS) {
      u32 i = 2 * pair - (pair & (gap - 1)), j = i ^ (gap == run ? 2 * gap - 1 : gap);
      word a = ranks[i], b = ranks[j];
      if (a > b) ranks[i] = b, ranks[j] = a;
    }
    BARRIER();
  }
  for (u32 j = THREAD; j < n; j += THREADS) out[start + j] = key_of(flip, add, ranks[j]);
}
