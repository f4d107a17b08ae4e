/* The nbody example in OpenMP C, with an array for each coordinate so that the
 * inner loop vectorises. */
int main(int argc, char **argv) {
	begin(argc, argv);
	double (*bodies)[4] = input(), (*v)[3] = input(), (*xyz)[3] = zeros(n * 24);
	double *restrict x = zeros(n * 8), *restrict y = zeros(n * 8), *restrict z = zeros(n * 8), *restrict mass = zeros(n * 8);
	for (long i = 0; i < n; i++)
		x[i] = bodies[i][0], y[i] = bodies[i][1], z[i] = bodies[i][2], mass[i] = bodies[i][3];
	const double dt = 1e-3;

	double began = peer_now();
#pragma omp parallel
	for (long step = 0; step < steps; step++) {
#pragma omp for schedule(static)
		for (long i = 0; i < n; i++) {
			double ax = 0, ay = 0, az = 0;
#pragma omp simd reduction(+ : ax, ay, az)
			for (long j = 0; j < n; j++) {
				const double dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
				const double r2 = dx * dx + dy * dy + dz * dz + 1e-3, pull = mass[j] / (r2 * sqrt(r2));
				ax += pull * dx, ay += pull * dy, az += pull * dz;
			}
			v[i][0] += dt * ax, v[i][1] += dt * ay, v[i][2] += dt * az;
		}
#pragma omp for schedule(static)
		for (long i = 0; i < n; i++)
			x[i] += dt * v[i][0], y[i] += dt * v[i][1], z[i] += dt * v[i][2];
	}
	double seconds = peer_now() - began;
	for (long i = 0; i < n; i++)
		xyz[i][0] = x[i], xyz[i][1] = y[i], xyz[i][2] = z[i];
	return peer_report(seconds, fingerprint(xyz[0], 3 * n));
}
