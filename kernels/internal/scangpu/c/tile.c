/* A block scans one tile in shared memory, so that neighbouring threads read and write
 * neighbouring elements of device memory. A tile is RUNS runs of RUN elements. Each run is
 * scanned from zero, and its carry, the sum of the runs before it, is added on the way out.
 *
 * ELEMENT, IS_FLOAT, RUN and RUNS are defined before this. Integers are unsigned, so they wrap. */
#if IS_FLOAT && !defined(__CUDACC__)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#endif
typedef ELEMENT element;
#define TILE (RUNS * RUN)
#define ITEMS ((TILE + THREADS - 1) / THREADS)
#define ALIGNED __attribute__((aligned(16))) /* lets a walk move whole vectors */

/* tile_length returns the number of elements in the tile that starts at first, of n in all. */
FUNCTION u32 tile_length(u64 first, u64 n) { return n - first < TILE ? (u32)(n - first) : TILE; }

/* load_tile pads a short tile with zeros. All its loads are in flight before the first store. */
FUNCTION void load_tile(LOCAL element *tile, GLOBAL const element *from, u32 length) {
  element mine[ITEMS];
  EACH(i, ITEMS) mine[i] = i * THREADS + THREAD < length ? from[i * THREADS + THREAD] : 0;
  EACH(i, ITEMS) if (i * THREADS + THREAD < TILE) tile[i * THREADS + THREAD] = mine[i];
  BARRIER();
}

/* walk replaces n elements, rounded up to whole steps, with the sums of one chain of
 * additions. It loads a step ahead, so that an addition waits only for the one before. */
#define STEP 8
FUNCTION void walk(LOCAL element *at, u32 n, element sum) {
  element next[STEP];
  EACH(i, STEP) next[i] = at[i];
#pragma unroll 4
  for (u32 steps = (n - 1) / STEP; steps > 0; steps--, at += STEP) {
    element now[STEP];
    EACH(i, STEP) now[i] = next[i], next[i] = at[STEP + i];
    EACH(i, STEP) at[i] = sum += now[i];
  }
  EACH(i, STEP) at[i] = sum += next[i];
}

/* scan_runs replaces the first runs of a tile with their sums from start. Where it is given
 * one run of floats, that may be as long as the tile. room has ROOM elements. */
#if IS_FLOAT
/* The order of additions is part of the result, so one thread walks each run. */
#define ROOM 1
FUNCTION void scan_runs(LOCAL element *tile, LOCAL element *room, u32 runs, u32 length, element start) {
  if (THREAD < runs) walk(tile + THREAD * RUN, length, start);
  BARRIER();
}
#else
/* Integers add in any order, so all threads share one run. Each totals its own ITEMS
 * elements, an odd number to avoid bank conflicts, and then each group of those is walked. */
#define ROOM THREADS
#define GROUP 16
FUNCTION void scan_runs(LOCAL element *tile, LOCAL element *room, u32 runs, u32 length, element start) {
  LOCAL element *mine = tile + THREAD * ITEMS;
  element total = 0;
  EACH(i, ITEMS) total += mine[i];
  room[THREAD] = total;
  BARRIER();
  if (THREAD < THREADS / GROUP) walk(room + THREAD * GROUP, GROUP, 0);
  BARRIER();
  element sum = start + room[THREAD] - total;
  EACH(group, THREADS / GROUP - 1) if (group < THREAD / GROUP) sum += room[group * GROUP + GROUP - 1];
  EACH(i, ITEMS) mine[i] = sum += mine[i];
  BARRIER();
}
#endif

#define TOTAL(tile, run) (tile)[(run) * RUN + RUN - 1]

/* STORE_TILE adds to each element the carry of its run. It is a macro since carries may be in either memory. */
#define STORE_TILE(to, tile, length, carries) \
  EACH(i, ITEMS) { \
    const u32 j = i * THREADS + THREAD; \
    if (j < (length)) (to)[j] = (carries)[RUNS > 1 ? j / RUN : 0] + (tile)[j]; \
  }
