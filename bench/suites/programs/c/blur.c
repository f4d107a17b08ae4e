/* The blur example in OpenMP C. The edges are peeled, so that rows vectorise. */
static inline void span(uint8_t *restrict to, const uint8_t *a, const uint8_t *b, const uint8_t *c, long lo, long hi, long l, long r) {
	for (long x = lo; x < hi; x++)
		to[x] = (a[x + l] + 2 * a[x] + a[x + r] + 2 * (b[x + l] + 2 * b[x] + b[x + r]) + c[x + l] + 2 * c[x] + c[x + r] + 8) >> 4;
}

int main(int argc, char **argv) {
	begin(argc, argv);
	const long w = 4 * n;
	uint8_t *images[2] = {input(), zeros(n * w)};
	int64_t counts[256] = {0};

	double began = peer_now();
#pragma omp parallel
	for (long step = 0; step < steps; step++) {
#pragma omp for schedule(static)
		for (long y = 0; y < n; y++) {
			const uint8_t *row = images[step & 1] + y * w, *above = y > 0 ? row - w : row, *below = y < n - 1 ? row + w : row;
			uint8_t *to = images[~step & 1] + y * w;
			span(to, above, row, below, 0, 4, 0, 4);
			span(to, above, row, below, 4, w - 4, -4, 4);
			span(to, above, row, below, w - 4, w, -4, 0);
		}
	}
	const uint8_t *pix = images[steps & 1];
	const long pixels = n * n;
#pragma omp parallel for schedule(static) reduction(+ : counts)
	for (long i = 0; i < pixels; i++)
		counts[(77 * pix[4 * i] + 150 * pix[4 * i + 1] + 29 * pix[4 * i + 2]) >> 8]++;
	double seconds = peer_now() - began;
	return peer_report(seconds, peer_checksum(peer_checksum(0, pix, n * w), counts, sizeof counts));
}
