/* What the sorts and searches share. KEY_BITS, VALUE_BITS and ITEMS are defined before this. */
#if KEY_BITS == 32
typedef int word;
typedef u32 uword;
#else
typedef i64 word;
typedef u64 uword;
#endif
#define WORD_MAX ((word)(~(uword)0 >> 1))
#define TILE (THREADS * ITEMS)
#define ACROSS_GRID(i, n) for (u64 i = (u64)BLOCK * THREADS + THREAD; i < (n); i += (u64)BLOCKS * THREADS)

/* The twins of Rank and Key in package sortkey. Kernels take the code first. */
#define CODE word flip, word add
#define RANK(key) ((word)((uword)((key) ^ (((key) >> (KEY_BITS - 1)) & flip)) + (uword)add))
FUNCTION word key_of(CODE, word rank) {
  word w = (word)((uword)rank - (uword)add);
  return w ^ ((w >> (KEY_BITS - 1)) & flip);
}
