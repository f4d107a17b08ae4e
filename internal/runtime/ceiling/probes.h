#include <stddef.h>

/* A width is that of the vectors to use, in bytes. */
int tk_ceiling_can_evict(void);
void tk_ceiling_memory(char *data, size_t bytes, int change);
void tk_ceiling_cache(int width, void *data, size_t bytes, int passes);
double tk_ceiling_arithmetic(int width, int steps, double one);
