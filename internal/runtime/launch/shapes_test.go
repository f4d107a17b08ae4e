package launch_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/launch/internal/probe"
)

// recorder is an H100 that only notes its launches.
type recorder struct {
	compiler
	launches []device.Launch
}

type (
	namedProgram   struct{ idle }
	namedFunction  string
	recordingQueue struct {
		idle
		to *recorder
	}
)

func (r *recorder) Compile(string) (device.Program, error) { return new(namedProgram), nil }
func (r *recorder) NewQueue() (device.Queue, error)        { return &recordingQueue{to: r}, nil }
func (namedFunction) MaxBlock() int                        { return h100.MaxBlock }

func (*namedProgram) Function(name string) (device.Function, error) { return namedFunction(name), nil }

func (q *recordingQueue) Launch(l *device.Launch) error {
	q.to.launches = append(q.to.launches, *l)
	return nil
}

// launchOf returns the entry point, blocks and threads with which an H100 runs a job.
func launchOf(t *testing.T, j launch.Job) (entry string, blocks, threads int) {
	dev, kernel := &recorder{compiler: compiler{info: h100}}, *j.Kernel
	kernel.Needs, j.Kernel = 0, &kernel // a device that runs nothing would fail the trial of its floats
	_, err := newRig(t, dev, newEngine(t, dev)).stream.Run([]launch.Job{j})
	require.NoError(t, err)
	l := dev.launches[0]
	return string(l.Function.(namedFunction)), l.Grid[0], l.Block[0]
}

// workingWarps counts the warps that have a point in a float sum over rows of some length.
func workingWarps(rows, length, blocks, threads int) (warps int) {
	leaves := rows * ((length + 1023) / 1024)
	if blocks < leaves { // each warp has leaves of its own
		return min(blocks*threads/32, leaves)
	}
	for ; length > 0; length -= 1024 {
		warps += rows * min(threads/32, (min(length, 1024)+31)/32)
	}
	return warps
}

func TestFloatSumsFillTheDevice(t *testing.T) {
	for _, points := range []int{250_000, 270_000, 300_000, 500_000, 1e6, 4e6, 1 << 22, 4_400_000, 1e7, 1e9} {
		for _, length := range []int{points, 20, 60, 64, 100, 500, 600, 1030, 2500} {
			rows := (points + length - 1) / length
			j := job(probe.Sum3, launch.Config{}, box{0, 1, 0, rows, 0, length}, phantom(1, rows, length))
			_, blocks, threads := launchOf(t, j)
			require.GreaterOrEqual(t, workingWarps(rows, length, blocks, threads), 32*h100.Units, "%d rows of %d", rows, length)
		}
	}
	// From here on, terms need not pass through shared memory.
	const n = 1 << 23
	_, blocks, threads := launchOf(t, job(probe.Sum1, launch.Config{}, box{0, n}, phantom(n)))
	require.Equal(t, n/1024, blocks*threads/32)
}

func TestFewHeavyPointsAreSpread(t *testing.T) {
	for _, c := range []struct{ points, blockX, blocks, threads int }{
		{4096, 0, 128, 32}, {16384, 0, 512, 32}, {65536, 0, 1024, 64}, {1 << 20, 0, 4096, 256}, {4096, 512, 8, 512},
	} {
		j := job(probe.Attract, launch.Config{BlockX: c.blockX}, box{0, c.points}, phantom(c.points), phantom(c.points))
		_, blocks, threads := launchOf(t, j)
		require.Equal(t, []int{c.blocks, c.threads}, []int{blocks, threads}, "%+v", c)
	}
}

func TestSubscriptsAreNarrowOnlyWhereProved(t *testing.T) {
	shift := func(side, n, by int) launch.Job {
		return job(probe.Shift, launch.Config{}, box{0, side, 0, side}, phantom(2, side, side), phantom(2, side, side), n, by)
	}
	stir := func(items int) launch.Job {
		return job(probe.Stir, launch.Config{Items: items}, box{0, 8192, 0, 8192}, phantom(8192, 8192), phantom(8192, 8192), 8192)
	}
	stride := func(lo, hi, step int) launch.Job {
		return job(probe.Stride, launch.Config{}, box{lo, hi}, phantom(1000), step)
	}
	for name, c := range map[string]struct {
		job  launch.Job
		want string
	}{
		"a ring":                    {shift(8192, 8192, -3), "tk_fast"},
		"a smaller ring":            {shift(8192, 8000, 3), "tk_fast"},
		"a ring past the array":     {shift(8192, 8193, 3), "tk_any"},
		"a zero divisor":            {shift(8192, 0, 3), "tk_any"},
		"a negative dividend":       {shift(8192, 8192, -8193), "tk_any"},
		"a scalar of 33 bits":       {shift(8192, 8192, 1<<32), "tk_any"},
		"2^31 elements":             {shift(1<<15, 1<<15, 3), "tk_any"},
		"one heavy point a thread":  {stir(0), "tk_fast"},
		"two heavy points a thread": {stir(2), "tk_any"},
		"the largest product":       {stride(0, 2, 1<<31-1), "tk_fast"},
		"a product that is wider":   {stride(0, 3, 1<<30), "tk_any"},
		"an index that is wider":    {stride(1<<31, 1<<31+9, 0), "tk_any"},
	} {
		entry, _, _ := launchOf(t, c.job)
		require.Equal(t, c.want, entry, name)
	}
}

// Items of 32 give a leaf one warp, and fewer spread it over a block.
func sumsAtEverySpread(r *rig) {
	a := filled(r, func() float32 { return float32(r.random.NormFloat64()) }, 2200)
	for _, items := range []int{1, 3, 16, 32} {
		j := job(probe.Sum1, launch.Config{Items: items}, box{1000 - items, 2200 - items}, a)
		r.check(j)
		j.Checker = 1 + items%2
		r.check(j)
	}
}

func manySumsThatWrite(r *rig) {
	for _, items := range []int{1, 4, 32} {
		r.check(job(probe.Powers, launch.Config{Items: items}, box{0, 2, 7, 1100}, r.floats(2, 1100)))
	}
}

func narrowSubscripts(r *rig) {
	const n = 37
	next, f, c := r.floats(2, n, n), r.floats(2, n, n), launch.Config{}
	for _, by := range []int{1, -n, 5 * n, 1 << 40} {
		r.check(job(probe.Shift, c, box{0, n, 0, n}, next, f, n, by))
	}
	r.check(job(probe.Shift, c, box{0, n, 0, n}, next, f, 14, 1), job(probe.Shift, c, box{0, n, 0, n}, next, f, 5, 1))
	for _, side := range []int{0, n + 1} {
		_, err := r.stream.Run([]launch.Job{job(probe.Shift, c, box{0, n, 0, n}, r.floats(2, n, n), f, side, 1)})
		require.NoError(r, err)
		require.ErrorAs(r, r.stream.Finish(), new(*launch.Fault))
	}
}

func narrowHeavyPoints(r *rig) {
	const n = 150
	next, f := r.floats(n, n), r.floats(n, n)
	for items := range 3 {
		r.check(job(probe.Stir, launch.Config{Items: items}, r.within(n, n), next, f, n))
	}
	r.check(job(probe.Stir, launch.Config{}, box{0, 9, 3, n}, next, f, n))
}

func narrowProducts(r *rig) {
	a := filled(r, r.random.Float32, 101)
	for _, step := range []int{7, (1<<31 - 1) / 299, (1<<31-1)/299 + 1, 1 << 40} {
		r.check(job(probe.Stride, launch.Config{}, box{0, 300}, a, step))
	}
}
