package launch_test

import (
	"math"
	"reflect"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/launch/internal/probe"
	"github.com/troika/troika/internal/testsupport/testenv"
)

// config picks among a kernel's choices. Unless the rig is thorough it keeps to
// one size of block, since PoCL compiles anew for each.
func (r *rig) config(k *abi.Kernel) launch.Config {
	o := launch.Choices(r.dev.Info(), k)
	pick := func(values []int) int { return values[r.random.IntN(len(values))] }
	c := launch.Config{BlockX: pick(o.BlockX), BlockY: pick(o.BlockY), Items: pick(o.Items) + r.random.IntN(2)}
	if !r.thorough && c.BlockX > 0 {
		c.BlockX = min(c.BlockX, 256)
		c.BlockY = 256 / c.BlockX
	}
	return c
}

// within returns a random box, sometimes a thin one, inside a shape.
func (r *rig) within(shape ...int) (b box) {
	for _, n := range shape {
		lo := r.random.IntN(n/3 + 1)
		hi := n - r.random.IntN(n/3+1)
		if r.random.IntN(4) == 0 {
			hi = lo + 1
		}
		b = append(b, lo, hi)
	}
	return b
}

func (r *rig) bytes(shape ...int) *array {
	return filled(r, func() uint8 { return uint8(r.random.Uint32()) }, shape...)
}

func everyPointRunsOnce(r *rig) {
	for k, shape := range map[*abi.Kernel][]int{probe.Count1: {3000}, probe.Count2: {30, 230}, probe.Count3: {21, 9, 40}} {
		a := r.bytes(shape...)
		for range r.rounds {
			j := job(k, r.config(k), r.within(shape...), a)
			j.Checker = max(r.random.IntN(5)-2, 0)
			r.check(j)
		}
	}
}

func longThinBoxes(r *rig) {
	const long = 131072
	c := launch.Config{BlockX: 256, Items: 1}
	r.check(job(probe.Count2, c, box{0, 2, 0, long}, r.bytes(2, long)),
		job(probe.Count2, c, box{0, long, 0, 2}, r.bytes(long, 2)),
		job(probe.Count3, c, box{0, 1, 0, long, 0, 1}, r.bytes(1, long, 1)))
}

func farIndices(r *rig) {
	const far = 5_000_000_000
	bytes := func() uint8 { return uint8(r.random.Uint32()) }
	r.check(job(probe.Count1, launch.Config{}, box{far + 3, far + 900}, slab(r, far, far+1000, bytes, far+1000)),
		job(probe.Count2, launch.Config{}, box{far, far + 9, 1, 50}, slab(r, far, far+9, bytes, far+9, 50)))
}

func pastFourGigabytes(r *rig) {
	testenv.Big(r)
	const n, probed = 1<<32 + 1000, 4096
	if r.dev.Info().MaxBuffer < n {
		r.Skip("the device has no buffer so large")
	}
	buffer, err := r.dev.Alloc(n)
	require.NoError(r, err)
	defer func() { require.NoError(r, buffer.Free()) }()
	queue := r.stream.Queue()
	require.NoError(r, queue.Zero(buffer, 0, n))
	j := job(probe.Count1, launch.Config{}, box{0, n - 1}, &array{View: launch.View{Buffer: buffer, Len: [abi.MaxRank]int{n}}})
	_, err = r.stream.Run([]launch.Job{j})
	require.NoError(r, err)
	for _, at := range []int{0, 1<<31 - probed/2, 3e9, n - probed} {
		got, rect := make([]byte, probed), whole(probed)
		rect.SrcOffset = at
		require.NoError(r, queue.Download(unsafe.Pointer(&got[0]), buffer, rect))
		require.NoError(r, r.stream.Finish())
		for i, b := range got {
			require.Equal(r, min(n-1-at-i, 1), int(b), "element %d", at+i)
		}
	}
}

func oneBufferAsTwoArrays(r *rig) {
	a, b := r.floats(2000), r.floats(2000)
	c := launch.Config{Items: 4}
	r.check(job(probe.Shuffle, c, box{0, 2000}, a, b, 7), job(probe.Shuffle, c, box{0, 2000}, b, b, 7))
}

