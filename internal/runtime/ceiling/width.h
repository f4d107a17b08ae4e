/* The loops for vectors of WIDTH bytes, compiled for TARGET and named by NAME. */

typedef double NAME(vector) __attribute__((vector_size(WIDTH)));

TARGET static void NAME(update)(void *data, size_t bytes) {
	NAME(vector) *v = data;
#pragma GCC unroll 8
	for (size_t i = 0; i < bytes / WIDTH; i++)
		v[i] += 1;
}

/* Enough independent chains to fill the units. The compiler cannot know that they stand still. */
TARGET static double NAME(arithmetic)(int steps, double one) {
	enum { CHAINS = REGISTERS / 2 - 1 };
	NAME(vector) k = one + (NAME(vector)){0}, sum[CHAINS], product[CHAINS];
#pragma GCC unroll 16
	for (int c = 0; c < CHAINS; c++)
		sum[c] = product[c] = k * (double)(c + 1);
	for (int i = 0; i < steps; i++)
#pragma GCC unroll 16
		for (int c = 0; c < CHAINS; c++)
			sum[c] += k, product[c] *= k;
#pragma GCC unroll 16
	for (int c = 0; c < CHAINS; c++)
		k += sum[c] + product[c];
	volatile NAME(vector) kept = k;
	(void)kept;
	return 2.0 * CHAINS * (WIDTH / 8) * steps;
}

#undef NAME
#undef TARGET
#undef WIDTH
#undef REGISTERS
