/* Blurs a picture, codes it in runs and digests the result: a loop that
 * vectorises, one that branches and one that looks up a table. */
#include <stdint.h>
#include <stdio.h>

enum { WIDTH = 640, HEIGHT = 480, FRAMES = 12 };

void blur(uint8_t *to, const uint8_t *from, int width, int height);
int code_runs(uint8_t *to, const uint8_t *from, int n);
uint32_t digest(uint32_t sum, const uint8_t *bytes, int n);

static uint8_t picture[WIDTH * HEIGHT], smooth[WIDTH * HEIGHT], coded[2 * WIDTH * HEIGHT];

int main(void)
{
	uint32_t noise = 1, sum = 0;
	for (int frame = 0; frame < FRAMES; frame++) {
		for (int i = 0; i < WIDTH * HEIGHT; i++) {
			noise = noise * 1664525 + 1013904223;
			picture[i] = i % WIDTH / 4 + i / WIDTH / 8 + frame + (noise >> 28);
		}
		blur(smooth, picture, WIDTH, HEIGHT);
		sum = digest(sum, coded, code_runs(coded, smooth, WIDTH * HEIGHT));
	}
	printf("%08x\n", sum);
	return 0;
}
