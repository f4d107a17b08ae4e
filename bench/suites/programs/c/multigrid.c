/* The multigrid example in OpenMP C. Small grids stay on one thread. */
#define ROWS _Pragma("omp parallel for schedule(static) if (m > 64)")

static double *us[32], *fs[32];

static void sweep(long m, double *restrict u, const double *restrict f) {
	for (int colour = 0; colour < 2; colour++) {
		ROWS for (long y = 1; y < m - 1; y++)
#pragma omp simd
			for (long i = y * m + 2 - ((y + colour) & 1); i < y * m + m - 1; i += 2)
				u[i] = 0.25 * (f[i] + u[i - 1] + u[i + 1] + u[i - m] + u[i + m]);
	}
}

static inline double residual(long m, long i, const double *u, const double *f) {
	return f[i] + u[i - 1] + u[i + 1] + u[i - m] + u[i + m] - 4 * u[i];
}

static void cycle(int level, long m) {
	double *restrict u = us[level], *restrict f = fs[level], *restrict cu = us[level + 1], *restrict cf = fs[level + 1];
	const long c = m / 2 + 1;
	sweep(m, u, f);
	if (m == 3)
		return;
	sweep(m, u, f);
	ROWS for (long y = 1; y < c - 1; y++)
#pragma omp simd
		for (long x = 1; x < c - 1; x++) {
			const long i = 2 * (y * m + x);
			const double corners = residual(m, i - m - 1, u, f) + residual(m, i - m + 1, u, f) + residual(m, i + m - 1, u, f) + residual(m, i + m + 1, u, f);
			cu[y * c + x] = 0, cf[y * c + x] = residual(m, i, u, f) + 0.25 * corners;
		}
	cycle(level + 1, c);
	ROWS for (long y = 1; y < m - 1; y++) {
		const double *a = cu + y / 2 * c, *b = cu + (y + 1) / 2 * c;
		double *row = u + y * m;
		row[1] += 0.25 * (a[0] + a[1] + b[0] + b[1]);
#pragma omp simd
		for (long x = 1; x < c - 1; x++) {
			row[2 * x] += 0.25 * (a[x] + a[x] + b[x] + b[x]);
			row[2 * x + 1] += 0.25 * (a[x] + a[x + 1] + b[x] + b[x + 1]);
		}
	}
	sweep(m, u, f);
	sweep(m, u, f);
}

int main(int argc, char **argv) {
	begin(argc, argv);
	for (long level = 0, m = n; m >= 3; level++, m = m / 2 + 1)
		us[level] = zeros(m * m * 8), fs[level] = level ? zeros(m * m * 8) : input();

	double began = peer_now();
	for (long step = 0; step < steps; step++)
		cycle(0, n);
	double seconds = peer_now() - began;
	return peer_report(seconds, peer_checksum(0, us[0], n * n * 8));
}
