/* The stencils of kernels.go in OpenMP C. Arguments: name, steps, shape. */
#include "peer.h"

#define SWAP(p, q) do { void *t = p; p = q; q = t; } while (0)

/* Every function below is one pass, called by all threads of a parallel region. */

static void line(long n, double *restrict next, const double *restrict u) {
#pragma omp for simd schedule(static)
	for (long i = 1; i < n - 1; i++)
		next[i] = 0.25 * (u[i - 1] + u[i + 1]) + 0.5 * u[i];
}

#define GRID2(name) (*restrict name)[nx]
#define FOR2(lo, hi) \
	_Pragma("omp for schedule(static)") for (long y = lo; y < ny - hi; y++) \
	_Pragma("omp simd") for (long x = lo; x < nx - hi; x++)

static void star(long ny, long nx, double GRID2(next), double GRID2(u)) {
	FOR2(4, 4) {
		double sum = 0.2 * u[y][x];
#pragma GCC unroll 4
		for (int r = 1; r <= 4; r++)
			sum += 0.02 * (5 - r) * (u[y][x - r] + u[y][x + r] + u[y - r][x] + u[y + r][x]);
		next[y][x] = sum;
	}
}

static void blur(long ny, long nx, float GRID2(next), float GRID2(u)) {
	FOR2(1, 1) {
		float corners = u[y - 1][x - 1] + u[y - 1][x + 1] + u[y + 1][x - 1] + u[y + 1][x + 1];
		float sides = u[y - 1][x] + u[y][x - 1] + u[y][x + 1] + u[y + 1][x];
		next[y][x] = 0.25f * u[y][x] + 0.125f * sides + 0.0625f * corners;
	}
}

static void wave(long ny, long nx, double GRID2(next), double GRID2(u), double GRID2(prev)) {
	FOR2(1, 1)
		next[y][x] = 2 * u[y][x] - prev[y][x] + 0.2 * (u[y][x - 1] + u[y][x + 1] + u[y - 1][x] + u[y + 1][x] - 4 * u[y][x]);
}

static void conduct(long ny, long nx, double GRID2(next), double GRID2(u), double GRID2(kx), double GRID2(ky)) {
	FOR2(1, 1) {
		double c = u[y][x];
		double flow = kx[y][x] * (u[y][x - 1] - c) + kx[y][x + 1] * (u[y][x + 1] - c) +
		              ky[y][x] * (u[y - 1][x] - c) + ky[y + 1][x] * (u[y + 1][x] - c);
		next[y][x] = c + 0.1 * flow;
	}
}

static void fdtd(long ny, long nx, double GRID2(e), double GRID2(hx), double GRID2(hy)) {
	FOR2(0, 1) {
		hx[y][x] -= 0.5 * (e[y + 1][x] - e[y][x]);
		hy[y][x] += 0.5 * (e[y][x + 1] - e[y][x]);
	}
	FOR2(1, 1)
		e[y][x] += 0.5 * (hy[y][x] - hy[y][x - 1] - hx[y][x] + hx[y - 1][x]);
}

static void advect(long ny, long nx, double GRID2(next), double GRID2(u)) {
#pragma omp for schedule(static) nowait
	for (long x = 1; x < nx - 1; x++)
		u[0][x] = u[1][x], u[ny - 1][x] = u[ny - 2][x];
#pragma omp for schedule(static)
	for (long y = 1; y < ny - 1; y++)
		u[y][0] = u[y][1], u[y][nx - 1] = u[y][nx - 2];
	FOR2(1, 1)
		next[y][x] = 0.3 * u[y][x] + 0.3 * u[y][x - 1] + 0.1 * u[y][x + 1] + 0.2 * u[y - 1][x] + 0.1 * u[y + 1][x];
}

#define GRID3(name) (*restrict name)[ny][nx]
#define FOR3(halo) \
	_Pragma("omp for schedule(static)") for (long z = halo; z < nz - halo; z++) \
	for (long y = halo; y < ny - halo; y++) \
	_Pragma("omp simd") for (long x = halo; x < nx - halo; x++)

