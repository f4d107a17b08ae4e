/* c = a b, each element as one chain of fused multiply-adds in rising k. REAL is the
 * element type.
 *
 * A block of threads makes one tile of c, and each thread keeps its part in registers.
 * Slices of a and b pass through two buffers in shared memory: while the block
 * multiplies one slice, the next is on its way from device memory. */
#ifdef __OPENCL_VERSION__
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef long index_t;
#define KERNEL __kernel __attribute__((reqd_work_group_size(BLOCK_X, BLOCK_Y, 1))) void
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD(axis, number) (unsigned)get_local_id(number)
#define GROUP(axis, number) (index_t)get_group_id(number)
#define FMA fma
#else
typedef long long index_t;
#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define BARRIER() __syncthreads()
#define THREAD(axis, number) threadIdx.axis
#define GROUP(axis, number) (index_t)blockIdx.axis
#define FMA CUDA_FMA
#endif

#define THREADS (BLOCK_X * BLOCK_Y)
#define ROWS (BLOCK_Y * ITEMS_Y)
#define COLUMNS (BLOCK_X * ITEMS_X)
#define BYTES ((int)sizeof(REAL))
#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)

/* Blocks on a multiprocessor share 64 Ki registers. Sums of 512 bytes take 128 of a thread's. */
#define RESIDENT_BLOCKS ((ITEMS_X * ITEMS_Y * BYTES < 512 ? 2 : 1) + (THREADS < 256))

/* SLICE is the depth of a slice: the most that fits the 32 KiB which every device has. */
#define FITS(depth) (2 * (depth) * (ROWS + PADDING + COLUMNS) * BYTES <= 32768)
#define SLICE (FITS(16) ? 16 : FITS(8) ? 8 : 4)
#define PADDING 4 /* puts the columns of a's slice in different banks */

/* Shared memory is read a vector at a time. */
#define WIDTH (16 / BYTES)
typedef struct __attribute__((aligned(16))) {
  REAL at[WIDTH];
} vector;
#define ELEMENT(vectors, i) (vectors)[(i) / WIDTH].at[(i) % WIDTH]

typedef struct __attribute__((aligned(16))) {
  REAL a[SLICE][ROWS + PADDING]; /* transposed */
  REAL b[SLICE][COLUMNS];        /* with column x at PLACE(x) */
} buffer;
#define VECTORS(row) ((LOCAL const vector *)(row))

/* A thread's columns lie BLOCK_X apart, so that neighbouring threads write neighbouring elements
 * of c. PLACE gathers them into vectors. It only reorders the bits of x. */
#define PLACE(x) ((x) / (BLOCK_X * WIDTH) * (BLOCK_X * WIDTH) + (x) % BLOCK_X * WIDTH + (x) / BLOCK_X % WIDTH)

/* LANES neighbouring threads fetch from one row: 32 bytes of a, or at least 32 elements of b.
 * A thread fetches from rows that are STEP apart, and has a pointer for each. */
#define A_LANES (32 / BYTES)
#define B_LANES (THREADS / SLICE > 32 ? THREADS / SLICE : 32)
#define A_STEP (THREADS / A_LANES)
#define B_STEP (THREADS / B_LANES)
#define EACH_OF_A(i, j) EACH(i, ROWS / A_STEP) EACH(j, SLICE / A_LANES)
#define EACH_OF_B(i, j) EACH(i, SLICE / B_STEP) EACH(j, COLUMNS / B_LANES)

