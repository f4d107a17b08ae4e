/* The kmeans example in OpenMP C. A block of points is transposed, so that the
 * search vectorises across them. Its sums are ordinary, not exact. */
enum { DIMS = 8, BLOCK = 16 };

int main(int argc, char **argv) {
	begin(argc, argv);
	const double (*points)[DIMS] = input();
	const long k = *(int64_t *)input();
	double (*centres)[DIMS] = memcpy(zeros(k * sizeof *points), points, k * sizeof *points);
	double inertia = 0;

	double began = peer_now();
	for (long step = 0; step < steps; step++) {
		double sums[k * DIMS];
		long counts[k];
		memset(sums, 0, sizeof sums), memset(counts, 0, sizeof counts), inertia = 0;
#pragma omp parallel for schedule(static) reduction(+ : sums, counts, inertia)
		for (long first = 0; first < n; first += BLOCK) {
			const long count = n - first < BLOCK ? n - first : BLOCK;
			double p[DIMS][BLOCK], least[BLOCK];
			long nearest[BLOCK];
			for (int i = 0; i < BLOCK; i++) {
				least[i] = INFINITY, nearest[i] = 0;
				for (int d = 0; d < DIMS; d++)
					p[d][i] = points[first + (i < count ? i : 0)][d];
			}
			for (long c = 0; c < k; c++)
#pragma omp simd
				for (int i = 0; i < BLOCK; i++) {
					double distance = 0;
#pragma GCC unroll 8
					for (int d = 0; d < DIMS; d++)
						distance += (p[d][i] - centres[c][d]) * (p[d][i] - centres[c][d]);
					nearest[i] = distance < least[i] ? c : nearest[i];
					least[i] = distance < least[i] ? distance : least[i];
				}
			for (int i = 0; i < count; i++) {
#pragma omp simd
				for (int d = 0; d < DIMS; d++)
					sums[nearest[i] * DIMS + d] += points[first + i][d];
				counts[nearest[i]]++, inertia += least[i];
			}
		}
		for (long c = 0; c < k; c++)
			for (int d = 0; d < DIMS && counts[c] > 0; d++)
				centres[c][d] = sums[c * DIMS + d] / counts[c];
	}
	double seconds = peer_now() - began;
	return peer_report(seconds, fingerprint(centres[0], k * DIMS) ^ fingerprint(&inertia, 1));
}
