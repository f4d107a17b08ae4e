/* The calls that Go makes. MPI's handles and constants are macros whose types
 * differ between libraries, so they stay on this side. */
#include <mpi.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

typedef struct {
	MPI_Comm comm;
	int rank, size;
} tk_world;

typedef struct {
	MPI_Request handle;
} tk_request;

/* Whether the library that was loaded is of the family that mpi.h came from. */
static int tk_library_fits(void) {
	static char version[1 << 16]; /* the other family's limit may be larger */
	int length;
	MPI_Get_library_version(version, &length);
	const int open_mpi = strstr(version, "Open MPI") != NULL, mpich = strstr(version, "MPICH") != NULL;
#ifdef OPEN_MPI
	return open_mpi || !mpich;
#else
	return mpich || !open_mpi;
#endif
}

/* A second MPI_Init would abort the job. */
static int tk_started(void) {
	int started = 0;
	MPI_Initialized(&started);
	return started;
}

/* Starts MPI. It replaces handlers of signals that Go needs, to recover from a
 * nil dereference for one, so they are put back. */
static int tk_start(void) {
	struct sigaction saved[32];
	for (int s = 1; s < 32; s++)
		sigaction(s, NULL, &saved[s]);
	int granted, code = MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &granted);
	for (int s = 1; s < 32; s++)
		if (saved[s].sa_flags & SA_ONSTACK)
			sigaction(s, &saved[s], NULL);
	if (code != MPI_SUCCESS)
		return code;
	MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN); /* since MPI 4, for errors of no communicator */
	return MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
}

/* A communicator of its own keeps each runtime's messages apart. It is made without
 * blocking, since a peer may first need this rank's part in another runtime's exchange. */
static int tk_join(tk_world *w, tk_request *r) {
	MPI_Comm_rank(MPI_COMM_WORLD, &w->rank);
	MPI_Comm_size(MPI_COMM_WORLD, &w->size);
	return MPI_Comm_idup(MPI_COMM_WORLD, &w->comm, &r->handle);
}

static int tk_leave(tk_world *w) { return MPI_Comm_free(&w->comm); }

/* Drops the pages of a range through the C library. MPI watches that to forget what
 * it has registered with the network card, and does not see Go unmap memory. */
static void tk_forget(uintptr_t from, uintptr_t to) {
	const uintptr_t page = sysconf(_SC_PAGESIZE);
	from = (from + page - 1) & -page, to &= -page;
	if (from < to)
		madvise((void *)from, to - from, MADV_DONTNEED);
}

static int tk_post(tk_world *w, int send, void *data, int bytes, int peer, tk_request *r) {
	if (send)
		return MPI_Isend(data, bytes, MPI_BYTE, peer, 0, w->comm, &r->handle);
	return MPI_Irecv(data, bytes, MPI_BYTE, peer, 0, w->comm, &r->handle);
}

/* Returns an error's code, or sets *done if all n requests have finished. */
static int tk_test(tk_request *r, int n, int *done) {
	*done = 1;
	for (int i = 0; i < n; i++) {
		int finished, code = MPI_Test(&r[i].handle, &finished, MPI_STATUS_IGNORE);
		if (code != MPI_SUCCESS)
			return code;
		*done &= finished != 0;
	}
	return MPI_SUCCESS;
}

/* A ping is an empty message, outside every runtime's communicator. Its send is
 * synchronous, so it finishes only once the peer has called tk_answer. */
static int tk_ping(int peer, tk_request *r) { return MPI_Issend(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &r->handle); }

/* Receives the pings that have come. A probe may miss one that it has just read from the network. */
static int tk_answer(void) {
	for (int misses = 0; misses < 8;) {
		MPI_Status status;
		int found, code = MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, &status);
		if (code == MPI_SUCCESS && found)
			code = MPI_Recv(NULL, 0, MPI_BYTE, status.MPI_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		if (code != MPI_SUCCESS)
			return code;
		misses = found ? 0 : misses + 1;
	}
	return MPI_SUCCESS;
}

static int tk_barrier(tk_request *r) { return MPI_Ibarrier(MPI_COMM_WORLD, &r->handle); }

/* Lets others have the core, for at least some nanoseconds below a second. */
static void tk_rest(long nanoseconds) {
	if (nanoseconds == 0)
		sched_yield();
	else
		nanosleep(&(struct timespec){0, nanoseconds}, NULL);
}
