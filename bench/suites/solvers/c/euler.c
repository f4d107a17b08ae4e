/* The Euler example's Riemann problem in OpenMP C. Arguments: n, steps. */
#include <math.h>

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

/* Distances between rows and between planes, in elements. Rows are padded so
 * that the first cell after the ghost starts a cache line. */
static long pitch, plane;

INLINE cell load(const double *q, long i, int along) {
	return (cell){q[i], q[along * plane + i], q[(3 - along) * plane + i], q[ENERGY * plane + i]};
}

INLINE void store(double *q, long i, int along, cell c) {
	q[i] = c.rho, q[along * plane + i] = c.along, q[(3 - along) * plane + i] = c.across, q[ENERGY * plane + i] = c.e;
}

INLINE cell advance(const double *q, long i, long stride, int along, double ratio) {
	side middle = side_of(load(q, i, along));
	cell c = middle.q, in = hll(side_of(load(q, i - stride, along)), middle), out = hll(middle, side_of(load(q, i + stride, along)));
	return (cell){
		c.rho - ratio * (out.rho - in.rho),
		c.along - ratio * (out.along - in.along),
		c.across - ratio * (out.across - in.across),
		c.e - ratio * (out.e - in.e),
	};
}

/* The loops' bodies are functions because gcc does not vectorise an omp simd
 * loop that holds a struct of its own. */
INLINE void step_x(double *next, const double *q, long x, double ratio) {
	store(next, x, MOMENTUM_X, advance(q, x, 1, MOMENTUM_X, ratio));
}

static void sweep_x(long n, double *restrict next, const double *restrict q, double ratio) {
#pragma omp simd
	for (long x = 1; x <= n; x++)
		step_x(next, q, x, ratio);
}

INLINE double step_y(double *next, const double *q, long x, double ratio) {
	cell c = advance(q, x, pitch, MOMENTUM_Y, ratio);
	store(next, x, MOMENTUM_Y, c);
	return fastest(c);
}

static double sweep_y(long n, double *restrict next, const double *restrict q, double ratio) {
	double speed = 0;
#pragma omp simd reduction(max : speed)
	for (long x = 1; x <= n; x++)
		speed = most(speed, step_y(next, q, x, ratio));
	return speed;
}

static void copy_cell(double *q, long to, long from) { store(q, to, MOMENTUM_X, load(q, from, MOMENTUM_X)); }

int main(int argc, char **argv) {
	if (argc != 3)
		return 2;
	const long n = atol(argv[1]), steps = atol(argv[2]);
	pitch = (n + 2 + 7) / 8 * 8, plane = (n + 2) * pitch + 72;
	double *q = (double *)peer_alloc((PLANES * plane + 7) * 8) + 7, *half = (double *)peer_alloc((PLANES * plane + 7) * 8) + 7;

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
			store(q, y * pitch + x, MOMENTUM_X, c);
			store(half, y * pitch + x, MOMENTUM_X, c);
		}

	const double h = 1.0 / n;
	double start = peer_now();
	for (long step = 0; step < steps; step++) {
		const double ratio = cfl * h / speed / h;
		speed = 0;
#pragma omp parallel
		{
#pragma omp for schedule(static)
			for (long y = 1; y <= n; y++) {
				copy_cell(q, y * pitch, y * pitch + 1);
				copy_cell(q, y * pitch + n + 1, y * pitch + n);
				sweep_x(n, half + y * pitch, q + y * pitch, ratio);
				for (long x = 1; y == 1 && x <= n; x++)
					copy_cell(half, x, pitch + x);
				for (long x = 1; y == n && x <= n; x++)
					copy_cell(half, (n + 1) * pitch + x, n * pitch + x);
			}
#pragma omp for schedule(static) reduction(max : speed) nowait
			for (long y = 1; y <= n; y++)
				speed = most(speed, sweep_y(n, q + y * pitch, half + y * pitch, ratio));
		}
	}
	double seconds = peer_now() - start;

	uint64_t check = 0;
	for (long p = 0; p < PLANES; p++)
		for (long y = 0; y < n + 2; y++)
			check = peer_checksum(check, q + p * plane + y * pitch, (n + 2) * 8);
	return peer_report(seconds, check);
}
