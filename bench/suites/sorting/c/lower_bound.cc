#include <algorithm>

template <class K> static int run(char **args) {
	size_t n, count;
	const K *keys = read_keys<K>(args[0], &n), *wanted = read_keys<K>(args[1], &count);
	int64_t *at = (int64_t *)memset(peer_alloc(count * sizeof *at), 0, count * sizeof *at);
	const double start = peer_now();
	for (size_t i = 0; i < count; i++) at[i] = std::lower_bound(keys, keys + n, wanted[i]) - keys;
	const double seconds = peer_now() - start;
	return peer_report(seconds, peer_checksum(0, at, count * sizeof *at));
}
