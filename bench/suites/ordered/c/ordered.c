/* The loops of kernels.go in C. Arguments: name, n, runs. */
#include "peer.h"

static int gauss_seidel(long n, long runs) {
	double (*u)[n] = peer_alloc(n * n * 8);
	for (long i = 0; i < n * n; i++)
		u[0][i] = peer_noise(0, i);
	const double start = peer_now();
	for (long run = 0; run < runs; run++)
		for (long y = 1; y < n - 1; y++)
			for (long x = 1; x < n - 1; x++)
				u[y][x] = 0.25 * (u[y - 1][x] + u[y + 1][x] + u[y][x - 1] + u[y][x + 1]);
	const double seconds = peer_now() - start;
	return peer_report(seconds, peer_checksum(0, u, n * n * 8));
}

static inline int32_t most(int32_t a, int32_t b) { return a > b ? a : b; }

/* The tiles of each diagonal run side by side. */
static int smith_waterman(long n, long runs) {
	enum { HEIGHT = 64, WIDTH = 1024 };
	int32_t (*h)[n + 1] = peer_alloc((n + 1) * (n + 1) * 4);
	uint8_t *a = peer_alloc(n), *b = peer_alloc(n);
	memset(h, 0, (n + 1) * (n + 1) * 4);
	for (long i = 0; i < n; i++)
		a[i] = (uint8_t)(4 * peer_noise(1, i)), b[i] = (uint8_t)(4 * peer_noise(2, i));
	const long down = (n + HEIGHT - 1) / HEIGHT, across = (n + WIDTH - 1) / WIDTH;
	const double start = peer_now();
#pragma omp parallel
	for (long run = 0; run < runs; run++)
		for (long diagonal = 0; diagonal < down + across - 1; diagonal++) {
			const long first = diagonal < down ? 0 : diagonal - down + 1, last = diagonal < across ? diagonal : across - 1;
#pragma omp for schedule(static)
			for (long tile = first; tile <= last; tile++) {
				const long top = 1 + (diagonal - tile) * HEIGHT, left = 1 + tile * WIDTH;
				const long right = left + WIDTH <= n ? left + WIDTH : n + 1;
				for (long i = top; i < top + HEIGHT && i <= n; i++) {
					int32_t *restrict row = h[i], before = row[left - 1];
					const int32_t *restrict above = h[i - 1];
					const uint8_t letter = a[i - 1];
					for (long j = left; j < right; j++) {
						const int32_t fresh = most(most(0, above[j - 1] + 3 * (letter == b[j - 1]) - 1), above[j] - 1);
						row[j] = before = most(fresh, before - 1);
					}
				}
			}
		}
	const double seconds = peer_now() - start;
	return peer_report(seconds, peer_checksum(0, h, (n + 1) * (n + 1) * 4));
}

/* The matrix is that of lowerMatrix in sparse.go. */
static int triangular_solve(long n, long runs) {
	enum { PER_ROW = 8, BAND = 2000 };
	int32_t *starts = peer_alloc((n + 1) * 4), *columns = peer_alloc(n * PER_ROW * 4);
	double *values = peer_alloc(n * PER_ROW * 8), *b = peer_alloc(n * 8), *x = peer_alloc(n * 8);
	long count = 0;
	for (long i = 0; i < n; i++) {
		starts[i] = count, b[i] = peer_noise(3, i), x[i] = 0;
		for (long k = 0; k < PER_ROW; k++) {
			const long column = i - 1 - (long)(BAND * (peer_noise(4, i * PER_ROW + k) - 1));
			if (column >= 0)
				columns[count] = column, values[count] = peer_noise(5, count) / 32, count++;
		}
	}
	starts[n] = count;
	const double start = peer_now();
	for (long run = 0; run < runs; run++)
		for (long i = 0; i < n; i++) {
			double sum = b[i];
			for (int32_t j = starts[i]; j < starts[i + 1]; j++)
				sum -= values[j] * x[columns[j]];
			x[i] = sum;
		}
	const double seconds = peer_now() - start;
	return peer_report(seconds, peer_checksum(0, x, n * 8));
}

int main(int argc, char **argv) {
	if (argc != 4)
		return 2;
	const long n = atol(argv[2]), runs = atol(argv[3]);
	if (!strcmp(argv[1], "gauss-seidel"))
		return gauss_seidel(n, runs);
	return !strcmp(argv[1], "smith-waterman") ? smith_waterman(n, runs) : triangular_solve(n, runs);
}
