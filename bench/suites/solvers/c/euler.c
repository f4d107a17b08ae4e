/* The Euler example's Riemann problem in OpenMP C.
 * Arguments: n, steps, and optionally "fused". */
#include <math.h>
#include <omp.h>

#include "peer.h"

#define INLINE static inline __attribute__((always_inline))

enum { DENSITY, MOMENTUM_X, MOMENTUM_Y, ENERGY, PLANES };
static const double gamma_ = 1.4, gamma_less_1 = 0.4, cfl = 0.8;

typedef struct { double rho, along, across, e; } cell;
typedef struct { cell q, flux; double u, v, sound; } side;

/* One instruction each, where fmin and fmax would not be vectorised. */
INLINE double least(double a, double b) { return a < b ? a : b; }
INLINE double most(double a, double b) { return a > b ? a : b; }

INLINE side side_of(cell c) {
	double volume = 1 / c.rho, u = c.along * volume, v = c.across * volume;
	double p = gamma_less_1 * (c.e - 0.5 * (c.along * u + c.across * v));
	return (side){c, {c.along, c.along * u + p, c.across * u, (c.e + p) * u}, u, v, sqrt(gamma_ * p * volume)};
}

INLINE double fastest(cell c) {
	side s = side_of(c);
	return most(fabs(s.u), fabs(s.v)) + s.sound;
}

INLINE cell hll(side l, side r) {
	double slow = least(least(l.u - l.sound, r.u - r.sound), 0), fast = most(most(l.u + l.sound, r.u + r.sound), 0);
	double scale = 1 / (fast - slow), a = fast * scale, b = slow * scale, c = slow * fast * scale;
	return (cell){
		a * l.flux.rho - b * r.flux.rho + c * (r.q.rho - l.q.rho),
		a * l.flux.along - b * r.flux.along + c * (r.q.along - l.q.along),
		a * l.flux.across - b * r.flux.across + c * (r.q.across - l.q.across),
		a * l.flux.e - b * r.flux.e + c * (r.q.e - l.q.e),
	};
}

/* The grid's side, and the distance between its rows. Rows are padded so that
 * the first cell after the ghost starts a cache line. */
static long n, pitch;

/* A row of a grid or of a buffer, with the distance between its planes. */
typedef struct { double *at; long plane; } row;

INLINE row row_of(row grid, long y) { return (row){grid.at + y * pitch, grid.plane}; }

static row new_grid(long rows) {
	const long plane = rows * pitch + 72;
	return (row){(double *)peer_alloc((PLANES * plane + 7) * 8) + 7, plane};
}

INLINE cell load(row r, long x, int along) {
	return (cell){r.at[x], r.at[along * r.plane + x], r.at[(3 - along) * r.plane + x], r.at[ENERGY * r.plane + x]};
}

INLINE void store(row r, long x, int along, cell c) {
	r.at[x] = c.rho, r.at[along * r.plane + x] = c.along, r.at[(3 - along) * r.plane + x] = c.across, r.at[ENERGY * r.plane + x] = c.e;
}

/* The loops' bodies are functions because gcc does not vectorise an omp simd
 * loop that holds a struct of its own. */

INLINE void face(row flux, row q, long x, long stride, int along) {
	store(flux, x, along, hll(side_of(load(q, x - stride, along)), side_of(load(q, x, along))));
}

INLINE double move(row q, row inflow, row outflow, long x, int along, double ratio) {
	cell c = load(q, x, along), in = load(inflow, x, along), out = load(outflow, x, along);
	c = (cell){
		c.rho - ratio * (out.rho - in.rho),
		c.along - ratio * (out.along - in.along),
		c.across - ratio * (out.across - in.across),
		c.e - ratio * (out.e - in.e),
	};
	store(q, x, along, c);
	return fastest(c);
}

INLINE void copy_cell(row q, long to, long from) { store(q, to, MOMENTUM_X, load(q, from, MOMENTUM_X)); }

static void flux_x(row flux, row q) {
	copy_cell(q, 0, 1);
	copy_cell(q, n + 1, n);
#pragma omp simd
	for (long x = 1; x <= n + 1; x++)
		face(flux, q, x, 1, MOMENTUM_X);
}

/* Also fills the ghost rows beside row y, if it has any. */
static void move_x(row q, row flux, long y, double ratio) {
	const row right = {flux.at + 1, flux.plane};
#pragma omp simd
	for (long x = 1; x <= n; x++)
		move(q, flux, right, x, MOMENTUM_X, ratio);
	for (long x = 1; y == 1 && x <= n; x++)
		copy_cell(q, x - pitch, x);
	for (long x = 1; y == n && x <= n; x++)
		copy_cell(q, x + pitch, x);
}

