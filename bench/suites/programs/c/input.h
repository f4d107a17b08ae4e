/* What the programs' twins share. Arguments: a file of input arrays, n, steps. */
#include <math.h>
#include <omp.h>
#include "peer.h"

static FILE *input_file;
static long n, steps;

static void begin(int argc, char **argv) {
	if (argc != 4 || !(input_file = fopen(argv[1], "rb")))
		exit(2);
	n = atol(argv[2]), steps = atol(argv[3]);
}

/* Zeroed memory, first touched by the threads that will use it. */
static void *zeros(long bytes) {
	char *p = peer_alloc(bytes);
#pragma omp parallel for schedule(static)
	for (long i = 0; i < bytes; i++)
		p[i] = 0;
	return p;
}

/* The next array of the file, which gives its size in bytes first. */
static void *input(void) {
	int64_t bytes;
	if (fread(&bytes, 8, 1, input_file) != 1)
		exit(2);
	void *p = zeros(bytes);
	if (fread(p, 1, bytes, input_file) != (size_t)bytes)
		exit(2);
	return p;
}

/* The twin of fingerprint in Go. */
static uint64_t fingerprint(const double *values, long count) {
	double sum = 0;
	for (long i = 0; i < count; i++)
		sum += fabs(values[i]) * peer_noise(0, i);
	float rounded = sum;
	return peer_checksum(0, &rounded, 4);
}
