/* What the kernels need from CUDA or OpenCL. Every block has THREADS threads, and
 * under CUDA few enough registers that a multiprocessor holds RESIDENT_BLOCKS of them.
 * OpenCL promises its atomics only within a block, so there none is on device memory. */
#ifdef __CUDACC__
typedef long long i64;
typedef unsigned long long u64;
#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define RESTRICT __restrict__
#define THREAD threadIdx.x
#define BLOCK blockIdx.x
#define BLOCKS gridDim.x
#define BARRIER() __syncthreads()
#define UNROLL _Pragma("unroll")
#define atomic_add atomicAdd
#define popcount __popc
#define clz __clz
#else
typedef long i64;
typedef ulong u64;
#define KERNEL __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define RESTRICT restrict
#define THREAD ((u32)get_local_id(0))
#define BLOCK ((u32)get_group_id(0))
#define BLOCKS ((u32)get_num_groups(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define UNROLL
#endif
typedef unsigned int u32;

#define EACH(i, n) UNROLL for (u32 i = 0; i < (n); i++)
