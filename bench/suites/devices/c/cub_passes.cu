/* CUB's scan and histogram of int32s, with all memory on the device beforehand. */
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_scan.cuh>

enum { BINS = 256 };

/* call takes CUB's scratch memory, or with none says how much it needs. */
template <class F> static double time_steps(int steps, F call) {
	void *scratch;
	size_t bytes = 0;
	CHECK(call(nullptr, bytes));
	CHECK(cudaMalloc(&scratch, bytes + 1));
	double seconds = 0;
	for (int run = 0; run < RUNS; run++) {
		CHECK(cudaDeviceSynchronize());
		const double start = peer_now();
		for (int step = 0; step < steps; step++) CHECK(call(scratch, bytes));
		CHECK(cudaDeviceSynchronize());
		seconds = peer_now() - start;
	}
	return seconds;
}

int main(int argc, char **argv) {
	if (argc != INPUTS + 1) {
		fprintf(stderr, "usage: %s scan-int32|histogram N STEPS RESULT INPUT\n", argv[0]);
		return 2;
	}
	int gpus;
	if (cudaError_t e = cudaGetDeviceCount(&gpus)) return printf("missing a GPU that this build of CUB can use: %s\n", cudaGetErrorString(e)), 0;

	const int n = atoi(argv[N]), steps = atoi(argv[STEPS]);
	size_t bytes;
	int *host = (int *)read_file(argv[INPUTS], &bytes), *in, *out;
	CHECK(cudaMalloc(&in, bytes));
	CHECK(cudaMalloc(&out, bytes + BINS * sizeof(int)));
	CHECK(cudaMemcpy(in, host, bytes, cudaMemcpyHostToDevice));
	if (strcmp(argv[WORK], "histogram")) {
		const double seconds = time_steps(steps, [=](void *scratch, size_t &size) { return cub::DeviceScan::InclusiveSum(scratch, size, in, out, n); });
		CHECK(cudaMemcpy(host, out, bytes, cudaMemcpyDeviceToHost));
		return finish(argv, seconds, host, bytes);
	}

	/* CUB counts afresh in each step, where Troika adds to the counts. */
	const double seconds = time_steps(steps, [=](void *scratch, size_t &size) {
		return cub::DeviceHistogram::HistogramEven(scratch, size, in, out, BINS + 1, 0, (int)BINS, n);
	});
	int once[BINS];
	int64_t counts[BINS];
	CHECK(cudaMemcpy(once, out, sizeof once, cudaMemcpyDeviceToHost));
	for (int bin = 0; bin < BINS; bin++) counts[bin] = (int64_t)once[bin] * steps;
	return finish(argv, seconds, counts, sizeof counts);
}
