/* The routines that each instruction set has for each width of key. Ranks and
 * codes travel as 64 bits whatever the width. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TS_BUCKETS 256
#define TS_ROOM (TS_BUCKETS * 1600 + 32768) /* bytes of scratch that a sort can use */
#define TS_WINDOW 32                        /* keys that a merge compares with each lookup */

typedef struct { int64_t flip, add; } ts_code;
typedef struct { int64_t least, most; } ts_range;
typedef struct { int64_t start, len, span; } ts_level;

typedef struct {
  size_t (*sort)(void *keys, size_t n, ts_code code, int depth, void *room);
  size_t (*partition)(void *keys, size_t n, ts_code code, int64_t pivot);
  ts_range (*bounds)(const void *keys, size_t n, ts_code code);
  bool (*monotone)(void *keys, size_t n, ts_code code);
  void (*descend)(const void *keys, size_t n, ts_code code, const void *nodes, const ts_level *levels, size_t height,
                  const void *wanted, int64_t *at, size_t count);
  bool (*merge)(const void *keys, size_t n, ts_code code, size_t from, const void *wanted, int64_t *at, size_t count);
  size_t (*count_flags)(const uint8_t *flags, size_t n);
  void (*filter)(void *dst, size_t room, const void *src, const uint8_t *flags, size_t n);
  int64_t (*total)(const void *src, size_t n);
  void (*prefix)(void *dst, const void *src, size_t n, int64_t start);
} ts_routines;

extern const ts_routines troika_sort_avx512_32, troika_sort_avx512_64, troika_sort_avx2_32, troika_sort_avx2_64;

/* Row m of a table lists the lanes whose bit is set in m, and then the others.
 * The second has four lanes, each as two halves. */
extern uint8_t troika_sort_lanes8[256][8], troika_sort_lanes4[16][8];

#define TS_INLINE static inline __attribute__((always_inline))
#define TS_APART static __attribute__((noinline))
#define TS_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define TS_TARGET(features) TS_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define TS_END_TARGET TS_PRAGMA(clang attribute pop)
#define TS_UNROLL TS_PRAGMA(clang loop unroll(full))
#else
#define TS_TARGET(features) TS_PRAGMA(GCC target(features))
#define TS_END_TARGET
#define TS_UNROLL TS_PRAGMA(GCC unroll 32)
#endif
