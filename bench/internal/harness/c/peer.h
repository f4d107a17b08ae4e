/* What every peer shares. Valid as C and as C++. */
#ifndef PEER_H
#define PEER_H

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

static inline double peer_now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

/* Untouched memory on huge pages, aligned to a cache line and never freed.
 * Successive arrays start at different offsets: if they did not, the same index
 * in each would fall in one cache set and loads would wait on unrelated stores. */
static inline void *peer_alloc(size_t bytes) {
	static size_t count;
	const size_t huge = (size_t)2 << 20, offset = (count++ % 16) * 17 * 1088;
	const size_t size = (bytes + offset + huge - 1) / huge * huge;
	char *p = (char *)aligned_alloc(huge, size);
	if (!p) {
		fprintf(stderr, "cannot allocate %zu bytes\n", size);
		exit(1);
	}
#ifdef MADV_HUGEPAGE
	madvise(p, size, MADV_HUGEPAGE);
#endif
	return p + offset;
}

/* The twin of Checksum in Go. Start with h = 0. */
static inline uint64_t peer_checksum(uint64_t h, const void *data, size_t bytes) {
	const unsigned char *p = (const unsigned char *)data;
	while (bytes > 0) {
		const size_t n = bytes >= 8 ? 8 : 1;
		uint64_t word = *p;
		if (n == 8)
			memcpy(&word, p, 8);
		h = (h ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		h = (h ^ (h >> 32)) + 1;
		p += n, bytes -= n;
	}
	return h;
}

/* Element i of the input with the given seed, in [1, 2). The twin of rig.Noise. */
static inline double peer_noise(long seed, long i) {
	uint64_t h = ((uint64_t)i + ((uint64_t)seed << 40)) * UINT64_C(0x9e3779b97f4a7c15);
	h = (h ^ (h >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
	return 1 + (double)(h >> 44) / (1 << 20);
}

/* Prints the one line that the harness reads. Returns main's exit status. */
static inline int peer_report(double seconds, uint64_t check) {
	printf("%.9e %016" PRIx64 "\n", seconds, check);
	return 0;
}

#endif
