/* The solves of kernels.go in OpenMP C. Arguments: axes, n, steps. */
#include "peer.h"

/* Along x each line is one chain, whose last values stay in registers. */
static void solve_row(long n, double *restrict u, double *restrict c, const double *restrict k) {
	double upper = c[0], value = u[0];
	for (long x = 1; x <= n; x++) {
		const double m = 1 / (1 + k[x] * (2 - upper));
		c[x] = upper = k[x] * m;
		u[x] = value = (u[x] + k[x] * value) * m;
	}
	for (long x = n - 1; x >= 1; x--)
		u[x] = value = u[x] + c[x] * value;
}

/* Along y or z the lines of a whole row advance together, by `apart` elements. */
static void solve_sheet(long n, long apart, double *restrict u, double *restrict c, const double *restrict k) {
	for (long row = apart; row <= n * apart; row += apart)
#pragma omp simd
		for (long i = row + 1; i <= row + n; i++) {
			const double m = 1 / (1 + k[i] * (2 - c[i - apart]));
			c[i] = k[i] * m;
			u[i] = (u[i] + k[i] * u[i - apart]) * m;
		}
	for (long row = (n - 1) * apart; row >= apart; row -= apart)
#pragma omp simd
		for (long i = row + 1; i <= row + n; i++)
			u[i] += c[i] * u[i + apart];
}

static void solve(char axis, long n, double *u, double *c, const double *k) {
	const long side = n + 2, plane = side * side;
#pragma omp parallel for schedule(static)
	for (long i = 1; i <= n; i++) {
		const long at = i * (axis == 'z' ? side : plane);
		if (axis != 'x')
			solve_sheet(n, axis == 'z' ? plane : side, u + at, c + at, k + at);
		else
			for (long row = at + side; row <= at + n * side; row += side)
				solve_row(n, u + row, c + row, k + row);
	}
}

int main(int argc, char **argv) {
	if (argc != 4)
		return 2;
	const long n = atol(argv[2]), steps = atol(argv[3]), cells = (n + 2) * (n + 2) * (n + 2);
	double *u = peer_alloc(cells * 8), *c = peer_alloc(cells * 8), *k = peer_alloc(cells * 8);
#pragma omp parallel for schedule(static)
	for (long i = 0; i < cells; i++)
		u[i] = peer_noise(0, i), c[i] = 0, k[i] = peer_noise(2, i);

	const double start = peer_now();
	for (long step = 0; step < steps; step++)
		for (const char *axis = argv[1]; *axis; axis++)
			solve(*axis, n, u, c, k);
	const double seconds = peer_now() - start;
	return peer_report(seconds, peer_checksum(0, u, cells * 8));
}
