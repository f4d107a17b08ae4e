package launch_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/reduce"
)

// rig runs jobs on a device and through their Go loops, and compares.
type rig struct {
	*testing.T
	dev    device.Device
	engine launch.Engine
	stream launch.Stream
	random *rand.Rand
	arrays []*array

	rounds   int  // of a randomised check
	thorough bool // a new size of block costs nothing
}

func newRig(t *testing.T, dev device.Device, engine launch.Engine) *rig {
	stream, err := engine.NewStream()
	require.NoError(t, err)
	r := &rig{T: t, dev: dev, engine: engine, stream: stream, random: rand.New(rand.NewPCG(1, 2)), rounds: 24}
	t.Cleanup(func() {
		require.NoError(t, stream.Close())
		r.free()
	})
	return r
}

func newEngine(t *testing.T, dev device.Device) launch.Engine {
	engine := launch.New(dev)
	t.Cleanup(func() { require.NoError(t, engine.Close()) })
	return engine
}

// array is a device buffer and its twin on the host.
type array struct {
	sums reflect.Kind // if it holds bins
	launch.View
	host []byte
}

// slab makes an array of which memory holds only the rows from lo to hi. Its
// rows are padded, and all its memory is filled with what value returns.
func slab[T any](r *rig, lo, hi int, value func() T, shape ...int) *array {
	a := new(array)
	stride := 1
	for axis := len(shape) - 1; axis >= 0; axis-- {
		a.Len[axis], a.Stride[axis] = shape[axis], stride
		stride *= shape[axis] + r.random.IntN(3)
	}
	a.Offset = -lo * a.Stride[0]
	elems := make([]T, (hi-lo)*a.Stride[0])
	for i := range elems {
		elems[i] = value()
	}
	a.host = unsafe.Slice((*byte)(unsafe.Pointer(&elems[0])), len(elems)*int(unsafe.Sizeof(elems[0])))

	var err error
	a.Buffer, err = r.dev.Alloc(len(a.host))
	require.NoError(r, err)
	r.arrays = append(r.arrays, a)
	require.NoError(r, r.stream.Queue().Upload(a.Buffer, unsafe.Pointer(&a.host[0]), whole(len(a.host))))
	return a
}

func filled[T any](r *rig, value func() T, shape ...int) *array {
	return slab(r, 0, shape[0], value, shape...)
}

func (r *rig) floats(shape ...int) *array { return filled(r, r.random.NormFloat64, shape...) }

func whole(bytes int) device.Rect {
	return device.Rect{Width: bytes, Rows: 1, SrcPitch: bytes, DstPitch: bytes}
}

// free frees the arrays, which no queued work may use.
func (r *rig) free() {
	for _, a := range r.arrays {
		require.NoError(r, a.Buffer.Free())
	}
	r.arrays = nil
}

// box is lo and hi for each axis in turn.
type box []int

// job builds a job from arrays and scalar words.
func job(k *abi.Kernel, c launch.Config, b box, arguments ...any) launch.Job {
	j := launch.Job{Kernel: k, Config: c}
	for axis := range k.Rank {
		j.Lo[axis], j.Hi[axis] = b[2*axis], b[2*axis+1]
	}
	for _, a := range arguments {
		switch a := a.(type) {
		case *array:
			j.Views = append(j.Views, a.View)
		case float64:
			j.Scalars = append(j.Scalars, math.Float64bits(a))
		case int:
			j.Scalars = append(j.Scalars, uint64(a))
		}
	}
	return j
}