func largeScalars(r *rig) {
	a := filled(r, r.random.Int64, 100)
	var jobs []launch.Job
	for n := range 2 {
		j := job(probe.LookUp, launch.Config{}, box{50 * n, 50*n + 50}, a)
		for range len(probe.Table{}) {
			j.Scalars = append(j.Scalars, r.random.Uint64())
		}
		jobs = append(jobs, j)
	}
	r.check(jobs...)
}

func firstFaultIsReported(r *rig) {
	a, b, c := r.floats(500), r.floats(500), launch.Config{}
	keys := filled(r, func() uint16 { return 9 }, 10)
	require.NoError(r, r.engine.Prepare(probe.Histogram, c))
	_, err := r.stream.Run([]launch.Job{
		job(probe.Shuffle, c, box{0, 500}, a, b, 0),
		job(probe.Histogram, c, box{0, 10}, keys, r.bins(reflect.Int64, 9), r.bins(reflect.Float32, 4)),
	})
	require.NoError(r, err)
	var fault *launch.Fault
	require.ErrorAs(r, r.stream.Finish(), &fault)
	require.Same(r, probe.Shuffle, fault.Kernel)
	require.ErrorContains(r, fault, "division by zero")

	r.check(job(probe.Shuffle, c, box{0, 500}, a, b, 1)) // the fault is forgotten
}

func floatSums(r *rig) {
	a := filled(r, func() float32 { return float32(r.random.NormFloat64()) }, 12000)
	for range r.rounds {
		j := job(probe.Sum1, r.config(probe.Sum1), r.within(12000), a)
		j.FirstLeaf, j.Checker = r.random.IntN(40), max(r.random.IntN(5)-2, 0)
		r.check(j)
	}
}

func mixedSums(r *rig) {
	for _, shape := range [][]int{{7, 11, 40}, {2, 3, 2100}} {
		a := r.floats(shape...)
		for range r.rounds / 2 {
			j := job(probe.Sum3, r.config(probe.Sum3), r.within(shape...), a)
			j.FirstLeaf, j.Checker = r.random.IntN(100)<<r.random.IntN(35), max(r.random.IntN(5)-2, 0)
			r.check(j)
		}
	}
}

// A block then joins its leaves in several rounds, and a subtree has many blocks.
func manyLeaves(r *rig) {
	j := job(probe.Sum3, launch.Config{BlockX: 64}, box{0, 93, 0, 89, 0, 2}, r.floats(93, 89, 2))
	j.FirstLeaf = 12345
	r.check(j)
}

func sumAtEveryBlockSize(r *rig) {
	a := r.floats(3, 7, 70)
	for threads := 32; threads <= 256; threads *= 2 {
		c, warpForEachLeaf := launch.Config{BlockX: threads}, launch.Config{BlockX: threads, Items: 32}
		r.check(job(probe.Sum3, warpForEachLeaf, box{0, 3, 0, 7, 1, 70}, a), job(probe.Extremes, c, box{0, 9, 0, 70}, r.floats(9, 70)))
	}
}

func orderFreeReductions(r *rig) {
	a := r.floats(50, 300)
	for range r.rounds {
		j := job(probe.Extremes, r.config(probe.Extremes), r.within(50, 300), a)
		j.Checker = max(r.random.IntN(5)-2, 0)
		r.check(j)
	}
	zeros := filled(r, func() float64 { return math.Copysign(0, float64(r.random.IntN(100)-98)) }, 4, 100)
	r.check(job(probe.Extremes, launch.Config{}, box{0, 4, 0, 100}, zeros))
}

func bins(r *rig) {
	const n, bins = 5000, 3000 // more than a block tallies
	keys := filled(r, func() uint16 { return uint16(r.random.IntN(bins) >> r.random.IntN(12)) }, n)
	r.check(job(probe.Histogram, launch.Config{}, box{0, n}, keys, r.bins(reflect.Int64, bins), r.bins(reflect.Float32, 4)))
}

func TestChoicesStartWithTheDefault(t *testing.T) {
	for _, k := range []*abi.Kernel{probe.Count1, probe.Heat, probe.Laplace, probe.Sum3} {
		o := launch.Choices(h100, k)
		for _, values := range [][]int{o.BlockX, o.BlockY, o.Items, o.Fuse, o.Tile} {
			require.Zero(t, values[0])
		}
		require.Equal(t, k == probe.Heat || k == probe.Laplace, len(o.Fuse) > 1, k.Name)
		require.Contains(t, o.Fuse, o.Guess.Fuse)
	}
}
