/* MatMul by cuBLAS, and CG by cuSPARSE and cuBLAS. They are loaded at run time, so
 * that this builds with no CUDA toolkit and runs with whichever release is installed. */
#include <dlfcn.h>

typedef void *handle;
enum { NOT_TRANSPOSED = 0, INDEX_32I = 2, INDEX_BASE_ZERO = 0, R_64F = 1, DEFAULT_ALGORITHM = 0 };

static int (*cuInit)(unsigned), (*cuDriverGetVersion)(int *), (*cuDeviceGet)(int *, int);
static int (*cuDevicePrimaryCtxRetain)(handle *, int), (*cuCtxPushCurrent_v2)(handle), (*cuCtxSynchronize)(void);
static int (*cuMemAlloc_v2)(void **, size_t), (*cuMemcpyHtoD_v2)(void *, const void *, size_t), (*cuMemcpyDtoH_v2)(void *, const void *, size_t);

static int (*cublasCreate_v2)(handle *);
static int (*cublasSgemm_v2)(handle, int, int, int, int, int, const float *, const float *, int, const float *, int, const float *, float *, int);
static int (*cublasDdot_v2)(handle, int, const double *, int, const double *, int, double *);
static int (*cublasDaxpy_v2)(handle, int, const double *, const double *, int, double *, int);
static int (*cublasDscal_v2)(handle, int, const double *, double *, int);

static int (*cusparseCreate)(handle *), (*cusparseCreateDnVec)(handle *, int64_t, void *, int);
static int (*cusparseCreateCsr)(handle *, int64_t, int64_t, int64_t, void *, void *, void *, int, int, int, int);
typedef int product(handle, int, const void *, handle, handle, const void *, handle, int, int, void *);
static product *cusparseSpMV_bufferSize, *cusparseSpMV_preprocess, *cusparseSpMV;

static void missing(const char *what) { printf("missing %s\n", what), exit(0); }

