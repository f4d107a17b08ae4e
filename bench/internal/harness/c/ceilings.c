/* Measures the machine: prints memory bandwidth in GB/s and arithmetic in Gflop/s. */
#include <omp.h>

#include "peer.h"

/* The better of a copy and an update in place, counting the bytes that the
 * program reads and writes, over arrays far larger than any cache. */
static double bandwidth(long n) {
	double *a = peer_alloc(n * 8), *b = peer_alloc(n * 8), best = 0;
#pragma omp parallel for schedule(static)
	for (long i = 0; i < n; i++)
		a[i] = b[i] = 1;
	for (int round = 0; round < 8; round++) {
		double start = peer_now();
#pragma omp parallel
		{
			long t = omp_get_thread_num(), threads = omp_get_num_threads();
			long lo = n * t / threads, hi = n * (t + 1) / threads;
			if (round % 2)
				memcpy(a + lo, b + lo, (hi - lo) * 8);
			else
				for (long i = lo; i < hi; i++)
					b[i] += 1;
		}
		double rate = 16e-9 * n / (peer_now() - start);
		best = rate > best ? rate : best;
	}
	return a[n / 2] > 1 ? best : 0;
}

#if defined(__AVX512F__)
#define LANES 8
#elif defined(__AVX__)
#define LANES 4
#else
#define LANES 2
#endif
typedef double vec __attribute__((vector_size(8 * LANES)));

/* Independent float64 multiplies and adds in registers. They are not fused,
 * because no kernel's are. */
static double arithmetic(double one) {
	enum { CHAINS = 7, STEPS = 10000000 };
	double best = 0, sink = 0;
	for (int round = 0; round < 4; round++) {
		double start = peer_now();
#pragma omp parallel reduction(+ : sink)
		{
			vec k = one + (vec){0}, sum[CHAINS], product[CHAINS];
			for (int c = 0; c < CHAINS; c++)
				sum[c] = product[c] = k * (double)(c + 1);
			for (int i = 0; i < STEPS; i++)
#pragma GCC unroll 7
				for (int c = 0; c < CHAINS; c++)
					sum[c] += k, product[c] *= k;
			for (int c = 0; c < CHAINS; c++)
				for (int l = 0; l < LANES; l++)
					sink += sum[c][l] + product[c][l];
		}
		double rate = 2e-9 * CHAINS * LANES * STEPS * omp_get_max_threads() / (peer_now() - start);
		best = rate > best ? rate : best;
	}
	return sink > 0 ? best : 0;
}

int main(int argc, char **argv) {
	if (argc != 2)
		return 2;
	printf("%g %g\n", bandwidth(atol(argv[1])), arithmetic(argc - 1));
	return 0;
}