// onHost runs a job's Go loops on the twins and returns its results.
func (r *rig) onHost(j launch.Job) []uint64 {
	k := j.Kernel
	views := make([]abi.View, len(j.Views)+1)
	for n, v := range j.Views {
		twin := r.arrays[slices.IndexFunc(r.arrays, func(a *array) bool { return a.Buffer == v.Buffer })]
		views[n] = abi.View{Data: unsafe.Pointer(&twin.host[0]), Offset: v.Offset, Len: v.Len, Stride: v.Stride}
		if a := k.Arrays[n]; a.Bins { // the CPU keeps sums in a form of its own
			format := a.BinFormat()
			sums := format.ThreadBinsIn(make([]int64, format.WordsForThread(v.Len[0])), v.Len[0])
			views[n].Data = sums.Data()
			defer sums.Drain(unsafe.Slice((*int64)(unsafe.Pointer(&twin.host[0])), v.Len[0]*format.ElemWords()), 0)
		}
	}
	sets := 1
	if last := k.Rank - 1; k.SumsFloats() {
		sets = (j.Hi[last]-1)>>10 - j.Lo[last]>>10 + 1
		for axis := range last {
			sets *= j.Hi[axis] - j.Lo[axis]
		}
	}
	out := make([]uint64, sets*len(k.Results)+1)
	span := new(j.Box()).Span()
	span.Out = &out[0]
	frame := &abi.Frame{Views: &views[0], Scalars: unsafe.Pointer(unsafe.SliceData(j.Scalars))}
	if span.Walk.Reverse = j.Reverse; j.Order != nil {
		reduce.RunInOrder(k, frame, &span, out)
	} else {
		k.Go(frame, &span)
	}
	require.Zero(r, span.Fault)
	if len(k.Results) == 0 {
		return nil
	}
	tree := newTree(k)
	tree.AddLeaves(j.FirstLeaf, out[:len(out)-1])
	return tree.Total()
}

func newTree(k *abi.Kernel) *reduce.Tree {
	tree := new(reduce.Tree)
	tree.Reset(k.Results, k.SumsFloats())
	return tree
}

// check runs jobs both ways, and requires the same results and the same bytes
// in every array. It returns what the run added to the stream's counts.
func (r *rig) check(jobs ...launch.Job) launch.Stats {
	r.Helper()
	before := r.stats()
	for i := range jobs {
		jobs[i].Sink = newTree(jobs[i].Kernel)
	}
	n, err := r.stream.Run(jobs)
	require.NoError(r, err)
	require.Len(r, jobs, n)
	require.NoError(r, r.stream.Finish())
	for _, j := range jobs {
		if want := r.onHost(j); want != nil {
			require.Equal(r, want, j.Sink.(*reduce.Tree).Total(), "results of %s over %v to %v, %+v", j.Kernel.Name, j.Lo, j.Hi, j.Config)
		}
	}
	r.compare(jobs[0])
	after := r.stats()
	return launch.Stats{
		Jobs: after.Jobs - before.Jobs, Fused: after.Fused - before.Fused,
		Waiting: after.Waiting - before.Waiting, Replayed: after.Replayed - before.Replayed,
	}
}

func (r *rig) stats() launch.Stats { return r.stream.Stats() }

func (r *rig) download(a *array) []byte {
	got := make([]byte, len(a.host))
	require.NoError(r, r.stream.Queue().Download(unsafe.Pointer(&got[0]), a.Buffer, whole(len(got))))
	require.NoError(r, r.stream.Queue().Wait())
	return got
}

func (r *rig) compare(after launch.Job) {
	r.Helper()
	for n, a := range r.arrays {
		got := r.download(a)
		if abi.BinWords(a.sums) > 1 {
			require.Equal(r, exactSums(a.sums, a.host), exactSums(a.sums, got), "array %d after %s", n, after.Kernel.Name)
			continue
		}
		for i := range got {
			if got[i] != a.host[i] {
				r.Fatalf("after %s over %v to %v, %+v: array %d (strides %v) differs first at byte %d",
					after.Kernel.Name, after.Lo, after.Hi, after.Config, n, a.Stride, i)
			}
		}
	}
}

// fused checks jobs until their fused programs are built, and returns how many
// of them were then fused.
func (r *rig) fused(jobs []launch.Job) int {
	r.Helper()
	stats := r.check(jobs...)
	if stats.Waiting > 0 {
		require.NoError(r, r.engine.(launch.Settler).Settle())
		stats = r.check(jobs...)
	}
	require.Zero(r, stats.Waiting)
	return stats.Fused
}

// bins makes the zeroed accumulators of n bins.
func (r *rig) bins(kind reflect.Kind, n int) *array {
	a := filled(r, func() int64 { return 0 }, n*abi.BinWords(kind))
	a.Len[0], a.sums = n, kind
	return a
}
