/* examples/euler on a square of n by n cells with open edges. A grid has four planes, and a
 * ring of ghost cells. The speed that limits a time step stays on the device. */
#define SIDE (n + 2)
#define PLANE (SIDE * SIDE)
#define AT(y, x) (((y) + 1) * SIDE + (x) + 1)

enum { ALONG_X = 1, ALONG_Y = 2 }; /* the plane of that momentum */

typedef struct { double rho, along, across, e; } cell;
typedef struct { double u, v, p, sound; } primitive;

FUNCTION double lesser(double a, double b) { return a < b ? a : b; }
FUNCTION double greater(double a, double b) { return a > b ? a : b; }

FUNCTION cell load(IN(q), int i, int axis, int n) {
	const cell c = {q[i], q[axis * PLANE + i], q[(3 - axis) * PLANE + i], q[3 * PLANE + i]};
	return c;
}

FUNCTION void store(OUT(q), int i, int axis, int n, cell c) {
	q[i] = c.rho, q[axis * PLANE + i] = c.along, q[(3 - axis) * PLANE + i] = c.across, q[3 * PLANE + i] = c.e;
}

FUNCTION primitive primitive_of(cell c) {
	const double volume = 1 / c.rho, u = c.along * volume, v = c.across * volume;
	const double p = 0.4 * (c.e - 0.5 * (c.along * u + c.across * v));
	const primitive w = {u, v, p, sqrt(1.4 * p * volume)};
	return w;
}

FUNCTION double fastest(cell c) {
	const primitive w = primitive_of(c);
	return greater(fabs(w.u), fabs(w.v)) + w.sound;
}

FUNCTION cell hll(cell l, cell r) {
	const primitive wl = primitive_of(l), wr = primitive_of(r);
	const double slow = lesser(lesser(wl.u - wl.sound, wr.u - wr.sound), 0), fast = greater(greater(wl.u + wl.sound, wr.u + wr.sound), 0);
	const double scale = 1 / (fast - slow), a = fast * scale, b = slow * scale, c = slow * fast * scale;
	const cell flux = {
		a * l.along - b * r.along + c * (r.rho - l.rho),
		a * (l.along * wl.u + wl.p) - b * (r.along * wr.u + wr.p) + c * (r.along - l.along),
		a * (l.across * wl.u) - b * (r.across * wr.u) + c * (r.across - l.across),
		a * ((l.e + wl.p) * wl.u) - b * ((r.e + wr.p) * wr.u) + c * (r.e - l.e),
	};
	return flux;
}

FUNCTION cell move(OUT(q), IN(flux), int i, int axis, int n, double ratio) {
	const cell c = load(q, i, axis, n), in = load(flux, i, axis, n), out = load(flux, i + (axis == ALONG_X ? 1 : SIDE), axis, n);
	const cell next = {
		c.rho - ratio * (out.rho - in.rho), c.along - ratio * (out.along - in.along),
		c.across - ratio * (out.across - in.across), c.e - ratio * (out.e - in.e),
	};
	store(q, i, axis, n, next);
	return next;
}

typedef union { double value; word bits; } speed;
typedef struct { speed most; double ratio; } timing;

/* Positive doubles are in the order of their bits. */
#define KEEP_MOST(t, mine) \
	SHARED double block[1024]; \
	block[THREAD] = mine; \
	for (int rest = THREADS / 2; rest; rest /= 2) { \
		BARRIER; \
		if (THREAD < rest) \
			block[THREAD] = greater(block[THREAD], block[THREAD + rest]); \
	} \
	if (THREAD == 0) { \
		const speed s = {block[0]}; \
		for (word seen = t->most.bits; seen < s.bits;) \
			seen = COMPARE_AND_SWAP(&t->most.bits, seen, s.bits); \
	}

KERNEL void wave_speed(IN(q), GLOBAL timing *t, int n) {
	KEEP_MOST(t, X < n && Y < n ? fastest(load(q, AT(Y, X), ALONG_X, n)) : 0)
}

/* This starts a time step, so it also sets that step's length. */
KERNEL void edges_x(OUT(q), GLOBAL timing *t, int n) {
	const int y = X;
	if (y == 0) {
		const double h = 1.0 / n;
		t->ratio = 0.8 * h / t->most.value / h, t->most.value = 0;
	}
	if (y < n)
		for (int count = 0, plane = 0; count < 4; count++, plane += PLANE)
			q[plane + AT(y, -1)] = q[plane + AT(y, 0)], q[plane + AT(y, n)] = q[plane + AT(y, n - 1)];
}

KERNEL void edges_y(OUT(q), int n) {
	const int x = X;
	if (x < n)
		for (int count = 0, plane = 0; count < 4; count++, plane += PLANE)
			q[plane + AT(-1, x)] = q[plane + AT(0, x)], q[plane + AT(n, x)] = q[plane + AT(n - 1, x)];
}

KERNEL void flux_x(OUT(flux), IN(q), int n) {
	const int i = AT(Y, X);
	if (X <= n && Y < n)
		store(flux, i, ALONG_X, n, hll(load(q, i - 1, ALONG_X, n), load(q, i, ALONG_X, n)));
}

KERNEL void flux_y(OUT(flux), IN(q), int n) {
	const int i = AT(Y, X);
	if (X < n && Y <= n)
		store(flux, i, ALONG_Y, n, hll(load(q, i - SIDE, ALONG_Y, n), load(q, i, ALONG_Y, n)));
}

KERNEL void move_x(OUT(q), IN(flux), GLOBAL const timing *t, int n) {
	if (X < n && Y < n)
		move(q, flux, AT(Y, X), ALONG_X, n, t->ratio);
}

KERNEL void move_y(OUT(q), IN(flux), GLOBAL timing *t, int n) {
	KEEP_MOST(t, X < n && Y < n ? fastest(move(q, flux, AT(Y, X), ALONG_Y, n, t->ratio)) : 0)
}
