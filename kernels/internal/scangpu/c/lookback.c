/* The scan under CUDA: one launch, which reads and writes each element once.
 *
 * A tile publishes the totals of its runs as soon as it has them, and later the carry that it
 * hands on. To find its own carry it looks back for the nearest that has been published, and
 * from there adds the totals in rising order. Wherever it starts, those are the additions of
 * the one chain, so floats get the same bits.
 *
 * Tiles are dealt by ticket, so a block waits only for blocks that have begun. */
#define WINDOW 128 /* the most tiles, with its own, whose totals a tile adds */
#ifndef HANDS_ON
#define HANDS_ON(number) true /* tests hold carries back, as slow blocks would */
#endif

/* A slot is cleared before the launch and written once. Each of its 64-bit words has a flag
 * beside 32 bits of the value, so a reader needs no fence to know that it has all of it. */
#define WORDS (sizeof(element) / 4)
#define WRITTEN ((u64)1 << 32)
typedef struct {
  volatile u64 word[WORDS];
} slot;
typedef union {
  element value;
  u32 word[WORDS];
} pieces;

FUNCTION void publish(slot *s, element value) {
  pieces p = {value};
  EACH(i, WORDS) s->word[i] = WRITTEN | p.word[i];
}

/* peek reports whether a slot has been written, and if so gives its value. */
FUNCTION bool peek(const slot *s, element *value) {
  pieces p;
  u64 flags = WRITTEN;
  EACH(i, WORDS) {
    const u64 word = s->word[i];
    flags &= word, p.word[i] = (u32)word;
  }
  *value = p.value;
  return flags != 0;
}

/* status has a slot for the ticket counter, one for each tile's carry in, and one for each run's total. */
KERNEL scan(element *dst, const element *src, u64 n, slot *status) {
  SHARED ALIGNED element tile[TILE], room[ROOM];
  SHARED ALIGNED element chain[STEP + WINDOW * RUNS + STEP];
  SHARED u32 ticket, nearest;
  if (THREAD == 0) ticket = atomic_add((u32 *)status, 1u), nearest = WINDOW;
  BARRIER();
  const u32 number = ticket, length = tile_length((u64)number * TILE, n);
  slot *const carry_in = status + 1 + number, *const totals = status + 1 + BLOCKS + (u64)number * RUNS;
  load_tile(tile, src + (u64)number * TILE, length);
  scan_runs(tile, room, RUNS, RUN, 0);

  /* The totals of the window end with this tile's own. */
  element *const own = chain + STEP + (WINDOW - 1) * RUNS;
  if (THREAD < RUNS) publish(totals + THREAD, own[THREAD] = TOTAL(tile, THREAD));
  const u32 reach = number < WINDOW - 1 ? number : WINDOW - 1;
  for (u32 back = 1 + THREAD; back <= reach * RUNS; back += THREADS) {
    element total;
    while (!peek(totals - back, &total)) continue;
    *(own - back) = total;
  }

  /* Thread t looks for the carry into the tile t before this one. That of the first tile is 0. */
  element carry = 0;
  bool found;
  do {
    found = THREAD <= reach && (THREAD == number || peek(carry_in - THREAD, &carry));
    if (found) atomicMin(&nearest, THREAD);
  } while (!__syncthreads_or(found));
  if (THREAD == nearest) {
    element *const from = own - THREAD * RUNS;
    walk(from, (THREAD + 1) * RUNS, from[-1] = carry);
    if (number + 1 < BLOCKS && HANDS_ON(number)) publish(carry_in + 1, own[RUNS - 1]);
  }
  BARRIER();
  STORE_TILE(dst + (u64)number * TILE, tile, length, own - 1)
}
