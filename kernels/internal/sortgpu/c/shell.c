/* Shell sort with Pratt's gaps. Keys that are sorted at twice and at three times
 * a gap are at most one place out in its chains, so a pass is two rounds of
 * exchanges, each between disjoint pairs. */
KERNEL shell_round(CODE, GLOBAL word *keys, u32 n, u32 gap, u32 odd, u32 pairs) {
  ACROSS_GRID(pair, pairs) {
    u64 i = pair + (u64)((u32)pair / gap + odd) * gap;
    if (i + gap >= n) return;
    word a = keys[i], b = keys[i + gap];
    if (RANK(a) > RANK(b)) keys[i] = b, keys[i + gap] = a;
  }
}
