/* The CUDA language, as far as Troika uses it, for g++. Like NVRTC it offers no
 * standard header. One thread runs at a time, so atomics are plain. */
#include "module.h"

#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))
#define __shared__ static __attribute__((section("tk_shared")))

extern "C" {
extern char __start_tk_shared[] __attribute__((visibility("hidden")));
extern char __stop_tk_shared[] __attribute__((visibility("hidden")));
struct tk_state tk_state = {{}, {}, {}, {}, 0, 0, __start_tk_shared, __stop_tk_shared};
}
__shared__ char tk_never_empty __attribute__((used));

#define threadIdx (tk_state.thread)
#define blockIdx (tk_state.block)
#define blockDim (tk_state.block_dim)
#define gridDim (tk_state.grid_dim)
#define __syncthreads() tk_state.barrier()
#define __trap() tk_state.trap()
#define __threadfence() ((void)0)
#define __ldg(p) (*(p))

#define SHIM_ATOMICS(T) \
  static inline T atomicAdd(T *p, T v) { T old = *p; *p = (T)((unsigned long long)old + v); return old; } \
  static inline T atomicMax(T *p, T v) { T old = *p; if (v > old) *p = v; return old; } \
  static inline T atomicOr(T *p, T v) { T old = *p; *p = old | v; return old; } \
  static inline T atomicCAS(T *p, T want, T v) { T old = *p; if (old == want) *p = v; return old; }
SHIM_ATOMICS(int)
SHIM_ATOMICS(unsigned)
SHIM_ATOMICS(unsigned long long)
static inline unsigned atomicMin(unsigned *p, unsigned v) { unsigned old = *p; if (v < old) *p = v; return old; }

/* Warp collectives are built on the block's barrier, so every thread of a block
 * with one axis must call them together, with a full mask. */
static unsigned shim_lanes[1024];
static inline const unsigned *shim_warp(unsigned mask, unsigned v) {
  if (~mask) __trap();
  __syncthreads();
  shim_lanes[threadIdx.x] = v;
  __syncthreads();
  return shim_lanes + threadIdx.x / 32 * 32;
}
static inline unsigned __shfl_sync(unsigned mask, unsigned v, int lane) { return shim_warp(mask, v)[lane & 31]; }
static inline unsigned __ballot_sync(unsigned mask, int vote) {
  const unsigned *votes = shim_warp(mask, vote != 0);
  unsigned bits = 0;
  for (int lane = 0; lane < 32; lane++) bits |= votes[lane] << lane;
  return bits;
}
static inline int __syncthreads_or(int vote) {
  shim_warp(~0u, vote != 0);
  unsigned any = 0;
  for (unsigned i = 0; i < blockDim.x; i++) any |= shim_lanes[i];
  return any;
}

static inline int __popc(unsigned a) { return __builtin_popcount(a); }
static inline int __clz(int a) { return a ? __builtin_clz(a) : 32; }
static inline int __popcll(unsigned long long a) { return __builtin_popcountll(a); }
static inline int __clzll(long long a) { return a ? __builtin_clzll(a) : 64; }
static inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
static inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }

#define SHIM_FLOATS(T, S, C) \
  static inline T __##C##add_rn(T a, T b) { return a + b; } \
  static inline T __##C##sub_rn(T a, T b) { return a - b; } \
  static inline T __##C##mul_rn(T a, T b) { return a * b; } \
  static inline T __##C##div_rn(T a, T b) { return a / b; } \
  extern "C" T fabs##S(T), sqrt##S(T), floor##S(T), ceil##S(T), trunc##S(T), rint##S(T), fma##S(T, T, T);
SHIM_FLOATS(float, f, f)
SHIM_FLOATS(double, , d)

/* shim_kernel<type, kernel> reads a kernel's parameters off its type. */
template <class T> static inline T shim_load(void *p) { T v; __builtin_memcpy(&v, p, sizeof v); return v; }
template <class F, F *f> struct shim_kernel;
template <class... A, void (*f)(A...)> struct shim_kernel<void(A...), f> {
  template <int... I> struct spread {
    static void call(void **args) { f(shim_load<A>(args[I])...); }
  };
  static constexpr int args = sizeof...(A);
  static constexpr unsigned long sizes[] = {sizeof(A)..., 0};
  static constexpr tk_entry entry(int max_block = 1024) { return {spread<__integer_pack(args)...>::call, max_block, args, sizes}; }
};
#define SHIM_EXPORT(name, ...) extern "C" const tk_entry tk_entry_##name = shim_kernel<decltype(name), name>::entry(__VA_ARGS__);
