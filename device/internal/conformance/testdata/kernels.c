#ifdef __OPENCL_VERSION__
#define KERNEL __kernel void
#define GLOBAL __global
#define SHARED __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD(axis, n) get_local_id(n)
#define THREADS(axis, n) get_local_size(n)
#define BLOCK(axis, n) get_group_id(n)
#define BLOCKS(axis, n) get_num_groups(n)
#define sqrtf sqrt
#else
#define KERNEL extern "C" __global__ void
#define GLOBAL
#define SHARED __shared__
#define BARRIER __syncthreads()
#define THREAD(axis, n) threadIdx.axis
#define THREADS(axis, n) blockDim.axis
#define BLOCK(axis, n) blockIdx.axis
#define BLOCKS(axis, n) gridDim.axis
#endif
#define AT(axis, n) (BLOCK(axis, n) * THREADS(axis, n) + THREAD(axis, n))
#define SIZE(axis, n) (BLOCKS(axis, n) * THREADS(axis, n))

typedef struct { unsigned times, plus; } affine;

/* advance maps each cell, and adds its number if asked. */
KERNEL advance(unsigned char numbered, GLOBAL unsigned *a, affine f) {
  unsigned i = (AT(z, 2) * SIZE(y, 1) + AT(y, 1)) * SIZE(x, 0) + AT(x, 0);
  a[i] = a[i] * f.times + f.plus + (numbered ? i : 0);
}

/* total sums each block of 64 through shared memory. */
KERNEL total(GLOBAL unsigned *sums, GLOBAL const unsigned *a) {
  SHARED unsigned part[64];
  unsigned t = THREAD(x, 0);
  part[t] = a[AT(x, 0)];
  for (unsigned h = 32; h; h /= 2) {
    BARRIER;
    if (t < h) part[t] += part[t + h];
  }
  if (t == 0) sums[BLOCK(x, 0)] = part[0];
}

/* exact replaces each three floats with results that rounding would change. */
KERNEL exact(GLOBAL float *f) {
  f += 3 * AT(x, 0);
  float a = f[0], b = f[1], c = f[2];
  f[0] = a * b + c, f[1] = a / b, f[2] = sqrtf(a);
}

KERNEL divide(GLOBAL int *a) { a[0] = a[0] / a[1]; }
