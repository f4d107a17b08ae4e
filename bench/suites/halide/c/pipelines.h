/* Image pipelines. A thread slides down a tile, and keeps a few rows of the stages that are worth
 * keeping in line buffers. The other stages are inlined.
 *
 * Settings: width and length, of a tile; lanes; and kept, a bit for each stage that has a buffer. */

/* Times the passes of a pipeline whose result leaves out an edge. Stages in one list run in one loop. */
template <class T> static int run_pipeline(Func out, const std::vector<std::vector<Func>> &stages, int edge) {
	const int inner = side - 2 * edge, lanes = setting("lanes", 64 / sizeof(T));
	if (!settings.count("auto")) {
		out.tile(x, y, strip, band, x, y, std::min(setting("width", inner), inner), std::min(setting("length", 256), inner));
		out.fuse(strip, band, tile).parallel(tile).vectorize(x, lanes);
		for (size_t i = 0; i < stages.size(); i++) {
			if (!(setting("kept", -1) >> i & 1))
				continue;
			for (Func f : stages[i]) {
				f.store_at(out, tile).compute_at(out, y).vectorize(x, lanes);
				if (f.name() != stages[i][0].name())
					f.compute_with(stages[i][0], x);
			}
		}
	}
	Grid<T> result(2, 0);
	Buffer<T> part = result.within(edge);
	describe(out.output_buffer(), part);
	Pipeline p = compiled(out, Region(2, {edge, inner}));
	return result.report(timed(steps, [&] { p.realize(part, machine()); }));
}

template <class T> static Func image(int seed, double scale) { return input(Grid<T>(2, 0).fill(seed, scale)); }

static Func gray(Func r, Func g, Func b) {
	Func l;
	l(x, y) = 0.299f * r(x, y) + 0.587f * g(x, y) + 0.114f * b(x, y);
	return l;
}

static int harris() {
	Func l = gray(image<float>(0, 1), image<float>(1, 1), image<float>(2, 1)), ix, iy, xx, yy, xy, out;
	ix(x, y) = (l(x + 1, y - 1) - l(x - 1, y - 1) + 2 * (l(x + 1, y) - l(x - 1, y)) + (l(x + 1, y + 1) - l(x - 1, y + 1))) * 0.125f;
	iy(x, y) = (l(x - 1, y + 1) - l(x - 1, y - 1) + 2 * (l(x, y + 1) - l(x, y - 1)) + (l(x + 1, y + 1) - l(x + 1, y - 1))) * 0.125f;
	xx(x, y) = ix(x, y) * ix(x, y);
	yy(x, y) = iy(x, y) * iy(x, y);
	xy(x, y) = ix(x, y) * iy(x, y);
	const auto around = [](Func f) {
		Expr sum = f(x - 1, y - 1);
		for (int i = 1; i < 9; i++)
			sum += f(x + i % 3 - 1, y + i / 3 - 1);
		return sum;
	};
	const Expr sxx = around(xx), syy = around(yy), sxy = around(xy);
	out(x, y) = sxx * syy - sxy * sxy - 0.04f * (sxx + syy) * (sxx + syy);
	return run_pipeline<float>(out, {{l}, {ix, iy}, {xx, yy, xy}}, 2);
}

static int box_blur() {
	Func in = image<uint16_t>(0, 4096), across, out;
	across(x, y) = (in(x - 1, y) + in(x, y) + in(x + 1, y)) / 3;
	out(x, y) = (across(x, y - 1) + across(x, y) + across(x, y + 1)) / 3;
	return run_pipeline<uint16_t>(out, {{across}}, 1);
}

static int unsharp() {
	Func green = image<float>(1, 1), l = gray(image<float>(0, 1), green, image<float>(2, 1)), down, soft, out;
	const auto gaussian = [](Func f, int dx, int dy) {
		const auto pair = [&](int r) { return f(x - r * dx, y - r * dy) + f(x + r * dx, y + r * dy); };
		return 0.27f * f(x, y) + 0.215f * pair(1) + 0.112f * pair(2) + 0.038f * pair(3);
	};
	down(x, y) = gaussian(l, 0, 1);
	soft(x, y) = gaussian(down, 1, 0);
	out(x, y) = green(x, y) * ((2 * l(x, y) - soft(x, y)) / (l(x, y) + 0.01f));
	return run_pipeline<float>(out, {{l}, {down}}, 3);
}

static int opening() {
	Func in = image<uint8_t>(0, 256), low, eroded, high, out;
	low(x, y) = min(in(x - 2, y), in(x - 1, y), in(x, y), in(x + 1, y), in(x + 2, y));
	eroded(x, y) = min(low(x, y - 2), low(x, y - 1), low(x, y), low(x, y + 1), low(x, y + 2));
	high(x, y) = max(eroded(x - 2, y), eroded(x - 1, y), eroded(x, y), eroded(x + 1, y), eroded(x + 2, y));
	out(x, y) = max(high(x, y - 2), high(x, y - 1), high(x, y), high(x, y + 1), high(x, y + 2));
	return run_pipeline<uint8_t>(out, {{low}, {eroded}, {high}}, 4);
}
