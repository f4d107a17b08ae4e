/* The heat example in OpenMP C. Arguments: n, steps. */
#include "peer.h"

static inline void row(long n, double *restrict next, const double *restrict u, double k) {
	for (long x = 1; x < n - 1; x++)
		next[x] = u[x] + k * (u[x - 1] + u[x + 1] + u[x - n] + u[x + n] - 4 * u[x]);
}

int main(int argc, char **argv) {
	if (argc != 3)
		return 2;
	const long n = atol(argv[1]), steps = atol(argv[2]);
	/* The first inner point of a row, not the edge, starts a cache line. */
	double *a = (double *)peer_alloc((n * n + 7) * 8) + 7, *b = (double *)peer_alloc((n * n + 7) * 8) + 7;

#pragma omp parallel for schedule(static)
	for (long y = 0; y < n; y++)
		for (long x = 0; x < n; x++) {
			double fy = (double)y / (n - 1), fx = (double)x / (n - 1);
			double rise = 1280 * fy * (1 - fy) * fx * (1 - fx);
			a[y * n + x] = b[y * n + x] = 20 + (((int)(8 * fy) + (int)(8 * fx)) % 2 ? rise / 4 : rise);
		}

	double start = peer_now();
#pragma omp parallel
	for (long step = 0; step < steps; step++) {
		double *u = step % 2 ? b : a, *next = step % 2 ? a : b;
#pragma omp for schedule(static)
		for (long y = 1; y < n - 1; y++)
			row(n, next + y * n, u + y * n, 0.2);
	}
	double seconds = peer_now() - start;
	return peer_report(seconds, peer_checksum(0, steps % 2 ? b : a, n * n * 8));
}
