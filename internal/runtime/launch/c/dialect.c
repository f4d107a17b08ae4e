/* What the entry points need from CUDA or OpenCL. Grids and blocks have one axis. */
#ifdef TK_CUDA
#define TK_ENTRY extern "C" __global__ void
#define TK_ENTRY_OF(threads, blocks) extern "C" __global__ void __launch_bounds__(threads, blocks)
#define TK_ENTRY_UP_TO(threads) TK_ENTRY_OF(threads, 1)
#else
#define TK_ENTRY_UP_TO(threads) __kernel void
#define TK_ENTRY __kernel void
#define TK_ENTRY_OF(threads, blocks) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#endif
#define TK_RESTRICT TK_PICK(__restrict__, restrict, )
#define TK_SHARED TK_PICK(__shared__, __local, )
#define TK_IN_SHARED TK_PICK(, __local, )
#define TK_THREAD ((tk_u32)TK_PICK(threadIdx.x, get_local_id(0), ))
#define TK_THREADS ((tk_u32)TK_PICK(blockDim.x, get_local_size(0), ))
#define TK_BLOCK ((tk_u32)TK_PICK(blockIdx.x, get_group_id(0), ))
#define TK_BLOCKS ((tk_u32)TK_PICK(gridDim.x, get_num_groups(0), ))
#define TK_BARRIER(memory) TK_PICK(__syncthreads(), barrier(CLK_##memory##_MEM_FENCE), )

/* A call that was not inlined would force its environment out of registers. */
#undef TK_FN
#define TK_FN static TK_PICK(__device__, , ) inline __attribute__((always_inline))

/* tk_report keeps the first fault of a stream. site is 0 or 1 + a kernel's own number. */
TK_FN void tk_report(TK_GLOBAL tk_u32 *fault, tk_u32 first_site, tk_u32 site) {
  if (site) TK_PICK(atomicCAS, atomic_cmpxchg, )(fault, 0u, first_site + site);
}
