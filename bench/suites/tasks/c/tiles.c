/* Tile kernels of the factorisation A = U'U, on row-major n by n tiles with n a
 * multiple of 32. Both contenders load this one library. */
#include <math.h>
#include <string.h>

typedef double vector __attribute__((vector_size(64), aligned(8)));
enum { ROWS = 4, VECTORS = 4, WIDTH = 8 };

/* Factorises the upper triangle of a in place. */
void tile_factor(long n, double *a) {
	for (long k = 0; k < n; k++) {
		const double pivot = sqrt(a[k * n + k]);
		for (long j = k; j < n; j++)
			a[k * n + j] /= pivot;
		for (long i = k + 1; i < n; i++) {
			const double factor = a[k * n + i];
			for (long j = i; j < n; j++)
				a[i * n + j] -= factor * a[k * n + j];
		}
	}
}

/* Solves u'x = b in place. */
void tile_solve(long n, double *restrict b, const double *restrict u) {
	for (long i = 0; i < n; i++)
		for (long j = 0; j < n; j += VECTORS * WIDTH) {
			vector x[VECTORS];
			memcpy(x, &b[i * n + j], sizeof x);
			for (long k = 0; k < i; k++)
				for (int v = 0; v < VECTORS; v++)
					x[v] -= u[k * n + i] * ((const vector *)&b[k * n + j])[v];
			for (int v = 0; v < VECTORS; v++)
				((vector *)&b[i * n + j])[v] = x[v] / u[i * n + i];
		}
}

/* Takes a'b from c. */
void tile_update(long n, double *restrict c, const double *a, const double *b) {
	for (long j = 0; j < n; j += VECTORS * WIDTH)
		for (long i = 0; i < n; i += ROWS) {
			vector sum[ROWS][VECTORS] = {0};
			for (long k = 0; k < n; k++)
				for (int r = 0; r < ROWS; r++)
					for (int v = 0; v < VECTORS; v++)
						sum[r][v] += a[k * n + i + r] * ((const vector *)&b[k * n + j])[v];
			for (int r = 0; r < ROWS; r++)
				for (int v = 0; v < VECTORS; v++)
					((vector *)&c[(i + r) * n + j])[v] -= sum[r][v];
		}
}
