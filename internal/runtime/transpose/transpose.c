//go:build cgo

#include <stdint.h>
#include <string.h>

typedef uint32_t four __attribute__((vector_size(16), aligned(4), may_alias));
typedef uint64_t two __attribute__((vector_size(16), aligned(4), may_alias));

#ifdef __clang__
#define PICK(type, a, b, ...) __builtin_shufflevector((type)(a), (type)(b), __VA_ARGS__)
#else
#define PICK(type, a, b, ...) __builtin_shuffle((type)(a), (type)(b), (type){__VA_ARGS__})
#endif
#define AT(type, base, pitch, row) (*(type *)((base) + (row) * (pitch)))

/* Each moves a square of 16 bytes a side. */
static inline void square4(char *to, int64_t to_pitch, char *from, int64_t from_pitch) {
	four a = AT(four, from, from_pitch, 0), b = AT(four, from, from_pitch, 1), c = AT(four, from, from_pitch, 2), d = AT(four, from, from_pitch, 3);
	four ab_low = PICK(four, a, b, 0, 4, 1, 5), ab_high = PICK(four, a, b, 2, 6, 3, 7);
	four cd_low = PICK(four, c, d, 0, 4, 1, 5), cd_high = PICK(four, c, d, 2, 6, 3, 7);
	AT(two, to, to_pitch, 0) = PICK(two, ab_low, cd_low, 0, 2), AT(two, to, to_pitch, 1) = PICK(two, ab_low, cd_low, 1, 3);
	AT(two, to, to_pitch, 2) = PICK(two, ab_high, cd_high, 0, 2), AT(two, to, to_pitch, 3) = PICK(two, ab_high, cd_high, 1, 3);
}

static inline void square8(char *to, int64_t to_pitch, char *from, int64_t from_pitch) {
	two a = AT(two, from, from_pitch, 0), b = AT(two, from, from_pitch, 1);
	AT(two, to, to_pitch, 0) = PICK(two, a, b, 0, 2), AT(two, to, to_pitch, 1) = PICK(two, a, b, 1, 3);
}

/* It goes along rows of a, which is the array in memory, and fetches ahead in them. */
static inline __attribute__((always_inline)) void transpose(
	char *a, int64_t a_pitch, char *b, int64_t b_pitch, int64_t rows, int64_t columns, const int size, const int back) {
	const int side = 16 / size, line = 64 / size;
	int64_t y = 0;
	for (; y + side <= rows; y += side)
		for (int64_t x = 0; x + side <= columns; x += side) {
			char *in_a = a + y * a_pitch + x * size, *in_b = b + x * b_pitch + y * size;
			if (!back) __builtin_prefetch(in_a + x / side % (line / side) % side * a_pitch + columns * size, 1, 2);
			if (back) (size == 4 ? square4 : square8)(in_a, a_pitch, in_b, b_pitch);
			else (size == 4 ? square4 : square8)(in_b, b_pitch, in_a, a_pitch);
		}
	for (int64_t row = 0; row < rows; row++)
		for (int64_t x = row < y ? columns / side * side : 0; x < columns; x++) {
			char *in_a = a + row * a_pitch + x * size, *in_b = b + x * b_pitch + row * size;
			memcpy(back ? in_a : in_b, back ? in_b : in_a, size);
		}
}

void troika_transpose(uintptr_t a, int64_t a_pitch, uintptr_t b, int64_t b_pitch, int64_t rows, int64_t columns, int size, int back) {
	if (size == 4 && back) transpose((char *)a, a_pitch, (char *)b, b_pitch, rows, columns, 4, 1);
	else if (size == 4) transpose((char *)a, a_pitch, (char *)b, b_pitch, rows, columns, 4, 0);
	else if (back) transpose((char *)a, a_pitch, (char *)b, b_pitch, rows, columns, 8, 1);
	else transpose((char *)a, a_pitch, (char *)b, b_pitch, rows, columns, 8, 0);
}
