/* Searches, one to a thread. Package sortcpu has their twins. */
#define FANOUT (512 / KEY_BITS)
#define SEARCH CODE, GLOBAL const word *RESTRICT keys, u64 n, GLOBAL const word *RESTRICT wanted, GLOBAL i64 *RESTRICT at, u64 count

/* The twin of Sought in package sortkey. */
FUNCTION word sought_by(CODE, word key) {
  if (!flip) return RANK(key);
  return (key & flip) > flip - add ? ~WORD_MAX : RANK(key) - (key == 0);
}

/* count_below returns how many of n keys rank below one sought. */
FUNCTION u64 count_below(CODE, GLOBAL const word *keys, u64 n, word sought) {
  u64 passed = 0;
  for (; n > 0; n /= 2) {
    word key = keys[passed + (n - 1) / 2];
    if (RANK(key) < sought) passed += (n + 1) / 2;
  }
  return passed;
}

KERNEL search_binary(SEARCH) {
  ACROSS_GRID(q, count) at[q] = count_below(flip, add, keys, n, sought_by(flip, add, wanted[q]));
}

FUNCTION u64 interpolate(CODE, GLOBAL const word *keys, u64 n, word sought, u32 guesses) {
  if (n == 0) return 0;
  u64 lo = 0, hi = n - 1;
  word below = RANK(keys[lo]), above = RANK(keys[hi]);
  if (sought <= below) return 0;
  if (sought > above) return n;
  for (; guesses > 0 && hi - lo > 1; guesses--) {
    float fraction = (float)((uword)sought - (uword)below) / (float)((uword)above - (uword)below);
    u64 step = (u64)(fraction * (float)(hi - lo));
    u64 probe = lo + (step < 1 ? 1 : step >= hi - lo ? hi - lo - 1 : step);
    word key = keys[probe], rank = RANK(key);
    if (rank < sought) lo = probe, below = rank;
    else hi = probe, above = rank;
  }
  return lo + 1 + count_below(flip, add, keys + lo + 1, hi - lo - 1, sought);
}

KERNEL search_interpolation(SEARCH, u32 guesses) {
  ACROSS_GRID(q, count) at[q] = interpolate(flip, add, keys, n, sought_by(flip, add, wanted[q]), guesses);
}

/* As Level in package sortkey. */
typedef struct { u64 start, len, span; } level;

KERNEL search_build(CODE, GLOBAL const word *keys, u64 n, GLOBAL word *nodes, u64 start, u64 len, u64 span) {
  ACROSS_GRID(j, len) nodes[start + j] = (j + 1) * span < n ? RANK(keys[(j + 1) * span - 1]) : WORD_MAX;
}

KERNEL search_tree(SEARCH, GLOBAL const word *RESTRICT nodes, GLOBAL const level *RESTRICT levels, u32 height) {
  ACROSS_GRID(q, count) {
    word sought = sought_by(flip, add, wanted[q]);
    u64 place = 0;
    for (u32 l = 0; l < height; l++) place = (place + count_below(0, 0, nodes + levels[l].start + place, FANOUT - 1, sought)) * FANOUT;
    at[q] = place + count_below(flip, add, keys + place, n - place < FANOUT ? n - place : FANOUT, sought);
  }
}
