/* The scan under OpenCL, which promises neither that a block makes progress while another
 * waits for it nor that it sees another's writes. So blocks meet only between launches.
 *
 * The tiles come in portions, and a portion passes through three stages, one in each launch.
 * A launch has the stages of three portions, so the chain of carries overlaps the other work:
 *
 *   total   a block for each tile puts the total of run r in chain[r + 1];
 *   carry   one block sums those in place, so that chain[r] is the carry of run r;
 *   finish  a block for each tile scans it again, adds the carries and stores it.
 *
 * A portion has at most TILE runs. Each stage is given as a first tile and a count. */
KERNEL scan(GLOBAL element *dst, GLOBAL const element *src, u64 n, GLOBAL element *chain,
            u32 first_total, u32 totals, u32 first_carry, u32 carries, u32 first_finish) {
  SHARED ALIGNED element tile[TILE];
  SHARED ALIGNED element room[ROOM];
  /* The carries take longest, so they have the first block. */
  const u32 block = BLOCK - (carries > 0);
  const bool carrying = carries > 0 && BLOCK == 0, totalling = !carrying && block < totals;
  const u64 number = carrying ? first_carry : totalling ? first_total + block : first_finish + (block - totals);
  GLOBAL element *const carry = chain + number * RUNS;
  const u32 length = carrying ? carries * RUNS : tile_length(number * TILE, n);

  /* All stages meet the same barriers. */
  load_tile(tile, carrying ? carry + 1 : src + number * TILE, length);
  scan_runs(tile, room, carrying ? 1 : RUNS, carrying ? length : RUN, carrying ? *carry : 0);
  if (carrying) {
    for (u32 j = THREAD; j < length; j += THREADS) carry[1 + j] = tile[j];
  } else if (totalling) {
    if (THREAD < RUNS) carry[1 + THREAD] = TOTAL(tile, THREAD);
    if (THREAD == 0 && number == 0) *carry = 0;
  } else {
    STORE_TILE(dst + number * TILE, tile, length, carry)
  }
}
