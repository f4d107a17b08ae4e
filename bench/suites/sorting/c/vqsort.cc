#include <hwy/contrib/sort/vqsort.h>

template <class K> static int run(char **args) {
	hwy::Sorter sorter;
	return time_sort<K>(args[0], [&](K *keys, size_t n) { sorter(keys, n, hwy::SortAscending()); });
}
