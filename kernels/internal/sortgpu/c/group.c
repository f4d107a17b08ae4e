/* What comes before and after the radix sort that groups indices by their keys. */

/* group_begin makes the pairs to sort. Keys out of range all go in a group after the last. */
KERNEL group_begin(CODE, GLOBAL const u32 *RESTRICT keys, u32 n, u32 groups, GLOBAL u32 *RESTRICT clamped, GLOBAL u32 *RESTRICT indices) {
  ACROSS_GRID(i, n) {
    clamped[i] = keys[i] < groups ? keys[i] : groups;
    indices[i] = (u32)i;
  }
}

FUNCTION u32 count_below(GLOBAL const u32 *sorted, u32 n, u32 key) {
  u32 lo = 0, hi = n;
  while (lo < hi) {
    const u32 middle = (lo + hi) / 2;
    if (sorted[middle] < key) lo = middle + 1;
    else hi = middle;
  }
  return lo;
}

/* group_end writes order and starts if every key is in range, and sets stray to -1 and 0.
 * Otherwise it only sets stray, to the index and the value of the first key that is not. */
KERNEL group_end(CODE, GLOBAL const u32 *keys, u32 n, u32 groups, GLOBAL const u32 *sorted, GLOBAL const u32 *indices,
                 GLOBAL u32 *RESTRICT order, GLOBAL u32 *RESTRICT starts, GLOBAL u32 *stray) {
  const bool in_range = sorted[n - 1] < groups;
  if (BLOCK == 0 && THREAD == 0) {
    const u32 at = in_range ? ~0u : indices[count_below(sorted, n, groups)];
    stray[0] = at;
    stray[1] = in_range ? 0 : keys[at];
  }
  if (!in_range) return;
  ACROSS_GRID(i, n) order[i] = indices[i];
  ACROSS_GRID(group, (u64)groups + 1) starts[group] = count_below(sorted, n, (u32)group);
}
