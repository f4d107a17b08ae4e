/* Keeps, in order, the elements of VALUE_BITS bits whose flags are set. One kernel counts each
 * tile's flags, one sums the counts, and one copies. Blocks meet only between launches. */
#if VALUE_BITS % 64 == 0
typedef u64 piece;
#elif VALUE_BITS % 32 == 0
typedef u32 piece;
#elif VALUE_BITS % 16 == 0
typedef unsigned short piece;
#else
typedef unsigned char piece;
#endif
#define PIECES ((u32)(VALUE_BITS / 8 / sizeof(piece))) /* in an element */

/* sum_through returns the sum of v over this thread and those before it, and leaves each
 * thread's result in sums. */
FUNCTION u32 sum_through(LOCAL u32 *sums, u32 v) {
  sums[THREAD] = v;
  BARRIER();
  for (u32 step = 1; step < THREADS; step *= 2) {
    v += THREAD >= step ? sums[THREAD - step] : 0;
    BARRIER();
    sums[THREAD] = v;
    BARRIER();
  }
  return v;
}

/* own_flags has a bit for each of this thread's ITEMS flags that is set. */
FUNCTION u32 own_flags(GLOBAL const unsigned char *flags, u32 n) {
  const u32 first = BLOCK * TILE + THREAD * ITEMS;
  u32 set = 0;
  EACH(i, ITEMS) if (first + i < n && flags[first + i]) set |= 1u << i;
  return set;
}

/* filter_count puts tile t's count in starts[t + 1]. */
KERNEL filter_count(CODE, GLOBAL const unsigned char *flags, u32 n, GLOBAL u32 *starts) {
  SHARED u32 sums[THREADS];
  const u32 sum = sum_through(sums, popcount(own_flags(flags, n)));
  if (THREAD == THREADS - 1) starts[BLOCK + 1] = sum;
}

/* filter_scan, one block, makes starts[t + 1] the place of tile t, and starts[0] the total. */
KERNEL filter_scan(CODE, GLOBAL u32 *starts, u32 tiles) {
  SHARED u32 sums[THREADS];
  const u32 each = (tiles + THREADS - 1) / THREADS, first = THREAD * each;
  const u32 end = first + each < tiles ? first + each : tiles;
  u32 own = 0;
  for (u32 t = first; t < end; t++) own += starts[t + 1];
  u32 place = sum_through(sums, own) - own;
  for (u32 t = first; t < end; t++) {
    const u32 count = starts[t + 1];
    starts[t + 1] = place;
    place += count;
  }
  if (THREAD == THREADS - 1) starts[0] = place;
}

/* filter_copy writes nothing unless dst has room for all. A tile first lists the elements that
 * it keeps, so that neighbouring threads can write neighbouring pieces. */
KERNEL filter_copy(CODE, GLOBAL piece *RESTRICT dst, u32 room, GLOBAL const piece *RESTRICT src,
                   GLOBAL const unsigned char *flags, u32 n, GLOBAL const u32 *starts) {
  SHARED u32 sums[THREADS];
  SHARED unsigned short kept[TILE];
  const u32 set = own_flags(flags, n);
  u32 place = sum_through(sums, popcount(set)) - popcount(set);
  EACH(i, ITEMS) if (set >> i & 1) kept[place++] = THREAD * ITEMS + i;
  BARRIER();
  const u64 pieces = starts[0] <= room ? (u64)sums[THREADS - 1] * PIECES : 0;
  const u64 to = (u64)starts[BLOCK + 1] * PIECES, first = BLOCK * TILE;
  for (u64 j = THREAD; j < pieces; j += THREADS) dst[to + j] = src[(first + kept[j / PIECES]) * PIECES + j % PIECES];
}