KERNEL matmul(index_t y0, index_t y1, index_t x0, index_t x1, GLOBAL REAL *c, index_t c0, index_t c_row,
              GLOBAL const REAL *a, index_t a0, index_t a_row, GLOBAL const REAL *b, index_t b0, index_t b_row, index_t depth) {
  SHARED buffer buffers[2];
  const unsigned t = THREAD(y, 1) * BLOCK_X + THREAD(x, 0);
  const unsigned a_y = t / A_LANES, a_k = t % A_LANES, b_k = t / B_LANES, b_x = t % B_LANES;
  /* Pairs of threads share their columns, and alternate threads their rows, so each vector is broadcast. */
  const unsigned tx = t / 2 % BLOCK_X, ty = t / (2 * BLOCK_X) * 2 + t % 2;
  const index_t top = y0 + GROUP(y, 1) * ROWS, left = x0 + GROUP(x, 0) * COLUMNS;

  /* Below c a tile repeats the last row, and to its right it has zeros. A ragged depth is
   * padded in front, where 0 * 0 leaves each sum at +0, so that the main loop has whole slices. */
  const int padding = (int)(-depth & (SLICE - 1));
  const int width = (int)(x1 - left < COLUMNS ? x1 - left : COLUMNS) - (int)b_x; /* from this thread's first column */
  GLOBAL const REAL *a_from[ROWS / A_STEP], *b_from[SLICE / B_STEP];
  EACH(i, ROWS / A_STEP) {
    const index_t y = top + a_y + i * A_STEP;
    a_from[i] = a + (a0 + (y < y1 ? y : y1 - 1) * a_row + a_k - padding);
  }
  EACH(i, SLICE / B_STEP) b_from[i] = b + (b0 + ((index_t)b_k + i * B_STEP - padding) * b_row + left + b_x);

  REAL a_next[ROWS / A_STEP][SLICE / A_LANES], b_next[SLICE / B_STEP][COLUMNS / B_LANES], sum[ITEMS_Y][ITEMS_X];
  EACH_OF_A(i, j) a_next[i][j] = (int)a_k + j * A_LANES >= padding ? a_from[i][j * A_LANES] : 0;
  EACH_OF_B(i, j) b_next[i][j] = (int)b_k + i * B_STEP >= padding && j * B_LANES < width ? b_from[i][j * B_LANES] : 0;
  EACH(i, ITEMS_Y) EACH(j, ITEMS_X) sum[i][j] = 0;

  /* One barrier is enough: a thread that fills a buffer has passed one since any thread last read it.
   * The fetch comes before the barrier, which keeps the compiler from moving it after the arithmetic. */
  unsigned turn = 0;
#pragma unroll 1
  for (index_t next = SLICE; next <= depth + padding; next += SLICE, turn ^= 1) { /* where the next slice starts */
    LOCAL buffer *const slice = buffers + turn;
    EACH_OF_A(i, j) slice->a[a_k + j * A_LANES][a_y + i * A_STEP] = a_next[i][j];
    EACH_OF_B(i, j) slice->b[b_k + i * B_STEP][PLACE(b_x) + PLACE(j * B_LANES)] = b_next[i][j];
    EACH(i, SLICE / B_STEP) b_from[i] += SLICE * b_row;
    if (next < depth + padding) {
      EACH_OF_A(i, j) a_next[i][j] = a_from[i][next + j * A_LANES];
      EACH_OF_B(i, j) if (j * B_LANES < width) b_next[i][j] = b_from[i][j * B_LANES];
    }
    BARRIER();
    EACH(k, SLICE) {
      vector a_part[ITEMS_Y / WIDTH], b_part[ITEMS_X / WIDTH];
      EACH(i, ITEMS_Y / WIDTH) a_part[i] = VECTORS(slice->a[k])[i * BLOCK_Y + ty];
      EACH(j, ITEMS_X / WIDTH) b_part[j] = VECTORS(slice->b[k])[j * BLOCK_X + tx];
      EACH(i, ITEMS_Y) EACH(j, ITEMS_X) sum[i][j] = FMA(ELEMENT(a_part, i), ELEMENT(b_part, j), sum[i][j]);
    }
  }

  EACH(i, ITEMS_Y) {
    const index_t y = top + (i / WIDTH * BLOCK_Y + ty) * WIDTH + i % WIDTH;
    EACH(j, ITEMS_X) {
      const index_t x = left + j * BLOCK_X + tx;
      if (y < y1 && x < x1) c[c0 + y * c_row + x] = sum[i][j];
    }
  }
}
