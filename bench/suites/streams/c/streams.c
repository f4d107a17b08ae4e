/* The calls of streams.go in OpenMP C. Arguments: name, n, runs. */
#include <math.h>

#include "peer.h"

static double triad(long n, double *restrict a, const double *restrict b, const double *restrict c) {
#pragma omp parallel for simd schedule(simd : static)
	for (long i = 0; i < n; i++)
		a[i] = b[i] + 3 * c[i];
	return 0;
}

static double axpy(long n, double *restrict a, const double *restrict b, const double *restrict c) {
#pragma omp parallel for simd schedule(simd : static)
	for (long i = 0; i < n; i++)
		a[i] += 3 * b[i];
	return 0;
}

/* The reductions keep several vectors of partial results: with one, each
 * operation would wait for the last. n is a multiple of LANES. */
enum { LANES = 32 };

static double dot(long n, double *restrict a, const double *restrict b, const double *restrict c) {
	double sum = 0;
#pragma omp parallel reduction(+ : sum)
	{
		double lane[LANES] = {0};
#pragma omp for schedule(static) nowait
		for (long i = 0; i < n; i += LANES)
#pragma omp simd
			for (int j = 0; j < LANES; j++)
				lane[j] += a[i + j] * b[i + j];
		for (int j = 0; j < LANES; j++)
			sum += lane[j];
	}
	return sum;
}

static inline double most(double x, double y) { return x > y ? x : y; }

static double gap(long n, double *restrict a, const double *restrict b, const double *restrict c) {
	double widest = 0;
#pragma omp parallel reduction(max : widest)
	{
		double lane[LANES] = {0};
#pragma omp for schedule(static) nowait
		for (long i = 0; i < n; i += LANES)
#pragma omp simd
			for (int j = 0; j < LANES; j++)
				lane[j] = most(lane[j], fabs(a[i + j] - b[i + j]));
		for (int j = 0; j < LANES; j++)
			widest = most(widest, lane[j]);
	}
	return widest;
}

int main(int argc, char **argv) {
	if (argc != 4)
		return 2;
	const char *name = argv[1];
	__typeof__(triad) *call = !strcmp(name, "triad") ? triad : !strcmp(name, "axpy") ? axpy : !strcmp(name, "dot") ? dot : gap;
	const long n = atol(argv[2]), runs = atol(argv[3]);
	double *a[3], result = 0;
	for (int seed = 0; seed < 3; seed++) {
		a[seed] = peer_alloc(n * 8);
#pragma omp parallel for schedule(static)
		for (long i = 0; i < n; i++)
			a[seed][i] = floor(256 * peer_noise(seed, i)) / 256;
	}

	double start = peer_now();
	for (long i = 0; i < runs; i++)
		result = call(n, a[0], a[1], a[2]);
	double seconds = peer_now() - start;
	return peer_report(seconds, peer_checksum(peer_checksum(0, a[0], n * 8), &result, 8));
}
