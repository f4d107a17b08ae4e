/* The atoms example in OpenMP C, with the same cells and a counting sort at every step. The sorted
 * atoms have an array for each coordinate. The loop over an atom's neighbours is vectorised or, if
 * TEAM is defined, that over a team of so many atoms, as in the example. */
#define LAYERS_IN_WIDTH 8
#define CUTOFF 2.5
#define STEP 0.005
#ifndef TEAM
#define TEAM 1
#endif

static double side;

static inline long image(long cell, long count, double *shift) {
	*shift = cell < 0 ? -side : cell >= count ? side : 0;
	return cell < 0 ? cell + count : cell >= count ? cell - count : cell;
}

static inline long lesser(long a, long b) { return a < b ? a : b; }

static inline double push(double dx, double dy, double dz) {
	const double r2 = dx * dx + dy * dy + dz * dz, over2 = 1 / r2, over6 = over2 * over2 * over2;
	const double f = over6 * (over6 - 0.5) * over2;
	return (r2 < CUTOFF * CUTOFF) & (r2 > 0) ? f : 0;
}

/* add_run adds the forces of the atoms from j up to end to those on a team. */
static inline void add_run(double force[restrict 3][TEAM], const double seen[restrict 3][TEAM], const double *restrict x,
			   const double *restrict y, const double *restrict z, long j, long end) {
#if TEAM == 1
	double fx = 0, fy = 0, fz = 0;
#pragma omp simd reduction(+ : fx, fy, fz)
	for (long k = j; k < end; k++) {
		const double dx = seen[0][0] - x[k], dy = seen[1][0] - y[k], dz = seen[2][0] - z[k], f = push(dx, dy, dz);
		fx += f * dx, fy += f * dy, fz += f * dz;
	}
	force[0][0] += fx, force[1][0] += fy, force[2][0] += fz;
#else
	for (; j < end; j++) {
		const double xj = x[j], yj = y[j], zj = z[j];
#pragma omp simd
		for (int m = 0; m < TEAM; m++) {
			const double dx = seen[0][m] - xj, dy = seen[1][m] - yj, dz = seen[2][m] - zj, f = push(dx, dy, dz);
			force[0][m] += f * dx, force[1][m] += f * dy, force[2][m] += f * dz;
		}
	}
#endif
}

int main(int argc, char **argv) {
	begin(argc, argv);
	double (*atoms)[6] = input();
	side = *(double *)input();
	const long count = 4 * n * n * n, columns = side / CUTOFF, layers = columns * LAYERS_IN_WIDTH, groups = columns * columns * layers;
	const double across = columns / side, along = layers / side;
	double *restrict x = zeros((count + TEAM) * 8), *restrict y = zeros((count + TEAM) * 8), *restrict z = zeros((count + TEAM) * 8);
	double (*v)[3] = zeros(count * 24), (*xyz)[3] = zeros(count * 24);
	int *cells = zeros(count * 4), *order = zeros(count * 4), *starts = zeros(groups * 4 + 8);

	double began = peer_now();
#pragma omp parallel
	for (long step = 0; step < steps; step++) {
#pragma omp for schedule(static)
		for (long i = 0; i < count; i++)
			cells[i] = (lesser(atoms[i][1] * across, columns - 1) * columns + lesser(atoms[i][0] * across, columns - 1)) * layers +
				   lesser(atoms[i][2] * along, layers - 1);
#pragma omp single
		{
			memset(starts, 0, groups * 4 + 8);
			for (long i = 0; i < count; i++)
				starts[cells[i] + 2]++;
			for (long g = 2; g < groups + 2; g++)
				starts[g] += starts[g - 1];
			for (long i = 0; i < count; i++)
				order[starts[cells[i] + 1]++] = i;
		}
#pragma omp for schedule(static)
		for (long i = 0; i < count; i++) {
			const double *a = atoms[order[i]];
			x[i] = a[0], y[i] = a[1], z[i] = a[2], v[i][0] = a[3], v[i][1] = a[4], v[i][2] = a[5];
		}
#pragma omp for schedule(dynamic, 256 / TEAM)
		for (long team = 0; team < count; team += TEAM)
			for (long first = team, next; first < lesser(team + TEAM, count); first = next) {
				const long column = lesser(x[first] * across, columns - 1), row = lesser(y[first] * across, columns - 1);
				next = lesser(team + TEAM, starts[(row * columns + column + 1) * layers]);
				const long bottom = lesser(z[first] * along, layers - 1) - LAYERS_IN_WIDTH;
				const long top = lesser(z[next - 1] * along, layers - 1) + 1 + LAYERS_IN_WIDTH;
				double force[3][TEAM] = {0}, seen[3][TEAM], shift_x, shift_y, shift_z;
				for (long near_y = row - 1; near_y <= row + 1; near_y++)
					for (long near_x = column - 1; near_x <= column + 1; near_x++)
						for (long layer = bottom, run; layer < top; layer += run) {
							const long inside = image(layer, layers, &shift_z);
							const long cell = (image(near_y, columns, &shift_y) * columns + image(near_x, columns, &shift_x)) * layers + inside;
							run = lesser(top - layer, layers - inside);
							for (int m = 0; m < TEAM; m++)
								seen[0][m] = x[team + m] - shift_x, seen[1][m] = y[team + m] - shift_y, seen[2][m] = z[team + m] - shift_z;
							add_run(force, seen, x, y, z, starts[cell], starts[cell + run]);
						}
				for (long i = first; i < next; i++)
					for (int axis = 0; axis < 3; axis++) {
						const double speed = v[i][axis] + STEP * (48 * force[axis][i - team]);
						const double moved = (axis == 0 ? x : axis == 1 ? y : z)[i] + STEP * speed;
						atoms[i][axis] = moved - side * floor(moved / side), atoms[i][3 + axis] = speed;
					}
			}
	}
	double seconds = peer_now() - began;
	for (long i = 0; i < count; i++)
		memcpy(xyz[i], atoms[i], 24);
	return peer_report(seconds, fingerprint(xyz[0], 3 * count));
}
