/* Radix sort, a byte at a time from the lowest, with one read and one write of
 * the keys for each byte: the "onesweep" scheme of Adinets and Merrill. One
 * kernel counts every byte beforehand. In a pass, each tile publishes its counts
 * and finds its place by looking back at those of the tiles before it.
 *
 * OpenCL promises neither atomics between blocks nor that a block makes progress.
 * There two more kernels before each pass count the tiles and sum the counts.
 *
 * Ranks are unsigned here. There are as many threads as digits. */
#define DIGITS 256
#define PASSES (KEY_BITS / 8)
#define WARPS (THREADS / 32)
#define LANE (THREAD % 32)
#define WARP (THREAD / 32)
#define DIGIT(key) ((u32)((uword)RANK(key) >> shift) & 255)

#if VALUE_BITS == 64
typedef u64 value;
#else
typedef u32 value;
#endif
#define SLOT_BITS (KEY_BITS > VALUE_BITS ? KEY_BITS : VALUE_BITS)

/* Warps are groups of 32 threads. warp_read returns another lane's v, and
 * warp_match the lanes that have this one's digit. All threads call them together. */
#ifdef __CUDACC__
FUNCTION u32 warp_read(u32 *room, u32 v, u32 lane) { return __shfl_sync(~0u, v, lane); }
FUNCTION u32 warp_match(u32 *room, u32 digit) {
  u32 same = ~0u;
  EACH(bit, 8) {
    bool set = digit & 1u << bit;
    u32 votes = __ballot_sync(~0u, set);
    same &= set ? votes : ~votes;
  }
  return same;
}
#define CLEAR_ROOM(room)
#else
FUNCTION u32 warp_read(LOCAL u32 *room, u32 v, u32 lane) {
  room[THREAD] = v;
  BARRIER();
  v = room[WARP * 32 + lane % 32];
  BARRIER();
  return v;
}
FUNCTION u32 warp_match(LOCAL u32 *room, u32 digit) { /* a warp_read must part two calls */
  LOCAL u32 *lanes = room + THREADS + WARP * DIGITS + digit;
  atomic_or(lanes, 1u << LANE);
  BARRIER();
  u32 same = *lanes;
  BARRIER();
  if (same >> LANE == 1) *lanes = 0;
  return same;
}
#define CLEAR_ROOM(room) EACH(w, WARPS) room[THREADS + w * DIGITS + THREAD] = 0
#endif

/* sum_before returns the sum of v over the threads before this one. */
FUNCTION u32 sum_before(LOCAL u32 *room, LOCAL u32 *of_warp, u32 v) {
  u32 sum = v;
  EACH(step, 5) {
    u32 other = warp_read(room, sum, LANE - (1u << step));
    if (LANE >= 1u << step) sum += other;
  }
  if (LANE == 31) of_warp[WARP] = sum;
  BARRIER();
  EACH(w, WARPS - 1) if (w < WARP) sum += of_warp[w];
  return sum - v;
}

#ifdef __CUDACC__
/* The status table has a ticket counter in row 0, and tile t in row t+1. An entry
 * is 0, or a count of one digit with a flag. */
#define IN_TILE 0x40000000u
#define UP_TO_TILE 0x80000000u
#define COUNT 0x3fffffffu
#define PEEK(p) (*(volatile u32 *)(p))
#define POKE(p, v) (*(volatile u32 *)(p) = (v))

KERNEL radix_totals(CODE, GLOBAL const word *RESTRICT keys, u32 n, GLOBAL u32 *totals) {
  SHARED u32 counts[PASSES * DIGITS];
  EACH(pass, PASSES) counts[pass * DIGITS + THREAD] = 0;
  BARRIER();
  for (u64 first = (u64)BLOCK * TILE + THREAD; first < n; first += (u64)BLOCKS * TILE) {
    word mine[ITEMS];
    u32 left = n - (u32)first;
    EACH(i, ITEMS) mine[i] = i * THREADS < left ? keys[first + i * THREADS] : 0;
    EACH(i, ITEMS) if (i * THREADS < left) EACH(pass, PASSES) {
      u32 shift = 8 * pass;
      atomic_add(&counts[pass * DIGITS + DIGIT(mine[i])], 1u);
    }
  }
  BARRIER();
  EACH(pass, PASSES) atomic_add(&totals[pass * DIGITS + THREAD], counts[pass * DIGITS + THREAD]);
}

/* radix_starts turns each pass's totals into the place where each digit starts. */
KERNEL radix_starts(CODE, GLOBAL u32 *starts) {
  SHARED u32 room[THREADS], of_warp[WARPS];
  starts[BLOCK * DIGITS + THREAD] = sum_before(room, of_warp, starts[BLOCK * DIGITS + THREAD]);
}

/* look_back counts this thread's digit in the tiles before one. It reads several
 * rows at a time, since the delay of each read is what limits it. */
FUNCTION u32 look_back(GLOBAL u32 *status, u32 row) {
  u32 before = 0;
  while (row > 0) {
    u32 seen[4];
    EACH(i, 4) seen[i] = row > i ? PEEK(&status[(row - i) * DIGITS + THREAD]) : 0;
    bool more = true;
    EACH(i, 4) {
      more = more && row > 0 && seen[i] != 0;
      if (more) before += seen[i] & COUNT, row = seen[i] & UP_TO_TILE ? 0 : row - 1;
    }
  }
  return before;
}
#else
/* radix_count puts tile t's count of each digit in row t of the status table. */
KERNEL radix_count(CODE, GLOBAL const word *keys, u32 n, u32 shift, GLOBAL u32 *status) {
  SHARED u32 counts[DIGITS];
  counts[THREAD] = 0;
  BARRIER();
  EACH(i, ITEMS) {
    u32 j = BLOCK * TILE + i * THREADS + THREAD;
    if (j < n) atomic_add(&counts[DIGIT(keys[j])], 1u);
  }
  BARRIER();
  status[BLOCK * DIGITS + THREAD] = counts[THREAD];
}

