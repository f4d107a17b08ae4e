/* What the sorting peers share. Their arguments start with a key type and a file of such keys. */
#include <string>
#include "peer.h"

template <class K> static K *read_keys(const char *path, size_t *n) {
	FILE *f = fopen(path, "rb");
	if (!f || fseek(f, 0, SEEK_END)) perror(path), exit(1);
	*n = ftell(f) / sizeof(K);
	rewind(f);
	K *keys = (K *)peer_alloc(*n * sizeof(K));
	if (fread(keys, sizeof(K), *n, f) != *n) perror(path), exit(1);
	fclose(f);
	return keys;
}

template <class K> static int run(char **args);

int main(int argc, char **argv) {
	const std::string type = argc > 2 ? argv[1] : "";
	if (type == "uint32") return run<uint32_t>(argv + 2);
	if (type == "uint64") return run<uint64_t>(argv + 2);
	if (type == "float32") return run<float>(argv + 2);
	if (type == "float64") return run<double>(argv + 2);
	fprintf(stderr, "usage: %s uint32|uint64|float32|float64 FILE...\n", argv[0]);
	return 2;
}

/* time_sort warms a sort up on a copy of some of the keys, and then times it. */
template <class K, class F> static int time_sort(const char *path, F sort) {
	size_t n;
	K *keys = read_keys<K>(path, &n), *some = (K *)peer_alloc(n / 64 * sizeof(K));
	memcpy(some, keys, n / 64 * sizeof(K));
	sort(some, n / 64);
	const double start = peer_now();
	sort(keys, n);
	const double seconds = peer_now() - start;
	return peer_report(seconds, peer_checksum(0, keys, n * sizeof(K)));
}
