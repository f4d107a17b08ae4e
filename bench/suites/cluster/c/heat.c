/* The heat example in MPI C: equal slabs, and a halo exchange at every step that
 * overlaps the interior. Arguments: n, steps. Rank 0 prints seconds and a checksum. */
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Huge pages, at an offset of its own, with each row's first inner point on a cache line. */
static double *slab(long elements, int nth) {
	const size_t huge = (size_t)2 << 20, size = (elements * 8 / huge + 2) * huge;
	char *p = aligned_alloc(huge, size);
	if (!p)
		MPI_Abort(MPI_COMM_WORLD, 1);
	madvise(p, size, MADV_HUGEPAGE);
	return (double *)(p + nth * 17 * 1088) + 7;
}

static inline void row(long n, double *restrict next, const double *restrict u) {
	for (long x = 1; x < n - 1; x++)
		next[x] = u[x] + 0.2 * (u[x - 1] + u[x + 1] + u[x - n] + u[x + n] - 4 * u[x]);
}

int main(int argc, char **argv) {
	int rank, ranks;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	const long n = atol(argv[1]), steps = atol(argv[2]);
	/* Local row i is row first + i. Rows 1 to rows are this rank's to update. */
	const long first = (n - 2) * rank / ranks, rows = (n - 2) * (rank + 1) / ranks - first;
	const int up = rank > 0 ? rank - 1 : MPI_PROC_NULL, down = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
	double *u = slab((rows + 2) * n, 0), *next = slab((rows + 2) * n, 1);

	for (long i = 0; i < rows + 2; i++)
		for (long x = 0; x < n; x++) {
			double fy = (double)(first + i) / (n - 1), fx = (double)x / (n - 1);
			double rise = 1280 * fy * (1 - fy) * fx * (1 - fx);
			u[i * n + x] = next[i * n + x] = 20 + (((int)(8 * fy) + (int)(8 * fx)) % 2 ? rise / 4 : rise);
		}

	MPI_Barrier(MPI_COMM_WORLD);
	const double start = MPI_Wtime();
	for (long step = 0; step < steps; step++) {
		MPI_Request requests[4];
		MPI_Irecv(u, n, MPI_DOUBLE, up, 0, MPI_COMM_WORLD, &requests[0]);
		MPI_Irecv(u + (rows + 1) * n, n, MPI_DOUBLE, down, 0, MPI_COMM_WORLD, &requests[1]);
		MPI_Isend(u + n, n, MPI_DOUBLE, up, 0, MPI_COMM_WORLD, &requests[2]);
		MPI_Isend(u + rows * n, n, MPI_DOUBLE, down, 0, MPI_COMM_WORLD, &requests[3]);
		for (long i = 2; i < rows; i++)
			row(n, next + i * n, u + i * n);
		MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
		row(n, next + n, u + n);
		row(n, next + rows * n, u + rows * n);
		double *swap = u;
		u = next, next = swap;
	}
	MPI_Barrier(MPI_COMM_WORLD);
	const double seconds = MPI_Wtime() - start;

	/* The twin of the checksum in rank/main.go. */
	uint64_t mine = 0, sum = 0;
	for (long at = rank > 0 ? n : 0; at < (rank < ranks - 1 ? rows + 1 : rows + 2) * n; at++) {
		uint64_t bits;
		memcpy(&bits, &u[at], 8);
		mine += (bits ^ bits >> 32) * (2 * (uint64_t)(first * n + at) + 1);
	}
	MPI_Reduce(&mine, &sum, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
	if (rank == 0)
		printf("result %.9e %016" PRIx64 "\n", seconds, sum);
	return MPI_Finalize();
}
