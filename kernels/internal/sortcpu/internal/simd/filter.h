/* Keeping the words whose flags are set. A flag is a byte. */
#define FLAGS 32 /* that are read at once */

TS_INLINE uint32_t set_flags(const uint8_t *flags) {
  return ~_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)flags), _mm256_setzero_si256()));
}

static size_t count_flags(const uint8_t *flags, size_t n) {
  size_t count = 0, i = 0;
  for (; i + FLAGS <= n; i += FLAGS) count += __builtin_popcount(set_flags(flags + i));
  for (; i < n; i++) count += flags[i] != 0;
  return count;
}

/* filter writes nothing from dst + room on, where another thread's words may begin. */
static void filter(void *dst, size_t room, const void *src, const uint8_t *flags, size_t n) {
  word *to = dst, *const end = to + room;
  const word *from = src;
  size_t i = 0;
  for (; i + FLAGS <= n; i += FLAGS) {
    const uint32_t set = set_flags(flags + i);
    if (!set) continue;
    const bool roomy = end - to >= FLAGS;
    if (!roomy && end - to < __builtin_popcount(set)) return; /* a flag has changed since it was counted */
    TS_UNROLL for (int lane = 0; lane < FLAGS; lane += LANES) {
      const unsigned kept = set >> lane & ALL_LANES;
      const vec v = sift(load(from + i + lane), kept);
      if (roomy) store(to, v);
      else store_first(to, __builtin_popcount(kept), v);
      to += __builtin_popcount(kept);
    }
  }
  for (; i < n && to < end; i++)
    if (flags[i]) memcpy(to++, from + i, sizeof(word));
}