static void flux_y(row flux, row q) {
#pragma omp simd
	for (long x = 1; x <= n; x++)
		face(flux, q, x, pitch, MOMENTUM_Y);
}

static double move_y(row q, row below, row above, double ratio) {
	double speed = 0;
#pragma omp simd reduction(max : speed)
	for (long x = 1; x <= n; x++)
		speed = most(speed, move(q, below, above, x, MOMENTUM_Y, ratio));
	return speed;
}

/* One step as the example's chain has it: a loop for each kernel. */
static double step_by_loops(row q, row flux, double ratio) {
	double speed = 0;
#pragma omp parallel
	{
#pragma omp for schedule(static)
		for (long y = 1; y <= n; y++)
			flux_x(row_of(flux, y), row_of(q, y));
#pragma omp for schedule(static)
		for (long y = 1; y <= n; y++)
			move_x(row_of(q, y), row_of(flux, y), y, ratio);
#pragma omp for schedule(static)
		for (long y = 1; y <= n + 1; y++)
			flux_y(row_of(flux, y), row_of(q, y));
#pragma omp for schedule(static) reduction(max : speed) nowait
		for (long y = 1; y <= n; y++)
			speed = most(speed, move_y(row_of(q, y), row_of(flux, y), row_of(flux, y + 1), ratio));
	}
	return speed;
}

/* The same step fused by hand: each thread keeps its fluxes in three rows of buffers. */
static double step_fused(row q, row buffers, double ratio) {
	double speed = 0;
#pragma omp parallel reduction(max : speed)
	{
		const long t = omp_get_thread_num(), threads = omp_get_num_threads();
		const long lo = 1 + n * t / threads, hi = 1 + n * (t + 1) / threads;
		const row top = row_of(buffers, 3 * t + 2), pair[2] = {row_of(buffers, 3 * t), row_of(buffers, 3 * t + 1)};
		for (long y = lo; y < hi; y++) {
			flux_x(top, row_of(q, y));
			move_x(row_of(q, y), top, y, ratio);
		}
#pragma omp barrier
		flux_y(pair[lo % 2], row_of(q, lo));
		flux_y(top, row_of(q, hi));
#pragma omp barrier
		for (long y = lo; y < hi; y++) {
			if (y + 1 < hi)
				flux_y(pair[(y + 1) % 2], row_of(q, y + 1));
			speed = most(speed, move_y(row_of(q, y), pair[y % 2], y + 1 < hi ? pair[(y + 1) % 2] : top, ratio));
		}
	}
	return speed;
}

int main(int argc, char **argv) {
	if (argc != 3 && argc != 4)
		return 2;
	const long steps = atol(argv[2]), fused = argc == 4;
	n = atol(argv[1]), pitch = (n + 2 + 7) / 8 * 8;
	const row q = new_grid(n + 2), flux = new_grid(n + 2), buffers = new_grid(3 * omp_get_max_threads());

	static const double quadrants[2][2][4] = {
		{{0.138, 1.206, 1.206, 0.029}, {0.5323, 0, 1.206, 0.3}},
		{{0.5323, 1.206, 0, 0.3}, {1.5, 0, 0, 1.5}},
	};
	double speed = 0;
#pragma omp parallel for schedule(static) reduction(max : speed)
	for (long y = 0; y < n + 2; y++)
		for (long x = 0; x < n + 2; x++) {
			cell c = {0};
			if (y >= 1 && y <= n && x >= 1 && x <= n) {
				const double *s = quadrants[y > n / 2][x > n / 2];
				c = (cell){s[0], s[0] * s[1], s[0] * s[2], s[3] / gamma_less_1 + 0.5 * s[0] * (s[1] * s[1] + s[2] * s[2])};
				speed = most(speed, fastest(c));
			}
			store(row_of(q, y), x, MOMENTUM_X, c);
			store(row_of(flux, y), x, MOMENTUM_X, c);
		}

	const double h = 1.0 / n;
	double start = peer_now();
	for (long step = 0; step < steps; step++) {
		const double ratio = cfl * h / speed / h;
		speed = fused ? step_fused(q, buffers, ratio) : step_by_loops(q, flux, ratio);
	}
	double seconds = peer_now() - start;

	uint64_t check = 0;
	for (long p = 0; p < PLANES; p++)
		for (long y = 0; y < n + 2; y++)
			check = peer_checksum(check, row_of(q, y).at + p * q.plane, (n + 2) * 8);
	return peer_report(seconds, check);
}
