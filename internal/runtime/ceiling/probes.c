//go:build cgo && (amd64 || (arm64 && unix))

#include "probes.h"

#define NAME(x) x##16
#define TARGET
#define WIDTH 16
#ifdef __x86_64__
#define REGISTERS 16
#else
#define REGISTERS 32
#endif
#include "width.h"

#ifdef __x86_64__
#include <cpuid.h>

#define NAME(x) x##32
#define TARGET __attribute__((target("avx2")))
#define WIDTH 32
#define REGISTERS 16
#include "width.h"

#define NAME(x) x##64
#define TARGET __attribute__((target("avx512f")))
#define WIDTH 64
#define REGISTERS 32
#include "width.h"

#define WIDEST(f) (width == 64 ? f##64 : width == 32 ? f##32 : f##16)
#define EVICT(line) __asm__ volatile("clflushopt (%0)" : : "r"(line) : "memory")
#define AWAIT_EVICTIONS() __asm__ volatile("mfence" : : : "memory")

int tk_ceiling_can_evict(void) {
	unsigned a, b, c, d;
	return __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_CLFLUSHOPT;
}
#else
#define WIDEST(f) ((void)width, f##16)
#define EVICT(line) __asm__ volatile("dc civac, %0" : : "r"(line) : "memory")
#define AWAIT_EVICTIONS() __asm__ volatile("dsb sy" : : : "memory")

int tk_ceiling_can_evict(void) { return 1; }
#endif

/* Reads or changes each line, and evicts it a little later. On data that is not in the cache, that
 * moves every byte from memory, and back if it has changed, as an array far larger than the cache would. */
void tk_ceiling_memory(char *data, size_t bytes, int change) {
	enum { LINE = 64, LAG = 16 << 10 };
	for (size_t at = 0; at < bytes + LAG; at += LINE) {
		if (at < bytes && change)
			*(double *)(data + at) += 1;
		else if (at < bytes)
			(void)*(volatile char *)(data + at);
		if (at >= LAG)
			EVICT(data + at - LAG);
	}
	AWAIT_EVICTIONS();
}

void tk_ceiling_cache(int width, void *data, size_t bytes, int passes) {
	for (int pass = 0; pass < passes; pass++)
		WIDEST(update)(data, bytes);
}

double tk_ceiling_arithmetic(int width, int steps, double one) { return WIDEST(arithmetic)(steps, one); }
