/* The options example in OpenMP C. It draws the same random numbers, vectorises
 * across a block of paths, and calls glibc's vector exp, log and sin. */
#ifdef __x86_64__
__attribute__((simd("notinbranch"))) double exp(double), log(double), sin(double);
#endif

enum { DATES = 52, BLOCK = 64 };

static inline double fraction(uint32_t high, uint32_t low) {
	union { uint64_t bits; double value; } x = {UINT64_C(0x3ff) << 52 | ((uint64_t)high << 32 | low) >> 12};
	return x.value - 1;
}

int main(int argc, char **argv) {
	begin(argc, argv);
	const double rate = 0.05, dt = 1.0 / DATES, drift = (rate - 0.02) * dt, spread = 0.2 * sqrt(dt);
	double asian = 0, european = 0, square = 0;

	double began = peer_now();
	for (uint32_t batch = 0; batch < steps; batch++) {
#pragma omp parallel for schedule(static) reduction(+ : asian, european, square)
		for (long first = 0; first < n; first += BLOCK) {
			double price[BLOCK], sum[BLOCK];
			for (int i = 0; i < BLOCK; i++)
				price[i] = 100, sum[i] = 0;
			for (uint32_t pair = 0; pair < DATES / 2; pair++) {
#pragma omp simd
				for (int i = 0; i < BLOCK; i++) {
					uint32_t a = first + i, b = 0, c = pair, d = 0, k0 = batch, k1 = 0;
#pragma GCC unroll 10
					for (int round = 0; round < 10; round++, k0 += 0x9e3779b9, k1 += 0xbb67ae85) {
						const uint64_t p = (uint64_t)a * 0xd2511f53, q = (uint64_t)c * 0xcd9e8d57;
						a = q >> 32 ^ b ^ k0, b = q, c = p >> 32 ^ d ^ k1, d = p;
					}
					const double radius = sqrt(-2 * log(1 - fraction(b, a))) * (c & 2 ? -spread : spread);
					const double s = sin((fraction(d, c) - 0.5) * M_PI_2), t = sqrt(1 - s * s);
					const double mid = price[i] * exp(drift + radius * (c & 1 ? t : s));
					price[i] = mid * exp(drift + radius * (c & 1 ? s : t));
					sum[i] += mid + price[i];
				}
			}
			for (int i = 0; i < BLOCK && first + i < n; i++) {
				const double paid = fmax(sum[i] / DATES - 100, 0);
				asian += paid, european += fmax(price[i] - 100, 0), square += paid * paid;
			}
		}
	}
	double seconds = peer_now() - began;
	const double paths = (double)n * steps, mean = asian / paths, discount = exp(-rate);
	const double prices[] = {discount * mean, discount * european / paths, discount * sqrt((square / paths - mean * mean) / paths)};
	return peer_report(seconds, fingerprint(prices, 3));
}
