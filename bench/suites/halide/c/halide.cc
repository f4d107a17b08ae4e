/* Stencils and image pipelines in Halide, under a schedule that the arguments give:
 *
 *   halide CASE SIDE STEPS [NAME=VALUE ...]
 *
 * It prints the seconds, which leave out compiling, and a fingerprint of the result. Halide may
 * fuse multiply-adds and reorder sums. */
#include <Halide.h>

#include <algorithm>
#include <map>

#include "peer.h"

using namespace Halide;

static const Var x("x"), y("y"), z("z"), strip("strip"), band("band"), tile("tile"), row("row");
static std::map<std::string, std::string> settings;
static int side, steps;

static int setting(const std::string &name, int otherwise) {
	const auto found = settings.find(name);
	return found == settings.end() ? otherwise : std::stoi(found->second);
}

static int round_up(int n, int unit) { return (n + unit - 1) / unit * unit; }

/* Each thread stacks its scratch buffers on huge pages that it keeps, so no tile waits for a page. */
struct Scratch {
	static constexpr size_t room = 512 << 20;
	char *bottom = (char *)peer_alloc(room), *top = bottom;
	int buffers = 0;
};
static thread_local Scratch scratch;

static void *push_scratch(JITUserContext *, size_t bytes) {
	char *buffer = scratch.top + 64;
	scratch.top += (bytes / 64 + 3) * 64, scratch.buffers++;
	return scratch.top <= scratch.bottom + Scratch::room ? buffer : nullptr;
}

static void pop_scratch(JITUserContext *, void *) {
	if (--scratch.buffers == 0)
		scratch.top = scratch.bottom;
}

static Target machine() {
	Target t = get_host_target().with_feature(Target::NoAsserts).with_feature(Target::NoBoundsQuery);
	if (setting("avx2", 0))
		t.set_features({Target::AVX512, Target::AVX512_Skylake, Target::AVX512_Cannonlake, Target::AVX512_SapphireRapids}, false);
	return t;
}

/* Compiles a pipeline. If the setting "auto" names an autoscheduler, that schedules it. */
static Pipeline compiled(Func out, const Region &region) {
	Pipeline p(out);
	if (settings.count("auto")) {
		std::string plugin = settings["auto"];
		plugin[0] = (char)tolower(plugin[0]);
		load_plugin(PLUGINS "/libautoschedule_" + plugin + ".so");
		out.set_estimates(region);
		p.auto_schedule(settings["auto"], machine(), MachineParams(atoi(getenv("HL_NUM_THREADS")), setting("kib", 16384) << 10, 40));
	}
	p.jit_handlers().custom_malloc = push_scratch;
	p.jit_handlers().custom_free = pop_scratch;
	p.compile_jit(machine());
	return p;
}

/* Times so many runs by their median, which spares Halide the start of its threads and its page faults. */
template <class F> static double timed(int runs, F run) {
	std::vector<double> seconds(runs);
	for (double &s : seconds) {
		const double start = peer_now();
		run();
		s = peer_now() - start;
	}
	std::sort(seconds.begin(), seconds.end());
	return runs * seconds[(runs - 1) / 2];
}

/* A square or cube of zeros with a margin all round. Its rows start on cache lines, an odd number apart. */
template <class T> struct Grid {
	Buffer<T> all;
	int rank;

	Grid(int rank, int margin) : rank(rank) {
		const int line = 64 / sizeof(T), left = round_up(margin, line);
		const int row = (round_up(side + 2 * left, line) / line | 1) * line, plane = row * ((side + 2 * margin) | 1);
		const halide_dimension_t shape[] = {{-left, side + 2 * left, 1}, {-margin, side + 2 * margin, row}, {-margin, side + 2 * margin, plane}};
		const size_t bytes = sizeof(T) * plane * (rank == 3 ? side + 2 * margin : 1);
		all = Buffer<T>((T *)memset(peer_alloc(bytes), 0, bytes), rank, shape);
	}

	Buffer<T> within(int edge) const {
		auto part = *all.get();
		for (int axis = 0; axis < rank; axis++)
			part.crop(axis, edge, side - 2 * edge);
		return Buffer<T>(std::move(part));
	}

	/* Calls f with each element and its number. */
	template <class F> void each(F f) {
		for (long r = 0; r < (rank == 3 ? side * side : side); r++) {
			T *first = rank == 3 ? &all(0, r % side, r / side) : &all(0, r);
			for (int i = 0; i < side; i++)
				f(first[i], r * side + i);
		}
	}

	/* The twins of input and fingerprint in Go. */
	Grid &fill(int seed, double scale) {
		each([&](T &v, long i) { v = (T)((peer_noise(seed, i) - 1) * scale); });
		return *this;
	}
	int report(double seconds) {
		double sum = 0;
		each([&](T &v, long i) { sum += v * (peer_noise(99, i) - 1.5); });
		printf("%.9e %.17g\n", seconds, sum);
		return 0;
	}
};

/* Tells the compiler all about a buffer but its address. */
template <class T> static void describe(OutputImageParam p, const Buffer<T> &b) {
	for (int axis = 0; axis < b.dimensions(); axis++)
		p.dim(axis).set_bounds(b.dim(axis).min(), b.dim(axis).extent()).set_stride(b.dim(axis).stride()).set_estimate(b.dim(axis).min(), b.dim(axis).extent());
	if ((uintptr_t)b.data() % 64 == 0)
		p.set_host_alignment(64);
}

template <class T> static ImageParam input(const Grid<T> &g) {
	ImageParam p(type_of<T>(), g.rank);
	describe(p, g.all);
	p.set(g.all);
	return p;
}

#include "stencils.h"
#include "pipelines.h"

int main(int argc, char **argv) try {
	const std::map<std::string, int (*)()> cases = {
		{"heat", heat}, {"laplace", laplace}, {"acoustic", acoustic}, {"plate", plate}, {"19-point", nineteen}, {"life", life},
		{"harris", harris}, {"box-blur", box_blur}, {"unsharp", unsharp}, {"opening", opening},
	};
	if (argc < 4)
		return 2;
	side = atoi(argv[2]), steps = atoi(argv[3]);
	for (int i = 4; i < argc; i++) {
		const std::string arg = argv[i];
		settings[arg.substr(0, arg.find('='))] = arg.substr(arg.find('=') + 1);
	}
	setenv("HL_NUM_THREADS", getenv("OMP_NUM_THREADS"), 1);
	return cases.at(argv[1])();
} catch (const Error &e) {
	fputs(e.what(), stderr);
	return 1;
}
