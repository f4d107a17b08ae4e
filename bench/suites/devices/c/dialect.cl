/* The plain kernels have one thread for each point, and compile as CUDA and as OpenCL. */
#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL FP_CONTRACT OFF
#define KERNEL __kernel
#define FUNCTION static inline
#define GLOBAL __global
#define SHARED __local
#define X ((int)get_global_id(0))
#define Y ((int)get_global_id(1))
#define THREAD ((int)(get_local_id(1) * get_local_size(0) + get_local_id(0)))
#define THREADS ((int)(get_local_size(0) * get_local_size(1)))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define COMPARE_AND_SWAP atom_cmpxchg
typedef ulong word;
#else
#define KERNEL extern "C" __global__
#define FUNCTION static __device__ inline
#define GLOBAL
#define SHARED __shared__
#define X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))
#define THREAD ((int)(threadIdx.y * blockDim.x + threadIdx.x))
#define THREADS ((int)(blockDim.x * blockDim.y))
#define BARRIER __syncthreads()
#define COMPARE_AND_SWAP atomicCAS
typedef unsigned long long word;
#endif

#define IN(name) GLOBAL const double *__restrict__ name
#define OUT(name) GLOBAL double *__restrict__ name
