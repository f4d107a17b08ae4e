#include <tbb/global_control.h>
#include <tbb/parallel_sort.h>

template <class K> static int run(char **args) {
	tbb::global_control threads(tbb::global_control::max_allowed_parallelism, atoi(args[1]));
	return time_sort<K>(args[0], [](K *keys, size_t n) { tbb::parallel_sort(keys, keys + n); });
}
