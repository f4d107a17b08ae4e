package scangpu

import (
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/testenv"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// rig is a scan on one device, compiled with some definitions before its source.
type rig[T Element] struct {
	Kernel
	t  *testing.T
	rt *direct.Runtime
	on *direct.Device
}

func newRig[T Element](t *testing.T, id, defines string) *rig[T] {
	rt, err := hybrid.Open(hybrid.WithDevices(id))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, rt.Close()) })
	r := &rig[T]{t: t, rt: (*direct.Runtime)(rt)}
	r.on = r.rt.Sites().Devices[0]
	r.program = programFor[T](r.on.Info.Kind)
	functions, err := r.on.Program(t.Context(), defines+r.source(), []string{entry}, true)
	require.NoError(t, err)
	r.function, r.portion = functions[entry], 2
	return r
}

// check scans n elements in place, and requires the bits of the definition and no write past the end.
func (r *rig[T]) check(n int) {
	const guard = 64
	rng, data := rand.New(rand.NewPCG(uint64(n), 0)), make([]T, n+guard)
	for i := range data {
		if data[i] = T(rng.Int64()); r.float { // integers wrap, and floats round
			data[i] = T(rng.NormFloat64())
		}
	}
	data[0] = T(math.Copysign(0, -1))
	want := append([]T(nil), data...)
	var carry, sum T
	for i, v := range data[:n] {
		if i%floatRun == 0 {
			carry, sum = carry+sum, 0
		}
		sum += v
		want[i] = carry + sum
	}
	require.NoError(r.t, r.rt.Use(r.t.Context(), r.on, func(turn *direct.Turn) error {
		b, err := turn.Scratch(len(data) * r.bytes)
		require.NoError(r.t, err)
		require.NoError(r.t, turn.Upload(b, unsafe.Pointer(&data[0]), len(data)*r.bytes))
		queued, err := r.Scan(turn, b, b, n)
		require.NoError(r.t, err)
		require.Equal(r.t, n, queued)
		return turn.Download(unsafe.Pointer(&data[0]), b, len(data)*r.bytes)
	}))
	assert.False(r.t, math.Signbit(float64(data[0])), "a sum starts at +0")
	for i := range want {
		if data[i] != want[i] {
			require.Equal(r.t, want[i], data[i], "%T, element %d of %d", sum, i, n)
		}
	}
}

func (r *rig[T]) checkRaggedSizes() {
	for _, n := range []int{1, 9, floatRun + 1, r.tile() - 1, r.tile(), r.tile() + 1, 4 * r.tile(), 7*r.tile() + 1234} {
		r.check(n)
	}
}

// The tests below, and those of package kernels, have the other types.
func TestRaggedSizes(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles for each device")
	}
	accel.EachFound(t, func(t *testing.T, found device.Found) {
		newRig[int32](t, found.Info.ID(), "").checkRaggedSizes()
	})
}

// The stand-in runs one block at a time, so a tile would always find its carry at once.
// Here few tiles hand theirs on, and the others look back by each distance up to the window's.
func TestLookingFarBack(t *testing.T) {
	cudatest.Use(t)
	const seldom = "#define HANDS_ON(number) ((number + 1) % WINDOW == 0)\n"
	floats := newRig[float32](t, "cuda", seldom)
	floats.check(260*floats.tile() + 5)
	integers := newRig[int64](t, "cuda", seldom)
	integers.check(260*integers.tile() + 5)
}

func TestUnderOclgrind(t *testing.T) {
	accel.Oclgrind(t, func(found device.Found) {
		floats, integers := newRig[float64](t, found.Info.ID(), ""), newRig[int64](t, found.Info.ID(), "")
		floats.portion, integers.portion = 1, 1 // so that a launch has all three stages
		floats.check(2*floats.tile() + 5)
		integers.check(2*integers.tile() + 5)
	})
}

func TestCompilesForCUDA(t *testing.T) {
	for _, p := range []program{programFor[float32](device.CUDA), programFor[int64](device.CUDA)} {
		ptx := cudatest.PTX(t, p.source())
		assert.Contains(t, ptx, ".entry "+entry+"(")
		assert.NotContains(t, ptx, ".local", "%+v", p)
	}
}
