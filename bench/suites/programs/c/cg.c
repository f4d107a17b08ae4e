/* The cg example in OpenMP C. */
int main(int argc, char **argv) {
	begin(argc, argv);
	const long rows = n * n * n;
	const int32_t *restrict start = input(), *restrict column = input();
	const double *restrict value = input();
	double *restrict r = input(), *restrict x = zeros(rows * 8), *restrict p = zeros(rows * 8), *restrict q = zeros(rows * 8);
	double rr = 0;
	for (long i = 0; i < rows; i++)
		p[i] = r[i], rr += r[i] * r[i];

	double began = peer_now();
	for (long step = 0; step < steps; step++) {
		double pq = 0, next = 0;
#pragma omp parallel for schedule(static) reduction(+ : pq)
		for (long i = 0; i < rows; i++) {
			double sum = 0;
			for (long k = start[i]; k < start[i + 1]; k++)
				sum += value[k] * p[column[k]];
			q[i] = sum;
			pq += p[i] * sum;
		}
		const double alpha = rr / pq;
#pragma omp parallel for simd schedule(static) reduction(+ : next)
		for (long i = 0; i < rows; i++) {
			x[i] += alpha * p[i];
			r[i] -= alpha * q[i];
			next += r[i] * r[i];
		}
		const double beta = next / rr;
#pragma omp parallel for simd schedule(static)
		for (long i = 0; i < rows; i++)
			p[i] = r[i] + beta * p[i];
		rr = next;
	}
	double seconds = peer_now() - began;
	return peer_report(seconds, fingerprint(x, rows));
}
