/* A product of two n by n matrices in OpenBLAS. */
#include <cblas.h>

int main(int argc, char **argv) {
	begin(argc, argv);
	const double *a = input(), *b = input();
	double *c = zeros(n * n * 8), began = 0;
	for (long step = -1; step < steps; step++) {
		if (step == 0)
			began = peer_now();
		cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, c, n);
	}
	double seconds = peer_now() - began;
	return peer_report(seconds, peer_checksum(0, c, n * n * 8));
}
