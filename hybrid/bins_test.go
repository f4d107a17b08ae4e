package hybrid_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// The bins are settled in many chunks, which end within rows that have gaps. The
// last run shows that the one before left its sums clear.
func TestManyBins(t *testing.T) {
	for _, bins := range []int{5003, 40009} { // with more, terms wait for their cache lines
		checkManyBins(t, open(t, "cpu"), bins)
	}
	onRanks(t, 2, nil, func(rt *hybrid.Runtime) { checkManyBins(t, rt, 11003) })
}

func checkManyBins(t *testing.T, rt *hybrid.Runtime, bins int) {
	const n, stride = 1 << 17, 4
	keys, values, sums, want := make([]int, n), make([]float64, n), make([]float64, bins*stride), make([]float64, bins*stride)
	for i := range n {
		keys[i], values[i] = i*7919%bins, float64(i%1000-400)/8
		want[keys[i]*stride+i%2] += 3 * values[i]
	}
	s, err := hybrid.WrapStrided(rt, sums, []int{bins, 3}, []int{stride, 1})
	require.NoError(t, err)
	call := k.TallyOver(hybrid.Range1(0, n), zeros[int32](t, rt, bins), s, from(t, rt, keys), from(t, rt, values))
	require.NoError(t, hybrid.NewFor(rt, "tally").Repeat(t.Context(), 3, call))
	require.True(t, slices.Equal(want, sums), bins)
}

// With fewer terms than bins the CPU accumulates in place. With more, further threads do so in copies.
// A device does neither.
func TestAccumulatingInPlaceGivesTheBitsOfBins(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	for _, n := range []int{700, 15_000, 100_000} {
		checkMarks(t, 5000, n)
	}
}

func checkMarks(t *testing.T, bins, n int) {
	const stride = 3
	r := rand.New(rand.NewPCG(1, 2))
	edges := []float64{0, math.Copysign(0, -1), 1, -1, math.Inf(1), math.Inf(-1), math.NaN(), -math.Float64frombits(0x7ff8_0000_0000_0123)}
	edge := func() float64 { return edges[r.IntN(len(edges))] }
	start, keys, values := make([]k.Marks, bins*stride), make([]int, n), make([]float64, n)
	for i := range start {
		start[i] = k.Marks{Count: r.Int32(), Least: int16(r.Int()), Range: [2]float32{float32(edge()), float32(edge())}, Peak: edge()}
	}
	for i := range keys {
		keys[i], values[i] = r.IntN(bins), r.NormFloat64()
		if r.IntN(n) < bins {
			values[i] = edge()
		}
	}
	on := func(rt *hybrid.Runtime) (marks []k.Marks, positive int) {
		marks = slices.Clone(start)
		a, err := hybrid.WrapStrided(rt, marks, []int{bins, 2}, []int{stride, 1})
		require.NoError(t, err)
		call := k.MarkOver(hybrid.Range1(0, n), a, from(t, rt, keys), from(t, rt, values), &positive)
		loop := hybrid.NewFor(rt, "mark")
		for range 6 { // so that it tries each way
			copy(marks, start)
			require.NoError(t, loop.Run(t.Context(), call))
		}
		return marks, positive
	}
	bits := func(m k.Marks) [3]uint64 {
		return [3]uint64{uint64(math.Float32bits(m.Range[0])), uint64(math.Float32bits(m.Range[1])), math.Float64bits(m.Peak)}
	}

	want, wantPositive := slices.Clone(start), 0
	rows := slices.Collect(slices.Chunk(want, stride))
	for i := range n {
		wantPositive += k.Mark(i, rows, keys, values)
	}
	got, positive := on(open(t, "cpu"))
	require.Equal(t, wantPositive, positive)
	require.Equal(t, fmt.Sprint(want), fmt.Sprint(got))
	viaBins, _ := on(open(t, "sim:0", new(simdev.Device)))
	for i := range got {
		require.Equal(t, bits(viaBins[i]), bits(got[i]), "element %d", i)
	}
}
