/* A plain heat step, one thread for each point, as CUDA and as OpenCL. */
#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF
#define KERNEL __kernel
#define GLOBAL __global
#define X get_global_id(0)
#define Y get_global_id(1)
#else
#define KERNEL extern "C" __global__
#define GLOBAL
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
#endif

KERNEL void heat(GLOBAL double *__restrict__ next, GLOBAL const double *__restrict__ u, int n) {
	const int x = X, y = Y, i = y * n + x;
	if (x >= 1 && x < n - 1 && y >= 1 && y < n - 1)
		next[i] = u[i] + 0.2 * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4 * u[i]);
}
