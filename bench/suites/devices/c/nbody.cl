/* examples/nbody. A body is x, y, z and mass; a velocity has three numbers. */
KERNEL void spin(OUT(v), IN(bodies), int n) {
	const int i = X;
	if (i < n)
		v[3 * i] = -bodies[4 * i + 1] / 3, v[3 * i + 1] = bodies[4 * i] / 3, v[3 * i + 2] = 0;
}

KERNEL void kick(OUT(v), IN(bodies), int n) {
	const int i = X;
	if (i >= n)
		return;
	const double x = bodies[4 * i], y = bodies[4 * i + 1], z = bodies[4 * i + 2];
	double ax = 0, ay = 0, az = 0;
	for (int j = 0; j < n; j++) {
		const double dx = bodies[4 * j] - x, dy = bodies[4 * j + 1] - y, dz = bodies[4 * j + 2] - z;
		const double r2 = dx * dx + dy * dy + dz * dz + 1e-3, pull = bodies[4 * j + 3] / (r2 * sqrt(r2));
		ax += pull * dx, ay += pull * dy, az += pull * dz;
	}
	v[3 * i] += 1e-3 * ax, v[3 * i + 1] += 1e-3 * ay, v[3 * i + 2] += 1e-3 * az;
}

KERNEL void drift(OUT(bodies), IN(v), int n) {
	const int i = X;
	if (i < n)
		for (int axis = 0; axis < 3; axis++)
			bodies[4 * i + axis] += 1e-3 * v[3 * i + axis];
}