static void cube(long nz, long ny, long nx, double GRID3(next), double GRID3(u)) {
	FOR3(1) {
		double sum = 0;
#pragma GCC unroll 3
		for (int dz = -1; dz <= 1; dz++)
#pragma GCC unroll 3
			for (int dy = -1; dy <= 1; dy++)
				sum += u[z + dz][y + dy][x - 1] + u[z + dz][y + dy][x] + u[z + dz][y + dy][x + 1];
		next[z][y][x] = sum * (1.0 / 27);
	}
}

static void seismic(long nz, long ny, long nx, float GRID3(other), float GRID3(u), float GRID3(speed)) {
	FOR3(2) {
		float near = u[z][y][x - 1] + u[z][y][x + 1] + u[z][y - 1][x] + u[z][y + 1][x] + u[z - 1][y][x] + u[z + 1][y][x];
		float far = u[z][y][x - 2] + u[z][y][x + 2] + u[z][y - 2][x] + u[z][y + 2][x] + u[z - 2][y][x] + u[z + 2][y][x];
		other[z][y][x] = 2 * u[z][y][x] - other[z][y][x] + speed[z][y][x] * (1.0f / 128) * (16 * near - far - 90 * u[z][y][x]);
	}
}

enum { LINE, STAR, BLUR, WAVE, CONDUCT, FDTD, ADVECT, CUBE, SEISMIC, STENCILS };

static const struct {
	const char *name;
	int arrays, elem;
} stencils[STENCILS] = {
	[LINE] = {"1d", 2, 8},
	[STAR] = {"radius-4", 2, 8},
	[BLUR] = {"float32-9-point", 2, 4},
	[WAVE] = {"three-levels", 3, 8},
	[CONDUCT] = {"coefficients", 4, 8},
	[FDTD] = {"fdtd-in-place", 3, 8},
	[ADVECT] = {"boundary-calls", 2, 8},
	[CUBE] = {"3d-27-point", 2, 8},
	[SEISMIC] = {"3d-seismic", 3, 4},
};

static void step(int which, const long *n, void **a) {
	switch (which) {
	case LINE: line(n[0], a[1], a[0]); break;
	case STAR: star(n[0], n[1], a[1], a[0]); break;
	case BLUR: blur(n[0], n[1], a[1], a[0]); break;
	case WAVE: wave(n[0], n[1], a[2], a[0], a[1]); break;
	case CONDUCT: conduct(n[0], n[1], a[1], a[0], a[2], a[3]); break;
	case FDTD: fdtd(n[0], n[1], a[0], a[1], a[2]); return;
	case ADVECT: advect(n[0], n[1], a[1], a[0]); break;
	case CUBE: cube(n[0], n[1], n[2], a[1], a[0]); break;
	case SEISMIC: seismic(n[0], n[1], n[2], a[1], a[0], a[2]); break;
	}
	SWAP(a[1], a[0]);
	if (which == WAVE)
		SWAP(a[0], a[2]);
}

int main(int argc, char **argv) {
	if (argc < 4 || argc > 6)
		return 2;
	int which = 0;
	while (strcmp(stencils[which].name, argv[1]) != 0)
		if (++which == STENCILS)
			return 2;
	const long steps = atol(argv[2]), elem = stencils[which].elem;
	long n[3] = {0}, size = 1;
	for (int axis = 0; axis < argc - 3; axis++)
		size *= n[axis] = atol(argv[3 + axis]);

	void *a[4] = {0}, *result = 0;
	for (int seed = 0; seed < stencils[which].arrays; seed++) {
		a[seed] = peer_alloc(size * elem);
#pragma omp parallel for schedule(static)
		for (long i = 0; i < size; i++)
			if (elem == 4)
				((float *)a[seed])[i] = (float)peer_noise(seed, i);
			else
				((double *)a[seed])[i] = peer_noise(seed, i);
	}

	double start = peer_now();
#pragma omp parallel firstprivate(a)
	{
		for (long i = 0; i < steps; i++)
			step(which, n, a);
#pragma omp master
		result = a[0];
	}
	double seconds = peer_now() - start;
	return peer_report(seconds, peer_checksum(0, result, size * elem));
}
