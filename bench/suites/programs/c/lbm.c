/* The lbm example in OpenMP C. The edges are peeled, so that rows vectorise. */
static const int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static const double weight[9] = {4. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 36, 1. / 36, 1. / 36, 1. / 36};

#define EACH_Q _Pragma("GCC unroll 9") for (int q = 0; q < 9; q++)

static inline __attribute__((always_inline)) void cell(double *const *to, const double *const *from, long left, long x, long right) {
	double f[9];
	EACH_Q f[q] = from[q][cx[q] > 0 ? left : cx[q] < 0 ? right : x];
	const double rho = f[0] + f[1] + f[2] + f[3] + f[4] + f[5] + f[6] + f[7] + f[8];
	const double ux = (f[1] + f[5] + f[8] - f[3] - f[6] - f[7]) / rho, uy = (f[2] + f[5] + f[6] - f[4] - f[7] - f[8]) / rho;
	EACH_Q {
		const double cu = 3 * (cx[q] * ux + cy[q] * uy);
		to[q][x] = f[q] + 1.9 * (weight[q] * rho * (1 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy)) - f[q]);
	}
}

int main(int argc, char **argv) {
	begin(argc, argv);
	const double *first = input();
	double *planes[2][9]; /* apart, so that they do not compete for cache sets */
	for (int q = 0; q < 9; q++) {
		planes[0][q] = memcpy(zeros(n * n * 8), first + q * n * n, n * n * 8);
		planes[1][q] = zeros(n * n * 8);
	}

	double began = peer_now();
#pragma omp parallel
	for (long step = 0; step < steps; step++) {
#pragma omp for schedule(static)
		for (long y = 0; y < n; y++) {
			const long last = n - 1;
			double *to[9];
			const double *from[9];
			EACH_Q to[q] = planes[~step & 1][q] + y * n, from[q] = planes[step & 1][q] + (y - cy[q] + n) % n * n;
			cell(to, from, last, 0, 1);
#pragma GCC ivdep
			for (long x = 1; x < last; x++)
				cell(to, from, x - 1, x, x + 1);
			cell(to, from, last - 1, last, 0);
		}
	}
	double seconds = peer_now() - began;
	uint64_t check = 0;
	for (int q = 0; q < 9; q++)
		check = peer_checksum(check, planes[steps & 1][q], n * n * 8);
	return peer_report(seconds, check);
}
