/* The Laplace example in OpenMP C. Arguments: n, steps. */
#include <math.h>

#include "peer.h"

static double distance(double z, double y, double x) { return sqrt(z * z + y * y + x * x); }

static double potential(double z, double y, double x) {
	return 1 / distance(z - 0.5, y - 0.25, x + 0.5) - 1 / distance(z - 0.5, y - 0.75, x - 1.5);
}

static inline void row(long n, double *restrict next, const double *restrict u) {
	for (long x = 1; x < n - 1; x++)
		next[x] = (u[x - 1] + u[x + 1] + u[x - n] + u[x + n] + u[x - n * n] + u[x + n * n]) * (1.0 / 6);
}

int main(int argc, char **argv) {
	if (argc != 3)
		return 2;
	const long n = atol(argv[1]), steps = atol(argv[2]), size = n * n * n;
	/* The first inner point of a row, not the face, starts a cache line. */
	double *a = (double *)peer_alloc((size + 7) * 8) + 7, *b = (double *)peer_alloc((size + 7) * 8) + 7;

	const double h = 1.0 / (n - 1);
#pragma omp parallel for schedule(static)
	for (long z = 0; z < n; z++)
		for (long y = 0; y < n; y++)
			for (long x = 0; x < n; x++) {
				int face = z == 0 || y == 0 || x == 0 || z == n - 1 || y == n - 1 || x == n - 1;
				long i = (z * n + y) * n + x;
				a[i] = b[i] = face ? potential(z * h, y * h, x * h) : 0;
			}

	double start = peer_now();
#pragma omp parallel
	for (long step = 0; step < steps; step++) {
		double *u = step % 2 ? b : a, *next = step % 2 ? a : b;
#pragma omp for schedule(static)
		for (long z = 1; z < n - 1; z++)
			for (long y = 1; y < n - 1; y++)
				row(n, next + (z * n + y) * n, u + (z * n + y) * n);
	}
	double seconds = peer_now() - start;
	return peer_report(seconds, peer_checksum(0, steps % 2 ? b : a, size * 8));
}
