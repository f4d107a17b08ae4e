/* The pipeline of harris.go in OpenMP C, with a loop for each kernel. Arguments: n, passes. */
#include "peer.h"

#define GRID(name) (*restrict name)[n]
#define FOR(margin) \
	_Pragma("omp parallel for schedule(static)") for (long y = margin; y < n - margin; y++) \
	_Pragma("omp simd") for (long x = margin; x < n - margin; x++)
#define AROUND(a) \
	(a[y - 1][x - 1] + a[y - 1][x] + a[y - 1][x + 1] + a[y][x - 1] + a[y][x] + a[y][x + 1] + a[y + 1][x - 1] + a[y + 1][x] + a[y + 1][x + 1])

static void gray(long n, float GRID(l), float GRID(r), float GRID(g), float GRID(b)) {
	FOR(0)
		l[y][x] = 0.299f * r[y][x] + 0.587f * g[y][x] + 0.114f * b[y][x];
}

static void gradient(long n, float GRID(ix), float GRID(iy), float GRID(l)) {
	FOR(1) {
		float dx = l[y - 1][x + 1] - l[y - 1][x - 1] + 2 * (l[y][x + 1] - l[y][x - 1]) + (l[y + 1][x + 1] - l[y + 1][x - 1]);
		float dy = l[y + 1][x - 1] - l[y - 1][x - 1] + 2 * (l[y + 1][x] - l[y - 1][x]) + (l[y + 1][x + 1] - l[y - 1][x + 1]);
		ix[y][x] = dx * 0.125f, iy[y][x] = dy * 0.125f;
	}
}

static void products(long n, float GRID(xx), float GRID(yy), float GRID(xy), float GRID(ix), float GRID(iy)) {
	FOR(1) {
		xx[y][x] = ix[y][x] * ix[y][x];
		yy[y][x] = iy[y][x] * iy[y][x];
		xy[y][x] = ix[y][x] * iy[y][x];
	}
}

static void response(long n, float GRID(out), float GRID(xx), float GRID(yy), float GRID(xy)) {
	FOR(2) {
		float sxx = AROUND(xx), syy = AROUND(yy), sxy = AROUND(xy), trace = sxx + syy;
		out[y][x] = sxx * syy - sxy * sxy - 0.04f * trace * trace;
	}
}

enum { RED, GREEN, BLUE, GRAY, IX, IY, XX, YY, XY, OUT, ARRAYS };

int main(int argc, char **argv) {
	if (argc != 3)
		return 2;
	const long n = atol(argv[1]), passes = atol(argv[2]);
	void *a[ARRAYS];
	for (int seed = 0; seed < ARRAYS; seed++) {
		a[seed] = peer_alloc(n * n * sizeof(float));
#pragma omp parallel for schedule(static)
		for (long i = 0; i < n * n; i++)
			((float *)a[seed])[i] = seed <= BLUE ? (float)peer_noise(seed, i) : 0;
	}

	double start = peer_now();
	for (long pass = 0; pass < passes; pass++) {
		gray(n, a[GRAY], a[RED], a[GREEN], a[BLUE]);
		gradient(n, a[IX], a[IY], a[GRAY]);
		products(n, a[XX], a[YY], a[XY], a[IX], a[IY]);
		response(n, a[OUT], a[XX], a[YY], a[XY]);
	}
	double seconds = peer_now() - start;
	return peer_report(seconds, peer_checksum(0, a[OUT], n * n * sizeof(float)));
}
