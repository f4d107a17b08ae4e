/* A step of examples/lbm. */
KERNEL void collide(OUT(next), IN(from), int n) {
	const int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
	const double weight[9] = {4. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 36, 1. / 36, 1. / 36, 1. / 36};
	const int x = X, y = Y;
	if (x >= n || y >= n)
		return;
	const int column[3] = {x + 1 < n ? x + 1 : 0, x, x ? x - 1 : n - 1}, row[3] = {y + 1 < n ? y + 1 : 0, y, y ? y - 1 : n - 1};
	double f[9];
#pragma unroll
	for (int q = 0; q < 9; q++)
		f[q] = from[(q * n + row[cy[q] + 1]) * n + column[cx[q] + 1]];
	const double rho = f[0] + f[1] + f[2] + f[3] + f[4] + f[5] + f[6] + f[7] + f[8];
	const double ux = (f[1] + f[5] + f[8] - f[3] - f[6] - f[7]) / rho, uy = (f[2] + f[5] + f[6] - f[4] - f[7] - f[8]) / rho;
#pragma unroll
	for (int q = 0; q < 9; q++) {
		const double cu = 3 * (cx[q] * ux + cy[q] * uy);
		next[(q * n + y) * n + x] = f[q] + 1.9 * (weight[q] * rho * (1 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy)) - f[q]);
	}
}
