/* What the peers of NVIDIA's libraries share. Their arguments are the work's name, n, the number
 * of steps, a file for the result, and a file for each input. They run the steps twice, and print
 * the seconds of the second run, or else "missing" and what is. */
#include "peer.h"

enum { WORK = 1, N, STEPS, RESULT, INPUTS };
enum { RUNS = 2 };

static void *read_file(const char *path, size_t *bytes) {
	FILE *f = fopen(path, "rb");
	if (!f || fseek(f, 0, SEEK_END)) perror(path), exit(1);
	*bytes = ftell(f);
	rewind(f);
	void *data = peer_alloc(*bytes);
	if (fread(data, 1, *bytes, f) != *bytes) perror(path), exit(1);
	fclose(f);
	return data;
}

static int finish(char **argv, double seconds, const void *result, size_t bytes) {
	FILE *f = fopen(argv[RESULT], "wb");
	if (!f || fwrite(result, 1, bytes, f) != bytes || fclose(f)) perror(argv[RESULT]), exit(1);
	printf("%.9e\n", seconds);
	return 0;
}

#define CHECK(call) \
	do { \
		const int status = (int)(call); \
		if (status) fprintf(stderr, "%s: status %d\n", #call, status), exit(1); \
	} while (0)
