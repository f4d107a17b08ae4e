/* Stencils that step in time. A pipeline does `fuse` steps in tiles that overlap. Each tile slides
 * along the slowest axis, and keeps a few rows or planes of every step in a circular buffer.
 *
 * Settings: fuse; width, of a tile on the second slowest axis; length, on the slowest; lanes; and
 * rows, that a loop does at once. */

/* The values of the time level before, and for a wave the one before that and the speeds. */
struct Levels { Func u, older, speed; };

struct Stencil {
	int rank, halo;
	bool wave;
	double scale; /* of the input */
	std::function<Expr(Levels)> rule;
};

/* One step. Points within the halo of an edge keep their values. The test of a row reads a table, and
 * is kept apart from that of x, so that Halide splits the loops along x and no others. */
static Func advance(const Stencil &s, const Levels &from) {
	const auto inside = [&](auto i) { return i >= s.halo && i < side - s.halo; };
	Buffer<int> updated(3 * side + 2048);
	updated.set_min(-side - 1024);
	updated.for_each_element([&](int i) { updated(i) = inside(i); });
	const std::vector<Var> at = s.rank == 3 ? std::vector<Var>{x, y, z} : std::vector<Var>{x, y};
	const Expr old = from.u(at), in_row = select(inside(Expr(x)), likely(s.rule(from)), old);
	const Expr row_updated = s.rank == 3 ? updated(y) != 0 && updated(z) != 0 : updated(y) != 0;
	const Expr same = old.type().is_float() ? strict_float(old) : old + cast(old.type(), updated(y)); /* old, in other words */
	Func next;
	next(at) = select(row_updated, in_row, same);
	return next;
}

static void schedule_steps(const Stencil &s, Func out, const std::vector<Func> &between, int lanes, int rows) {
	const int width = std::min(setting("width", side), side), length = std::min(setting("length", side), side);
	const Var across = s.rank == 3 ? y : x, along = s.rank == 3 ? z : y;
	out.tile(across, along, strip, band, across, along, width, length).fuse(strip, band, tile).parallel(tile);
	out.split(y, y, row, rows).reorder(row, x).unroll(row).vectorize(x, lanes);
	for (Func f : between) {
		f.store_at(out, tile).compute_at(out, along).align_storage(x, lanes).align_bounds(x, std::min(lanes, 32 / f.value().type().bytes()));
		f.fold_storage(along, s.rank == 3 ? 2 * s.halo + 1 : round_up(2 * s.halo + rows, rows));
		f.split(y, y, row, rows, TailStrategy::RoundUp).reorder(row, x).unroll(row).vectorize(x, lanes, TailStrategy::RoundUp);
	}
}

template <class T> static int run_stencil(const Stencil &s) {
	const int fuse = setting("fuse", 2), lanes = setting("lanes", 64 / sizeof(T)), rows = setting("rows", 1);
	if (steps % fuse != 0)
		return fputs("the steps are no multiple of those fused", stderr), 1;
	/* Only x needs the wide margin that aligned bounds take, and the rows before and after are there to be read. */
	const int margin = fuse * (s.halo + rows - 1) + (s.rank == 2 ? fuse * 32 / sizeof(T) + lanes : 1);
	const auto level = [&] { return Grid<T>(s.rank, margin); };
	std::vector<Grid<T>> now = {level().fill(0, s.scale)}, then = {level()};
	if (s.wave)
		now.push_back(level().fill(0, s.scale)), then.push_back(level());

	std::vector<ImageParam> in;
	std::vector<Func> levels; /* oldest first */
	for (const Grid<T> &g : now)
		in.push_back(input(g)), levels.push_back(in.back());
	const Func speed = s.wave ? input(level().fill(1, 0.1)) : Func();
	for (int i = 0; i < fuse; i++)
		levels.push_back(advance(s, {levels.back(), levels[levels.size() - now.size()], speed}));
	Func out = levels.back();
	if (s.wave) {
		out = Func();
		out(x, y, z) = {levels[levels.size() - 2](x, y, z), levels.back()(x, y, z)};
	}
	if (!settings.count("auto"))
		schedule_steps(s, out, {levels.begin() + now.size(), levels.end() - 1}, lanes, rows);
	describe(out.output_buffers()[0], then[0].within(0));
	if (s.wave)
		out.output_buffers()[1].set_host_alignment(64).dim(1).set_stride(then[1].all.stride(1)).dim(2).set_stride(then[1].all.stride(2));
	Pipeline p = compiled(out, Region(s.rank, {0, side}));

	const double seconds = timed(steps / fuse, [&] {
		std::vector<Buffer<>> results;
		for (size_t i = 0; i < now.size(); i++)
			in[i].set(now[i].all), results.push_back(then[i].within(0));
		p.realize(Realization(results), machine());
		std::swap(now, then);
	});
	return now.back().report(seconds);
}

