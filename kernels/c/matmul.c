/* c = a b, each element as one chain of fused multiply-adds in rising k.
 * REAL is the element type. A block of threads makes one tile of c, and passes
 * slices of a and b through shared memory. Each thread keeps its part in registers. */
#ifdef __OPENCL_VERSION__
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef long index_t;
#define KERNEL __kernel
#define GLOBAL __global
#define SHARED __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD(axis, number) (int)get_local_id(number)
#define GROUP(axis, number) (index_t)get_group_id(number)
#define FMA fma
#else
typedef long long index_t;
#define KERNEL extern "C" __global__
#define GLOBAL
#define SHARED __shared__
#define BARRIER() __syncthreads()
#define THREAD(axis, number) (int)threadIdx.axis
#define GROUP(axis, number) (index_t)blockIdx.axis
#define FMA CUDA_FMA
#endif

#define ROWS (BLOCK_Y * ITEMS_Y)
#define COLUMNS (BLOCK_X * ITEMS_X)
#define SLICE 16

KERNEL void matmul(index_t y0, index_t y1, index_t x0, index_t x1, GLOBAL REAL *c, index_t c0, index_t c_row,
                   GLOBAL const REAL *a, index_t a0, index_t a_row, GLOBAL const REAL *b, index_t b0, index_t b_row, index_t depth) {
  SHARED REAL a_slice[ROWS][SLICE + 1]; /* padded, so that rows fall in different banks */
  SHARED REAL b_slice[SLICE][COLUMNS];
  const int tx = THREAD(x, 0), ty = THREAD(y, 1);
  const index_t top = y0 + GROUP(y, 1) * ROWS, left = x0 + GROUP(x, 0) * COLUMNS;
  REAL sum[ITEMS_Y][ITEMS_X] = {{0}};

  for (index_t k0 = 0; k0 < depth; k0 += SLICE) {
    for (int n = ty * BLOCK_X + tx; n < ROWS * SLICE; n += BLOCK_X * BLOCK_Y) {
      const index_t y = top + n / SLICE, k = k0 + n % SLICE;
      a_slice[n / SLICE][n % SLICE] = y < y1 && k < depth ? a[a0 + y * a_row + k] : 0;
    }
    /* Past the depth each product is -0, which changes no sum, not even -0. */
    for (int n = ty * BLOCK_X + tx; n < SLICE * COLUMNS; n += BLOCK_X * BLOCK_Y) {
      const index_t k = k0 + n / COLUMNS, x = left + n % COLUMNS;
      b_slice[n / COLUMNS][n % COLUMNS] = x < x1 && k < depth ? b[b0 + k * b_row + x] : (REAL)-0.0f;
    }
    BARRIER();
    for (int k = 0; k < SLICE; k++) {
#pragma unroll
      for (int i = 0; i < ITEMS_Y; i++)
#pragma unroll
        for (int j = 0; j < ITEMS_X; j++)
          sum[i][j] = FMA(a_slice[i * BLOCK_Y + ty][k], b_slice[k][j * BLOCK_X + tx], sum[i][j]);
    }
    BARRIER();
  }

#pragma unroll
  for (int i = 0; i < ITEMS_Y; i++)
#pragma unroll
    for (int j = 0; j < ITEMS_X; j++) {
      const index_t y = top + i * BLOCK_Y + ty, x = left + j * BLOCK_X + tx;
      if (y < y1 && x < x1) c[c0 + y * c_row + x] = sum[i][j];
    }
}
