#include <cub/device/device_radix_sort.cuh>

static void check(cudaError_t e) {
	if (e) fprintf(stderr, "%s\n", cudaGetErrorString(e)), exit(1);
}

/* The keys and all scratch are on the device beforehand. The last of three sorts is timed. */
template <class K> static int run(char **args) {
	size_t n, bytes = 0;
	K *keys = read_keys<K>(args[0], &n), *a, *b;
	void *scratch;
	check(cudaMalloc(&a, n * sizeof(K)));
	check(cudaMalloc(&b, n * sizeof(K)));
	cub::DoubleBuffer<K> buffers(a, b);
	check(cub::DeviceRadixSort::SortKeys(nullptr, bytes, buffers, (int)n));
	check(cudaMalloc(&scratch, bytes));
	double seconds = 0;
	for (int round = 0; round < 3; round++) {
		check(cudaMemcpy(buffers.Current(), keys, n * sizeof(K), cudaMemcpyHostToDevice));
		check(cudaDeviceSynchronize());
		const double start = peer_now();
		check(cub::DeviceRadixSort::SortKeys(scratch, bytes, buffers, (int)n));
		check(cudaDeviceSynchronize());
		seconds = peer_now() - start;
	}
	check(cudaMemcpy(keys, buffers.Current(), n * sizeof(K), cudaMemcpyDeviceToHost));
	return peer_report(seconds, peer_checksum(0, keys, n * sizeof(K)));
}
