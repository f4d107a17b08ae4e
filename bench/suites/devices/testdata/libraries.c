/* The driver, cuBLAS and cuSPARSE on the CPU, as far as c/libraries.c uses them. The
 * real headers check each signature, and give the constants that the peer must pass. */
#include <cublas_v2.h>
#include <cuda.h>
#include <cusparse.h>
#include <stdlib.h>
#include <string.h>

CUresult cuInit(unsigned flags) { return 0; }
CUresult cuDriverGetVersion(int *version) { return *version = 13000, 0; }
CUresult cuDeviceGet(CUdevice *gpu, int ordinal) { return *gpu = ordinal, 0; }
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice gpu) { return *context = NULL, 0; }
CUresult cuCtxPushCurrent(CUcontext context) { return 0; }
CUresult cuCtxSynchronize(void) { return 0; }
CUresult cuMemAlloc(CUdeviceptr *p, size_t bytes) { return *p = (CUdeviceptr)memset(malloc(bytes), 0xFF, bytes), !bytes; }
CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) { return memcpy((void *)to, from, bytes), 0; }
CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) { return memcpy(to, (void *)from, bytes), 0; }

cublasStatus_t cublasCreate(cublasHandle_t *h) { return *h = NULL, 0; }

cublasStatus_t cublasSgemm(cublasHandle_t h, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k, const float *alpha,
                           const float *a, int lda, const float *b, int ldb, const float *beta, float *c, int ldc) {
	for (int column = 0; column < n; column++)
		for (int row = 0; row < m; row++) {
			double sum = 0;
			for (int i = 0; i < k; i++) sum += (double)a[i * lda + row] * b[column * ldb + i];
			c[column * ldc + row] = *alpha * sum;
		}
	return op_a != CUBLAS_OP_N || op_b != CUBLAS_OP_N || *beta != 0;
}

cublasStatus_t cublasDdot(cublasHandle_t h, int n, const double *x, int incx, const double *y, int incy, double *sum) {
	for (*sum = 0; n--;) *sum += x[n * incx] * y[n * incy];
	return 0;
}

cublasStatus_t cublasDaxpy(cublasHandle_t h, int n, const double *alpha, const double *x, int incx, double *y, int incy) {
	while (n--) y[n * incy] += *alpha * x[n * incx];
	return 0;
}

cublasStatus_t cublasDscal(cublasHandle_t h, int n, const double *alpha, double *x, int incx) {
	while (n--) x[n * incx] *= *alpha;
	return 0;
}

static struct { int64_t rows; const int *start, *column; const double *value; } matrix;

cusparseStatus_t cusparseCreate(cusparseHandle_t *h) { return *h = NULL, 0; }
cusparseStatus_t cusparseCreateDnVec(cusparseDnVecDescr_t *v, int64_t size, void *values, cudaDataType type) { return *v = values, type != CUDA_R_64F; }

cusparseStatus_t cusparseCreateCsr(cusparseSpMatDescr_t *a, int64_t rows, int64_t columns, int64_t entries, void *start, void *column, void *value,
                                   cusparseIndexType_t start_type, cusparseIndexType_t column_type, cusparseIndexBase_t base, cudaDataType type) {
	*a = NULL, matrix.rows = rows, matrix.start = start, matrix.column = column, matrix.value = value;
	return matrix.start[rows] != entries || start_type != CUSPARSE_INDEX_32I || column_type != CUSPARSE_INDEX_32I ||
	       base != CUSPARSE_INDEX_BASE_ZERO || type != CUDA_R_64F;
}

#define PRODUCT \
	cusparseHandle_t h, cusparseOperation_t op, const void *alpha, cusparseConstSpMatDescr_t a, cusparseConstDnVecDescr_t x, \
	const void *beta, cusparseDnVecDescr_t y, cudaDataType type, cusparseSpMVAlg_t algorithm

cusparseStatus_t cusparseSpMV_bufferSize(PRODUCT, size_t *bytes) { return *bytes = 0, 0; }

cusparseStatus_t cusparseSpMV(PRODUCT, void *scratch) {
	for (int64_t i = 0; i < matrix.rows; i++) {
		double sum = 0, *out = (double *)y + i;
		for (int k = matrix.start[i]; k < matrix.start[i + 1]; k++) sum += matrix.value[k] * ((const double *)x)[matrix.column[k]];
		*out = *(const double *)alpha * sum + *(const double *)beta * *out;
	}
	return op != CUSPARSE_OPERATION_NON_TRANSPOSE || type != CUDA_R_64F || algorithm != CUSPARSE_SPMV_ALG_DEFAULT;
}