/* radix_scan, one block, makes each row count the tiles before its own, and finds where
 * each digit starts. It reads several rows at a time, so that their delays overlap. */
#define ROWS 16
KERNEL radix_scan(CODE, GLOBAL u32 *status, u32 tiles, GLOBAL u32 *starts) {
  SHARED u32 room[THREADS], of_warp[WARPS];
  u32 before = 0;
  for (u32 row = 0; row < tiles; row += ROWS) {
    u32 count[ROWS];
    EACH(i, ROWS) count[i] = row + i < tiles ? status[(row + i) * DIGITS + THREAD] : 0;
    EACH(i, ROWS) if (row + i < tiles) status[(row + i) * DIGITS + THREAD] = before, before += count[i];
  }
  starts[THREAD] = sum_before(room, of_warp, before);
}
#endif

/* radix_pass distributes the n keys from first on. starts + which is where each
 * digit goes; under CUDA the last tile writes the same for the keys that follow. */
KERNEL radix_pass(CODE, GLOBAL const word *RESTRICT keys, GLOBAL word *RESTRICT sorted,
#if VALUE_BITS
                  GLOBAL const value *RESTRICT values, GLOBAL value *RESTRICT moved,
#endif
                  u32 first, u32 n, u32 shift, GLOBAL u32 *status, GLOBAL u32 *starts, u32 which) {
  SHARED u64 memory[TILE * SLOT_BITS / 64]; /* room for the warps, then keys, then values */
  SHARED u32 counts[WARPS * DIGITS], offsets[DIGITS], of_warp[WARPS];
  LOCAL u32 *room = (LOCAL u32 *)memory;

#ifdef __CUDACC__
  /* Tiles are dealt by ticket, so one that is waited for has already begun. */
  SHARED u32 ticket;
  if (THREAD == 0) ticket = atomic_add(status, 1u);
#else
  const u32 ticket = BLOCK;
#endif
  EACH(w, WARPS) counts[w * DIGITS + THREAD] = 0;
  CLEAR_ROOM(room);
  BARRIER();
  const u32 tile = ticket, left = n - tile * TILE, own = WARP * 32 * ITEMS + LANE;
  const u64 from = (u64)first + tile * TILE + own;

  /* A short tile is padded with the last rank, which stays behind every key. */
  word mine[ITEMS];
  if (left >= TILE) {
    EACH(i, ITEMS) mine[i] = keys[from + i * 32];
  } else {
    EACH(i, ITEMS) mine[i] = own + i * 32 < left ? keys[from + i * 32] : key_of(flip, add, -1);
  }

  u32 place[ITEMS]; /* among the warp's keys with that digit, and later in the tile */
  EACH(i, ITEMS) {
    u32 digit = DIGIT(mine[i]), same = warp_match(room, digit), leader = 31 - clz(same), before = 0;
    if (LANE == leader) before = atomic_add(&counts[WARP * DIGITS + digit], (u32)popcount(same));
    place[i] = warp_read(room, before, leader) + popcount(same & ((1u << LANE) - 1));
  }
  BARRIER();

  u32 total = 0;
  EACH(w, WARPS) total += counts[w * DIGITS + THREAD];
#ifdef __CUDACC__
  GLOBAL u32 *entry = &status[(tile + 1) * DIGITS + THREAD];
  POKE(entry, IN_TILE | total);
#endif
  const u32 start = sum_before(room, of_warp, total);
  u32 next = start;
  EACH(w, WARPS) {
    u32 count = counts[w * DIGITS + THREAD];
    counts[w * DIGITS + THREAD] = next;
    next += count;
  }
  BARRIER();

  LOCAL word *staged = (LOCAL word *)memory;
  EACH(i, ITEMS) staged[place[i] += counts[WARP * DIGITS + DIGIT(mine[i])]] = mine[i];
#if VALUE_BITS
  value carried[ITEMS];
  EACH(i, ITEMS) carried[i] = own + i * 32 < left ? values[from + i * 32] : 0;
#endif
#ifdef __CUDACC__
  const u32 before = look_back(status, tile), base = starts[which + THREAD] + before;
  POKE(entry, UP_TO_TILE | (before + total));
  if (left <= TILE) starts[which + PASSES * DIGITS + THREAD] = base + total;
#else
  const u32 base = starts[which + THREAD] + status[tile * DIGITS + THREAD];
#endif
  offsets[THREAD] = base - start;
  BARRIER();

  /* Neighbouring threads now write neighbouring keys. */
  u32 to[ITEMS];
  EACH(i, ITEMS) {
    u32 j = i * THREADS + THREAD;
    word key = staged[j];
    to[i] = offsets[DIGIT(key)] + j;
    if (j < left) sorted[to[i]] = key;
  }
#if VALUE_BITS
  LOCAL value *staged_values = (LOCAL value *)memory;
  BARRIER();
  EACH(i, ITEMS) staged_values[place[i]] = carried[i];
  BARRIER();
  EACH(i, ITEMS) if (i * THREADS + THREAD < left) moved[to[i]] = staged_values[i * THREADS + THREAD];
#endif
}
