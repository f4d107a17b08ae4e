/* The cost of an OpenMP parallel region, measured as in fork.go.
 * Arguments: forks, length of the delay. */
#include <omp.h>

#include "peer.h"

typedef struct {
	uint64_t word;
	char padding[120];
} slot;

static __attribute__((noinline)) void delay(slot *s, long length) {
	uint64_t word = s->word;
	for (long i = 0; i < length; i++)
		word = word * UINT64_C(0x5851f42d4c957f2d) + 1;
	s->word = word;
}

int main(int argc, char **argv) {
	if (argc != 3)
		return 2;
	const long forks = atol(argv[1]), length = atol(argv[2]), threads = omp_get_max_threads();
	slot *slots = peer_alloc((threads + 1) * sizeof(slot));
	memset(slots, 0, (threads + 1) * sizeof(slot));

	double start = peer_now();
	for (long i = 0; i < forks; i++)
		delay(&slots[threads], length);
	const double alone = peer_now() - start;

#pragma omp parallel
	delay(&slots[omp_get_thread_num()], 0); /* starts the threads */
	start = peer_now();
	for (long i = 0; i < forks; i++) {
#pragma omp parallel
		delay(&slots[omp_get_thread_num()], length);
	}
	const double together = peer_now() - start;

	uint64_t check = 0;
	for (long i = 0; i <= threads; i++)
		check += slots[i].word;
	return peer_report(together - alone, check);
}
