/* The task benchmarks on StarPU. Arguments: cores, a folder for StarPU's
 * calibration, and then one of
 *     independent TASKS
 *     chain TASKS
 *     cholesky LIBRARY TILES WIDTH
 * Each runs several times, so that the last has warm queues and models. */
#include <dlfcn.h>
#include <starpu.h>

#include "peer.h"

static void must(int status) {
	if (status != 0) {
		fprintf(stderr, "StarPU failed with status %d\n", status);
		exit(1);
	}
}

static void start(const char *policy, int cores) {
	struct starpu_conf conf;
	starpu_conf_init(&conf);
	conf.sched_policy_name = policy;
	conf.ncpus = cores;
	conf.ncuda = conf.nopencl = 0;
	must(starpu_init(&conf));
}

static void bump_argument(void *buffers[], void *counter) { ++*(uint64_t *)counter; }
static void bump_buffer(void *buffers[], void *unused) { ++*(uint64_t *)STARPU_VARIABLE_GET_PTR(buffers[0]); }

/* Independent tasks declare no data at all, which is the cheapest kind. */
static int overhead(int cores, int chain, long tasks) {
	static struct starpu_codelet loose = {.cpu_funcs = {bump_argument}};
	static struct starpu_codelet linked = {.cpu_funcs = {bump_buffer}, .nbuffers = 1, .modes = {STARPU_RW}};
	uint64_t *counters = peer_alloc(tasks * sizeof *counters), total = 0;
	double seconds = 0;
	start(NULL, cores);
	for (int run = 0; run < 2; run++) {
		starpu_data_handle_t handle;
		memset(counters, 0, tasks * sizeof *counters);
		starpu_variable_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)counters, sizeof *counters);
		const double began = peer_now();
		for (long i = 0; i < tasks; i++) {
			struct starpu_task *task = starpu_task_create();
			if (chain)
				task->cl = &linked, task->handles[0] = handle;
			else
				task->cl = &loose, task->cl_arg = &counters[i];
			must(starpu_task_submit(task));
		}
		must(starpu_task_wait_for_all());
		seconds = peer_now() - began;
		starpu_data_unregister(handle);
	}
	starpu_shutdown();
	for (long i = 0; i < tasks; i++)
		total += counters[i];
	return peer_report(seconds, total);
}

static long width;
static void (*factor)(long, double *), (*solve)(long, double *, double *), (*update)(long, double *, double *, double *);

#define TILE(i) ((double *)STARPU_VECTOR_GET_PTR(buffers[i]))
static void run_factor(void *buffers[], void *unused) { factor(width, TILE(0)); }
static void run_solve(void *buffers[], void *unused) { solve(width, TILE(0), TILE(1)); }
static void run_update(void *buffers[], void *unused) { update(width, TILE(0), TILE(1), TILE(2)); }

#define CODELET(name, buffers) \
	static struct starpu_perfmodel name##_model = {.type = STARPU_HISTORY_BASED, .symbol = #name}; \
	static struct starpu_codelet name##_codelet = { \
		.cpu_funcs = {run_##name}, .nbuffers = buffers, .modes = {STARPU_RW, STARPU_R, STARPU_R}, .model = &name##_model}
CODELET(factor, 1);
CODELET(solve, 2);
CODELET(update, 3);

static void submit(struct starpu_codelet *codelet, starpu_data_handle_t a, starpu_data_handle_t b, starpu_data_handle_t c) {
	struct starpu_task *task = starpu_task_create();
	task->cl = codelet;
	task->handles[0] = a, task->handles[1] = b, task->handles[2] = c;
	must(starpu_task_submit(task));
}

static int cholesky(int cores, const char *path, long tiles) {
	void *library = dlopen(path, RTLD_NOW);
	if (!library)
		return fprintf(stderr, "%s\n", dlerror()), 1;
	factor = dlsym(library, "tile_factor"), solve = dlsym(library, "tile_solve"), update = dlsym(library, "tile_update");

	const long size = width * width, stored = tiles * (tiles + 1) / 2 * size;
	double *matrix = peer_alloc(stored * sizeof *matrix), seconds = 0;
	starpu_data_handle_t a[tiles][tiles];
	setenv("STARPU_CALIBRATE", "1", 1);
	start("dmda", cores);
	for (int run = 0; run < 3; run++) {
		double *tile = matrix;
		for (long i = 0; i < tiles; i++)
			for (long j = i; j < tiles; j++, tile += size) {
				for (long e = 0; e < size; e++)
					tile[e] = peer_noise(i * tiles + j, e) + (i == j && e % (width + 1) == 0 ? 2 * tiles * width : 0);
				starpu_vector_data_register(&a[i][j], STARPU_MAIN_RAM, (uintptr_t)tile, size, sizeof *tile);
			}
		const double began = peer_now();
		for (long k = 0; k < tiles; k++) {
			submit(&factor_codelet, a[k][k], NULL, NULL);
			for (long j = k + 1; j < tiles; j++)
				submit(&solve_codelet, a[k][j], a[k][k], NULL);
			for (long i = k + 1; i < tiles; i++)
				for (long j = i; j < tiles; j++)
					submit(&update_codelet, a[i][j], a[k][i], a[k][j]);
		}
		must(starpu_task_wait_for_all());
		seconds = peer_now() - began;
		for (long i = 0; i < tiles; i++)
			for (long j = i; j < tiles; j++)
				starpu_data_unregister(a[i][j]);
	}
	starpu_shutdown();
	return peer_report(seconds, peer_checksum(0, matrix, stored * sizeof *matrix));
}

int main(int argc, char **argv) {
	if (argc != 5 && argc != 7)
		return 2;
	setenv("STARPU_HOME", argv[2], 1);
	setenv("STARPU_SILENT", "1", 1);
	if (argc == 5)
		return overhead(atoi(argv[1]), strcmp(argv[3], "chain") == 0, atol(argv[4]));
	width = atol(argv[6]);
	return cholesky(atoi(argv[1]), argv[4], atol(argv[5]));
}