static int heat() {
	return run_stencil<double>({2, 1, false, 1, [](Levels l) {
		const Func u = l.u;
		return u(x, y) + Expr(0.2) * (u(x - 1, y) + u(x + 1, y) + u(x, y - 1) + u(x, y + 1) - 4 * u(x, y));
	}});
}

static Expr faces(Func u, int r) { return u(x - r, y, z) + u(x + r, y, z) + u(x, y - r, z) + u(x, y + r, z) + u(x, y, z - r) + u(x, y, z + r); }

static int laplace() {
	return run_stencil<double>({3, 1, false, 1, [](Levels l) { return faces(l.u, 1) * Expr(1.0 / 6); }});
}

static int acoustic() {
	return run_stencil<float>({3, 4, true, 1, [](Levels l) {
		const Func u = l.u;
		const Expr curvature = (float)(-205.0 / 24) * u(x, y, z) + 1.6f * faces(u, 1) + -0.2f * faces(u, 2) + (float)(8.0 / 315) * faces(u, 3) +
			(float)(-1.0 / 560) * faces(u, 4);
		return 2 * u(x, y, z) - l.older(x, y, z) + l.speed(x, y, z) * curvature;
	}});
}

static int plate() {
	return run_stencil<double>({2, 2, false, 1, [](Levels l) {
		const Func u = l.u;
		const auto cross = [&](int r) { return u(x - r, y) + u(x + r, y) + u(x, y - r) + u(x, y + r); };
		const Expr corners = u(x - 1, y - 1) + u(x + 1, y - 1) + u(x - 1, y + 1) + u(x + 1, y + 1);
		return u(x, y) - Expr(0.02) * (20 * u(x, y) - 8 * cross(1) + 2 * corners + cross(2));
	}});
}

static int nineteen() {
	return run_stencil<float>({3, 1, false, 1, [](Levels l) {
		const Func u = l.u;
		const auto cross = [&](int dz) { return u(x - 1, y, z + dz) + u(x + 1, y, z + dz) + u(x, y - 1, z + dz) + u(x, y + 1, z + dz); };
		const Expr corners = u(x - 1, y - 1, z) + u(x + 1, y - 1, z) + u(x - 1, y + 1, z) + u(x + 1, y + 1, z);
		return 0.25f * u(x, y, z) + 0.0625f * faces(u, 1) + 0.03125f * (cross(-1) + corners + cross(1));
	}});
}

static int life() {
	return run_stencil<uint8_t>({2, 1, false, 2, [](Levels l) {
		const Func u = l.u;
		const Expr around = u(x - 1, y - 1) + u(x, y - 1) + u(x + 1, y - 1) + u(x - 1, y) + u(x + 1, y) + u(x - 1, y + 1) + u(x, y + 1) + u(x + 1, y + 1);
		return cast<uint8_t>(around == 3 || (around == 2 && u(x, y) == 1));
	}});
}
