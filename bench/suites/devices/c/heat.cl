/* A step of examples/heat. */
KERNEL void heat(OUT(next), IN(u), int n) {
	const int x = X, y = Y, i = y * n + x;
	if (x >= 1 && x < n - 1 && y >= 1 && y < n - 1)
		next[i] = u[i] + 0.2 * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4 * u[i]);
}