#define BIND(library, name) \
	if (!(*(void **)&name = dlsym(library, #name))) missing(#name)

/* The newest release of a library whose number is from oldest to newest. */
static void *load(const char *name, int oldest, int newest) {
	for (int release = newest; release >= oldest; release--) {
		char file[64];
		snprintf(file, sizeof file, "%s.so.%d", name, release);
		void *library = dlopen(file, RTLD_NOW);
		if (library) return library;
	}
	missing(name);
	return NULL;
}

enum { OLDEST_CUDA = 11 };
static int newest_cuda; /* that the driver can run */
static handle blas;

static void open_gpu(void) {
	void *cuda = load("libcuda", 1, 1);
	BIND(cuda, cuInit); BIND(cuda, cuDriverGetVersion); BIND(cuda, cuDeviceGet);
	BIND(cuda, cuDevicePrimaryCtxRetain); BIND(cuda, cuCtxPushCurrent_v2); BIND(cuda, cuCtxSynchronize);
	BIND(cuda, cuMemAlloc_v2); BIND(cuda, cuMemcpyHtoD_v2); BIND(cuda, cuMemcpyDtoH_v2);
	int gpu, version;
	handle context;
	CHECK(cuInit(0));
	CHECK(cuDriverGetVersion(&version));
	CHECK(cuDeviceGet(&gpu, 0));
	CHECK(cuDevicePrimaryCtxRetain(&context, gpu));
	CHECK(cuCtxPushCurrent_v2(context));
	newest_cuda = version / 1000;

	void *library = load("libcublas", OLDEST_CUDA, newest_cuda);
	BIND(library, cublasCreate_v2); BIND(library, cublasSgemm_v2);
	BIND(library, cublasDdot_v2); BIND(library, cublasDaxpy_v2); BIND(library, cublasDscal_v2);
	CHECK(cublasCreate_v2(&blas));
}

static void *allocate(size_t bytes) {
	void *memory;
	CHECK(cuMemAlloc_v2(&memory, bytes));
	return memory;
}

static void *upload(const char *path, size_t *bytes) {
	const void *host = read_file(path, bytes);
	void *memory = allocate(*bytes);
	CHECK(cuMemcpyHtoD_v2(memory, host, *bytes));
	return memory;
}

static double idle_at(void) {
	CHECK(cuCtxSynchronize());
	return peer_now();
}

static int download(char **argv, double seconds, const void *memory, size_t bytes) {
	void *host = peer_alloc(bytes);
	CHECK(cuMemcpyDtoH_v2(host, memory, bytes));
	return finish(argv, seconds, host, bytes);
}

/* cuBLAS takes columns where Troika takes rows, so the factors change places. Its
 * default mode keeps float32's precision, and does not round to TF32. */
static int matmul(char **argv, int n, int steps) {
	size_t bytes;
	const float *a = upload(argv[INPUTS], &bytes), *b = upload(argv[INPUTS + 1], &bytes), one = 1, zero = 0;
	float *c = allocate(bytes);
	double seconds = 0;
	for (int run = 0; run < RUNS; run++) {
		const double start = idle_at();
		for (int step = 0; step < steps; step++)
			CHECK(cublasSgemm_v2(blas, NOT_TRANSPOSED, NOT_TRANSPOSED, n, n, n, &one, b, n, a, n, &zero, c, n));
		seconds = idle_at() - start;
	}
	return download(argv, seconds, c, bytes);
}

/* cuBLAS cannot divide two scalars on the device, so the dot products come to the host. */
static int cg(char **argv, int steps) {
	void *library = load("libcusparse", OLDEST_CUDA, newest_cuda);
	BIND(library, cusparseCreate); BIND(library, cusparseCreateCsr); BIND(library, cusparseCreateDnVec);
	BIND(library, cusparseSpMV_bufferSize); BIND(library, cusparseSpMV);
	*(void **)&cusparseSpMV_preprocess = dlsym(library, "cusparseSpMV_preprocess"); /* older releases lack it */

	size_t bytes, entry_bytes, scratch_bytes;
	void *starts = upload(argv[INPUTS], &bytes), *columns = upload(argv[INPUTS + 1], &bytes), *values = upload(argv[INPUTS + 2], &entry_bytes);
	const double *b = read_file(argv[INPUTS + 3], &bytes), *zeros = memset(peer_alloc(bytes), 0, bytes), one = 1, zero = 0;
	const int rows = bytes / sizeof(double);
	double *x = allocate(bytes), *r = allocate(bytes), *p = allocate(bytes), *q = allocate(bytes);

	handle sparse, a, from, to;
	CHECK(cusparseCreate(&sparse));
	CHECK(cusparseCreateCsr(&a, rows, rows, entry_bytes / sizeof(double), starts, columns, values, INDEX_32I, INDEX_32I, INDEX_BASE_ZERO, R_64F));
	CHECK(cusparseCreateDnVec(&from, rows, p, R_64F));
	CHECK(cusparseCreateDnVec(&to, rows, q, R_64F));
#define PRODUCT(function, last) CHECK(function(sparse, NOT_TRANSPOSED, &one, a, from, &zero, to, R_64F, DEFAULT_ALGORITHM, last))
	PRODUCT(cusparseSpMV_bufferSize, &scratch_bytes);
	void *scratch = allocate(scratch_bytes + 1);
	if (cusparseSpMV_preprocess) PRODUCT(cusparseSpMV_preprocess, scratch);

	double seconds = 0;
	for (int run = 0; run < RUNS; run++) {
		double rr, pq, next;
		CHECK(cuMemcpyHtoD_v2(x, zeros, bytes));
		CHECK(cuMemcpyHtoD_v2(q, zeros, bytes));
		CHECK(cuMemcpyHtoD_v2(r, b, bytes));
		CHECK(cuMemcpyHtoD_v2(p, b, bytes));
		CHECK(cublasDdot_v2(blas, rows, r, 1, r, 1, &rr));
		const double start = idle_at();
		for (int step = 0; step < steps; step++, rr = next) {
			PRODUCT(cusparseSpMV, scratch);
			CHECK(cublasDdot_v2(blas, rows, p, 1, q, 1, &pq));
			const double alpha = rr / pq, minus_alpha = -alpha;
			CHECK(cublasDaxpy_v2(blas, rows, &alpha, p, 1, x, 1));
			CHECK(cublasDaxpy_v2(blas, rows, &minus_alpha, q, 1, r, 1));
			CHECK(cublasDdot_v2(blas, rows, r, 1, r, 1, &next));
			const double beta = next / rr;
			CHECK(cublasDscal_v2(blas, rows, &beta, p, 1));
			CHECK(cublasDaxpy_v2(blas, rows, &one, r, 1, p, 1));
		}
		seconds = idle_at() - start;
	}
	return download(argv, seconds, x, bytes);
}

int main(int argc, char **argv) {
	const int is_cg = argc == INPUTS + 4 && !strcmp(argv[WORK], "cg");
	if (!is_cg && !(argc == INPUTS + 2 && !strcmp(argv[WORK], "matmul-float32"))) {
		fprintf(stderr, "usage: %s cg|matmul-float32 N STEPS RESULT INPUT...\n", argv[0]);
		return 2;
	}
	open_gpu();
	return is_cg ? cg(argv, atoi(argv[STEPS])) : matmul(argv, atoi(argv[N]), atoi(argv[STEPS]));
}
