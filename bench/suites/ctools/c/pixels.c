#include <stdint.h>

void blur(uint8_t *to, const uint8_t *from, int width, int height)
{
	static const int weight[3] = {1, 2, 1};
	for (int y = 1; y < height - 1; y++)
		for (int x = 1; x < width - 1; x++) {
			int sum = 0;
			for (int dy = -1; dy <= 1; dy++)
				for (int dx = -1; dx <= 1; dx++)
					sum += weight[dy + 1] * weight[dx + 1] * from[(y + dy) * width + x + dx];
			to[y * width + x] = sum / 16;
		}
}

int code_runs(uint8_t *to, const uint8_t *from, int n)
{
	int length = 0;
	for (int i = 0; i < n;) {
		int run = 1;
		while (i + run < n && run < 255 && from[i + run] / 8 == from[i] / 8)
			run++;
		to[length++] = run;
		to[length++] = from[i] / 8;
		i += run;
	}
	return length;
}

uint32_t digest(uint32_t sum, const uint8_t *bytes, int n)
{
	static uint32_t table[256];
	if (!table[1])
		for (uint32_t i = 0; i < 256; i++) {
			table[i] = i;
			for (int bit = 0; bit < 8; bit++)
				table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
		}
	for (int i = 0; i < n; i++)
		sum = table[(sum ^ bytes[i]) & 255] ^ sum >> 8;
	return sum;
}
