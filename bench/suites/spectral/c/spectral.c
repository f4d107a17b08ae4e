/* The spectral example in OpenMP C. Arguments: n, steps, a file of its arrays, and "across" for the
 * form that is vectorised by hand. The file has psi, kick, drift, and the forward and backward twiddles. */
#include "peer.h"

typedef struct { double re, im; } cplx; /* C's own product would test for infinities */

enum { BLOCK = 8 }; /* columns that are copied together, so that whole cache lines are used */

static long n;
static int *reversed;
static cplx *psi, *kick, *drift, *forward, *backward;
static volatile cplx signs = {-1, 1};

static inline cplx times(cplx a, cplx b) { return (cplx){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }

/* gcc 12 fuses the multiply-adds of times, whatever its flags say, if it can keep both parts in one vector.
 * So there a factor is spread out beforehand, as (re, re) and (-im, im). That also saves shuffles. */
typedef struct { cplx *re, *im; } spread;

static spread spread_out(const cplx *w) {
	const spread s = {peer_alloc(n * sizeof(cplx)), peer_alloc(n * sizeof(cplx))};
	for (long i = 0; i < n; i++)
		s.re[i] = (cplx){w[i].re, w[i].re}, s.im[i] = (cplx){-w[i].im, w[i].im};
	return s;
}

static inline cplx times_spread(cplx re, cplx im, cplx z) { return (cplx){re.re * z.re + im.re * z.im, re.im * z.im + im.im * z.re}; }

static inline __attribute__((always_inline)) void butterflies(cplx *restrict lo, cplx *restrict hi, const cplx *restrict re, const cplx *restrict im, long half) {
	for (long k = 0; k < half; k++) {
		const cplx even = lo[k], odd = times_spread(re[k], im[k], hi[k]);
		lo[k] = (cplx){even.re + odd.re, even.im + odd.im};
		hi[k] = (cplx){even.re - odd.re, even.im - odd.im};
	}
}

static inline __attribute__((always_inline)) void stage(cplx *restrict a, spread w, long half) {
	for (long start = 0; start < n; start += 2 * half)
		butterflies(a + start, a + start + half, w.re + half, w.im + half, half);
}

/* The short stages have constant lengths, so that they are unrolled. */
static void fft(cplx *restrict a, spread w) {
	for (long i = 0; i < n; i++)
		if (i < reversed[i]) {
			const cplx z = a[i];
			a[i] = a[reversed[i]], a[reversed[i]] = z;
		}
	stage(a, w, 1), stage(a, w, 2), stage(a, w, 4);
	for (long half = 8; half < n; half *= 2)
		stage(a, w, half);
}

static inline void scale(cplx *restrict a, const cplx *restrict by) {
	const cplx sign = signs;
	for (long i = 0; i < n; i++)
		a[i] = times_spread((cplx){by[i].re, by[i].re}, (cplx){sign.re * by[i].im, sign.im * by[i].im}, a[i]);
}

/* One line at a time. Rows are transformed where they lie. The drift is symmetric, so its rows serve as columns. */
static void by_lines(long steps, spread forward, spread backward) {
	const long pitch = n + 4;
	cplx *lines = aligned_alloc(64, BLOCK * pitch * sizeof(cplx));
	for (long step = 0; step < steps; step++) {
#pragma omp for schedule(static)
		for (long y = 0; y < n; y++)
			scale(psi + y * n, kick + y * n), fft(psi + y * n, forward);
#pragma omp for schedule(static)
		for (long x = 0; x < n; x += BLOCK) {
			for (long y = 0; y < n; y++)
				for (int b = 0; b < BLOCK; b++)
					lines[b * pitch + y] = psi[y * n + x + b];
			for (int b = 0; b < BLOCK; b++)
				fft(lines + b * pitch, forward), scale(lines + b * pitch, drift + (x + b) * n), fft(lines + b * pitch, backward);
			for (long y = 0; y < n; y++)
				for (int b = 0; b < BLOCK; b++)
					psi[y * n + x + b] = lines[b * pitch + y];
		}
#pragma omp for schedule(static)
		for (long y = 0; y < n; y++)
			fft(psi + y * n, backward), scale(psi + y * n, kick + y * n);
	}
	free(lines);
}

/* A block of lines at a time, each in a lane of its own. */
#ifdef __AVX512F__
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif
typedef double lanes __attribute__((vector_size(8 * LANES)));
typedef struct { lanes re, im; } block;

static void fft_across(block *restrict a, const cplx *restrict w) {
	for (long i = 0; i < n; i++)
		if (i < reversed[i]) {
			const block z = a[i];
			a[i] = a[reversed[i]], a[reversed[i]] = z;
		}
	for (long half = 1; half < n; half *= 2)
		for (long start = 0; start < n; start += 2 * half)
			for (long k = 0; k < half; k++) {
				const cplx t = w[half + k];
				const block even = a[start + k], z = a[start + half + k];
				const block odd = {t.re * z.re - t.im * z.im, t.re * z.im + t.im * z.re};
				a[start + k] = (block){even.re + odd.re, even.im + odd.im};
				a[start + half + k] = (block){even.re - odd.re, even.im - odd.im};
			}
}

#define EACH(statement) \
	for (long i = 0; i < n; i++) \
		for (int b = 0; b < LANES; b++) { statement; }
#define GET (cplx){a[i].re[b], a[i].im[b]}
#define SET(value) const cplx z = value; a[i].re[b] = z.re, a[i].im[b] = z.im

static void across_lines(long steps) {
	block *a = aligned_alloc(64, n * sizeof(block));
	for (long step = 0; step < steps; step++) {
#pragma omp for schedule(static)
		for (long y = 0; y < n; y += LANES) {
			EACH(SET(times(psi[(y + b) * n + i], kick[(y + b) * n + i])))
			fft_across(a, forward);
			EACH(psi[(y + b) * n + i] = GET)
		}
#pragma omp for schedule(static)
		for (long x = 0; x < n; x += LANES) {
			EACH(SET(psi[i * n + x + b]))
			fft_across(a, forward);
			EACH(SET(times(GET, drift[i * n + x + b])))
			fft_across(a, backward);
			EACH(psi[i * n + x + b] = GET)
		}
#pragma omp for schedule(static)
		for (long y = 0; y < n; y += LANES) {
			EACH(SET(psi[(y + b) * n + i]))
			fft_across(a, backward);
			EACH(SET(times(GET, kick[(y + b) * n + i])))
			EACH(psi[(y + b) * n + i] = GET)
		}
	}
	free(a);
}

static cplx *load(FILE *f, long count) {
	cplx *a = peer_alloc(count * sizeof(cplx));
	if (fread(a, sizeof(cplx), count, f) != (size_t)count)
		exit(1);
	return a;
}

int main(int argc, char **argv) {
	FILE *f = argc >= 4 ? fopen(argv[3], "rb") : NULL;
	if (!f || (n = atol(argv[1])) < BLOCK)
		return 2;
	psi = load(f, n * n), kick = load(f, n * n), drift = load(f, n * n), forward = load(f, n), backward = load(f, n);
	reversed = calloc(n, sizeof(int));
	for (long i = 1; i < n; i++)
		reversed[i] = reversed[i / 2] / 2 + i % 2 * n / 2;

	const spread there = spread_out(forward), back = spread_out(backward);

	double start = peer_now();
#pragma omp parallel
	if (argc > 4)
		across_lines(atol(argv[2]));
	else
		by_lines(atol(argv[2]), there, back);
	double seconds = peer_now() - start;
	return peer_report(seconds, peer_checksum(0, psi, n * n * sizeof(cplx)));
}
