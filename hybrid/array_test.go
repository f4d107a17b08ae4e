package hybrid_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

func TestArraysKeepTheirContents(t *testing.T) {
	rt := open(t, "cpu")
	for _, shape := range [][]int{{0}, {3, 0}, {7}, {5, 256}, {700, 513}, {3, 64, 64}, {2, 3, 4, 5, 61}} {
		a := zeros[float32](t, rt, shape...)
		same(t, make([]float32, a.Len()), read(t, a))
		data := noise[float32](1, a.Len())
		require.NoError(t, a.Write(data))
		same(t, data, read(t, a), shape)
		same(t, data, read(t, from(t, rt, data, shape...)), shape)
		assert.Equal(t, shape, a.Shape())
	}
}

func TestBadArrays(t *testing.T) {
	rt := open(t, "cpu")
	failure := func(_ any, err error) error { return err }
	a := zeros[int](t, rt, 2, 3)
	for text, err := range map[string]error{
		"negative":         failure(hybrid.NewArray[int](rt, 2, -1)),
		"1 to 5 axes":      failure(hybrid.NewArray[int](rt)),
		"limit":            failure(hybrid.NewArray[int](rt, 1<<40, 1<<40)),
		"type string":      failure(hybrid.NewArray[string](rt, 1)),
		"type struct":      failure(hybrid.NewArray[struct{ p *int }](rt, 1)),
		"Runtime is nil":   failure(hybrid.NewArray[int](nil, 1)),
		"has 5 elements":   failure(hybrid.FromSlice(rt, make([]int, 5), 2, 3)),
		"has 7 elements":   failure(hybrid.Wrap(rt, make([]int, 7), 2, 3)),
		"Read: invalid":    a.Read(make([]int, 5)),
		"Write: invalid":   a.Write(make([]int, 7)),
		"the array is nil": (*hybrid.Array[int])(nil).Read(nil),
	} {
		require.ErrorIs(t, err, hybrid.ErrInvalid, text)
		require.ErrorContains(t, err, text)
	}
	require.NoError(t, rt.Close())
	require.NoError(t, a.Close())
	require.ErrorIs(t, a.Read(make([]int, 6)), hybrid.ErrClosed)
	require.ErrorIs(t, failure(hybrid.NewArray[int](rt, 1)), hybrid.ErrClosed)
	var n int
	require.ErrorIs(t, hybrid.NewFor(rt, "late").Run(t.Context(), k.CountOver(hybrid.Range1(0, 1), &n, &n)), hybrid.ErrClosed)
}

func TestDeviceMemoryIsReturned(t *testing.T) {
	sim := &simdev.Device{}
	rt := open(t, "sim", sim)
	use := func() *hybrid.Array[float64] {
		a := zeros[float64](t, rt, 10)
		require.NoError(t, hybrid.NewFor(rt, "once").Run(t.Context(), k.ShiftOver(hybrid.Range1(0, 10), a, a, 0)))
		require.Positive(t, sim.Held())
		return a
	}
	for range trials(10000) {
		require.NoError(t, use().Close())
		require.Zero(t, sim.Held())
	}
	use() // and dropped
	require.Eventually(t, func() bool { runtime.GC(); return sim.Held() == 0 }, 20*time.Second, time.Millisecond)
}

func TestALoopKeepsNoArrayAlive(t *testing.T) {
	sim := &simdev.Device{}
	rt := open(t, "sim", sim)
	loop := hybrid.NewFor(rt, "many")
	for range 10 {
		a := zeros[float64](t, rt, 10)
		require.NoError(t, loop.Run(t.Context(), k.ShiftOver(hybrid.Range1(0, 10), a, a, 0)))
	}
	require.Eventually(t, func() bool { runtime.GC(); return sim.Held() == 0 }, 20*time.Second, time.Millisecond)
	runtime.KeepAlive(loop)
}
