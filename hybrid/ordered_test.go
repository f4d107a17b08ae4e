package hybrid_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// nest is a plain loop of up to three axes.
type nest struct {
	rank     int
	lo, hi   [3]int
	reversed [3]bool
	colour   int // or -1
}

// margin is the most that a random offset reaches.
const margin = 3

func randomNest(r *rand.Rand) nest {
	n := nest{rank: 1 + r.IntN(3), colour: max(r.IntN(10)-8, -1)}
	longest := [][3]int{{3000}, {70, 90}, {20, 24, 40}}[n.rank-1]
	if n.rank == 2 && r.IntN(6) == 0 {
		longest = [3]int{12, 2500}
	}
	for axis := range n.rank {
		n.lo[axis] = margin + r.IntN(3)
		n.hi[axis], n.reversed[axis] = n.lo[axis]+1+r.IntN(longest[axis]), r.IntN(3) == 0
	}
	return n
}

func (n nest) each(f func(i [3]int)) {
	var i [3]int
	var along func(axis int)
	along = func(axis int) {
		if axis == n.rank {
			if n.colour < 0 || (i[0]+i[1]+i[2])&1 == n.colour {
				f(i)
			}
			return
		}
		for turn := range n.hi[axis] - n.lo[axis] {
			if i[axis] = n.lo[axis] + turn; n.reversed[axis] {
				i[axis] = n.hi[axis] - 1 - turn
			}
			along(axis + 1)
		}
	}
	along(0)
}

func boxOf[B interface {
	Reverse(int) B
	Checker(int) B
}](n nest, box B) B {
	for axis, reversed := range n.reversed {
		if reversed {
			box = box.Reverse(axis)
		}
	}
	if n.colour >= 0 {
		return box.Checker(n.colour)
	}
	return box
}

// checkRandomOrdered runs a random ordered call for a few steps, and returns its way.
func checkRandomOrdered(t *testing.T, rt *hybrid.Runtime, seed int) string {
	r := rand.New(rand.NewPCG(uint64(seed), 41))
	n, steps, offset := randomNest(r), 1+r.IntN(4), func() int { return []int{0, 0, 0, 1, -1, -1, 2, -margin}[r.IntN(8)] }
	d := k.Offsets{Z0: offset(), Y0: offset(), X0: offset(), Z1: offset(), Y1: offset(), X1: offset()}
	var shape []int
	size := 1
	for _, hi := range n.hi[:n.rank] {
		shape, size = append(shape, hi+margin), size*(hi+margin)
	}
	width := shape[n.rank-1]
	want, terms := noise[float64](uint64(seed), size), make([]float64, size)
	u, rows := from(t, rt, want, shape...), rowsOf(want, width)
	box1, box2 := hybrid.Range1(n.lo[0], n.hi[0]), hybrid.Range2(n.lo[0], n.hi[0], n.lo[1], n.hi[1])

	// A float sum's fixed order is that of another kernel's sum of the same terms.
	var call, sumTerms hybrid.Call
	var got, expected float64
	var gotMost, most int
	var point func(i [3]int)
	termArray := wrap(t, rt, terms, shape...)
	switch {
	case n.rank == 1:
		ones := from(t, rt, slices.Repeat([]float64{1}, size))
		call, sumTerms = k.Recur1Over(boxOf(n, box1), u, u, d.X0, &got, &gotMost), k.DotOver(boxOf(n, box1), termArray, ones, &expected)
		point = func(i [3]int) {
			term, scaled := k.Recur1(i[0], want, want, d.X0)
			terms[i[0]], most = term, max(most, scaled)
		}
	case n.rank == 2 && r.IntN(4) == 0:
		call, sumTerms = k.MirrorOver(boxOf(n, box2), u, &got), k.TotalOver(boxOf(n, box2), termArray, &expected)
		point = func(i [3]int) { terms[i[0]*width+i[1]] = k.Mirror(i[0], i[1], rows) }
	case n.rank == 2:
		call, sumTerms = k.Recur2Over(boxOf(n, box2), u, d, &got), k.TotalOver(boxOf(n, box2), termArray, &expected)
		point = func(i [3]int) { terms[i[0]*width+i[1]] = k.Recur2(i[0], i[1], rows, d) }
	default:
		planes := rowsOf(rows, shape[1])
		call = k.Recur3Over(boxOf(n, hybrid.Range3(n.lo[0], n.hi[0], n.lo[1], n.hi[1], n.lo[2], n.hi[2])), u, d, &got)
		point = func(i [3]int) { expected = min(expected, k.Recur3(i[0], i[1], i[2], planes, d)) }
	}
	for range steps {
		expected, most = math.Inf(1), math.MinInt
		n.each(point)
	}
	if n.rank < 3 {
		require.NoError(t, hybrid.NewFor(rt, "terms").Run(t.Context(), sumTerms))
	}

	name := fmt.Sprint("seed ", seed)
	require.NoError(t, hybrid.NewFor(rt, name).Repeat(t.Context(), steps, call), name)
	require.NoError(t, differ("u", want, read(t, u)), "%s: %+v %+v", name, n, d)
	require.NoError(t, differ("the result", []float64{expected}, []float64{got}), "%s: %+v %+v", name, n, d)
	require.True(t, n.rank > 1 || most == gotMost, name)
	if ways := rt.Report().Loop(name).Ordered; len(ways) > 0 {
		return ways[0].Way
	}
	return ""
}

func TestOrderedCallsGiveThePlainLoopsBits(t *testing.T) {
	shrink(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	ways := map[string]int{}
	for seed := range trials(1000) {
		runtime.GOMAXPROCS(1 + seed%4)
		rt := open(t, []string{"cpu", "cpu", "cpu", "sim:0", "cpu=1,sim=2"}[seed%5], &simdev.Device{}, &simdev.Device{})
		ways[checkRandomOrdered(t, rt, seed)]++
		require.NoError(t, rt.Close())
	}
	for _, way := range []string{"independent", "lines", "wavefront", "steps", "one core"} {
		assert.Positive(t, ways[way], way)
	}
}

func TestOrderedCallsOnRanks(t *testing.T) {
	shrinkRanks(t)
	onRanks(t, 3, nil, func(rt *hybrid.Runtime) {
		for seed := range trials(200) {
			checkRandomOrdered(t, rt, seed)
		}
	})
}

func TestTheWayOfAnOrderedCall(t *testing.T) {
	rt := open(t, "cpu")
	u, box := zeros[float64](t, rt, 40, 40), hybrid.Range2(3, 37, 3, 37)
	for want, call := range map[string]hybrid.Call{
		"independent: no point":                   k.Recur2Over(box.Checker(0), u, k.Offsets{Y0: -1, X1: 1}, new(float64)),
		"lines: .*same index on axis 0":           k.Recur2Over(box, u, k.Offsets{X0: -1, X1: 1}, new(float64)),
		"lines: .*same index on axis 1":           k.Recur2Over(box.Reverse(0), u, k.Offsets{Y0: 1}, new(float64)),
		"wavefront: .*at most 0 behind":           k.Recur2Over(box, u, k.Offsets{Y0: -1, X1: -1}, new(float64)),
		"wavefront: .*at most 2 behind":           k.Recur2Over(box, u, k.Offsets{Y0: -1, X0: 2, X1: -1}, new(float64)),
		"wavefront: .*at most 1 behind":           k.Recur2Over(box.Reverse(1), u, k.Offsets{Y0: -1, X0: -1}, new(float64)),
		`steps: .* of u \(ordered.go:\d+\) that `: k.MirrorOver(box, u, new(float64)),
	} {
		require.NoError(t, hybrid.NewFor(rt, want).Run(t.Context(), call))
		o := rt.Report().Loop(want).Ordered[0]
		assert.Regexp(t, want, o.Way+": "+o.Why)
	}
	loop := hybrid.NewFor(rt, "refused")
	require.ErrorContains(t, loop.Run(t.Context(), k.RelaxOver(box, u)), "mark the kernel 'ordered'")
	for _, axis := range []int{-1, 2, 64} {
		require.ErrorIs(t, loop.Run(t.Context(), k.MirrorOver(box.Reverse(axis), u, new(float64))), hybrid.ErrInvalid)
	}
}

func TestOrderedCallsThroughIndexArrays(t *testing.T) {
	rt := open(t, "cpu=1,sim=1", &simdev.Device{})
	slots, count, total := make([]int, 6), make([]int, 2), make([]int, 1)
	q := newQueue(t, rt)
	claim := k.ClaimOver(hybrid.Range1(0, 5).Reverse(0), wrap(t, rt, slots, 2, 3), wrap(t, rt, count), from(t, rt, []int{1, 0, 1, 1, 0}), wrap(t, rt, total))
	q.timed(func() { q.add(claim) })
	assert.Equal(t, [][]int{{4, 1, 0, 3, 2, 0}, {2, 3}, {10}}, [][]int{slots, count, total})

	err := hybrid.NewFor(rt, "full").Run(t.Context(), claim)
	require.ErrorIs(t, err, hybrid.ErrFault)
	assert.Regexp(t, `kernel Claim: ordered.go:\d+`, err)
}

func TestAnOrderedCallOnOverlappingSlices(t *testing.T) {
	rt, data := open(t, "cpu"), noise[float64](1, 5000)
	want := slices.Clone(data)
	for i := range 4999 {
		k.Recur1(i, want[1:], want, 0)
	}
	call := k.Recur1Over(hybrid.Range1(0, 4999), wrap(t, rt, data[1:]), wrap(t, rt, data), 0, new(float64), new(int))
	require.NoError(t, hybrid.NewFor(rt, "shifted").Run(t.Context(), call))
	same(t, want, data)
}

// Its terms are added in several slabs.
func TestALongOrderedSum(t *testing.T) {
	const n = 5 << 20
	rt := open(t, "cpu")
	u, ones := from(t, rt, noise[float64](2, n)), from(t, rt, slices.Repeat([]float64{1}, n))
	var got, want float64
	box := hybrid.Range1(700, n-1)
	require.NoError(t, hybrid.NewFor(rt, "long").Run(t.Context(), k.Recur1Over(box.Reverse(0), u, u, 1, &got, new(int)), k.DotOver(box, u, ones, &want)))
	assert.Equal(t, want, got)
}

func TestLevelsFollowTheIndexArrays(t *testing.T) {
	const n, perRow = 80_000, 3
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	t.Setenv("TROIKA_TUNE", "off")
	rt, r := open(t, "cpu"), rand.New(rand.NewPCG(7, 8))
	starts, columns := make([]int32, n+1), make([]int32, perRow*n)
	for i := range starts {
		starts[i] = int32(perRow * i)
	}
	// Each row lists itself, but for a few entries that lead anywhere.
	shuffle := func() {
		for j := range columns {
			if columns[j] = int32(j / perRow); r.IntN(4000) == 0 {
				columns[j] = r.Int32N(n)
			}
		}
	}
	for name, index := range map[string]*hybrid.Array[int32]{"wrapped": wrap(t, rt, columns), "own": from(t, rt, columns)} {
		want, loop := noise[float64](3, n), hybrid.NewFor(rt, name)
		x, rows := from(t, rt, want), from(t, rt, starts)
		for change := range 6 {
			skip := 1 + change/2%2*3
			if change%2 == 0 || change == 5 {
				if shuffle(); name == "own" {
					require.NoError(t, index.Write(columns))
				}
			}
			for range 5 {
				var got float64
				require.NoError(t, loop.Run(t.Context(), k.SolveOver(hybrid.Range1(0, n).Reverse(0), x, rows, index, skip, &got)))
				most := math.Inf(-1)
				for i := n - 1; i >= 0; i-- {
					most = max(most, k.Solve(i, want, starts, columns, skip))
				}
				require.NoError(t, differ("x", append(want, most), append(read(t, x), got)), "%s, change %d", name, change)
			}
			assert.Equal(t, "levels", rt.Report().Loop(name).Ordered[0].Way, "%s, change %d", name, change)
		}
	}
}

func TestOrderedStencilsAlongTheirDiagonals(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	shrink(t)
	for seed := range trials(40) {
		runtime.GOMAXPROCS(1 + seed%3)
		rt, r := open(t, "cpu"), rand.New(rand.NewPCG(uint64(seed), 43))
		ny, nx, steps := 70+r.IntN(150), 270+r.IntN(400), 1+r.IntN(20)
		n := nest{rank: 2, colour: -1, lo: [3]int{1 + r.IntN(2), 1 + r.IntN(3)}, hi: [3]int{ny - 2 - r.IntN(2), nx - 2 - r.IntN(3)}}
		h, a, b, gap := make([]int32, ny*nx), make([]uint8, ny), make([]uint8, nx), make([]int16, nx)
		for i := range max(ny, nx) {
			a[i%ny], b[i%nx], gap[i%nx] = uint8(r.IntN(3)), uint8(r.IntN(3)), int16(r.IntN(4))
		}
		u, scale := noise[float64](uint64(seed), ny*nx), noise[float64](1, nx)
		hs, us, box := from(t, rt, h, ny, nx), wrap(t, rt, slices.Clone(u), ny, nx), hybrid.Range2(n.lo[0], n.hi[0], n.lo[1], n.hi[1])
		require.NoError(t, hybrid.NewFor(rt, "align").Repeat(t.Context(), steps, k.AlignOver(box, hs, us, from(t, rt, a), from(t, rt, b), from(t, rt, gap))))
		require.NoError(t, hybrid.NewFor(rt, "seidel").Repeat(t.Context(), steps, k.SeidelOver(box, us, from(t, rt, scale))))
		hRows, uRows := rowsOf(h, nx), rowsOf(u, nx)
		for range steps {
			n.each(func(i [3]int) { k.Align(i[0], i[1], hRows, uRows, a, b, gap) })
		}
		for range steps {
			n.each(func(i [3]int) { k.Seidel(i[0], i[1], uRows, scale) })
		}
		same(t, h, read(t, hs), seed)
		require.NoError(t, differ("u", u, read(t, us)), seed)
		require.NoError(t, rt.Close())
	}
}

func TestWavefrontsOfSeveralSteps(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range trials(60) {
		runtime.GOMAXPROCS(1 + seed%4)
		rt, r := open(t, "cpu"), rand.New(rand.NewPCG(uint64(seed), 44))
		n, steps := nest{rank: 2 + seed%2, colour: max(r.IntN(10)-8, -1)}, 2+r.IntN(20)
		shape := [][]int{{140, 150}, {40, 40, 24}}[n.rank-2]
		size := 1
		for axis := range shape {
			shape[axis] += r.IntN(20)
			n.lo[axis], n.hi[axis], n.reversed[axis], size = margin, shape[axis]-margin, r.IntN(3) == 0, size*shape[axis]
		}
		offset := func() int { return r.IntN(2*margin+1) - margin }
		d := k.Offsets{Z0: offset(), Y0: offset(), X0: offset(), Z1: offset(), Y1: offset(), X1: offset()}
		u, v := noise[float64](uint64(seed), size), noise[float64](1, size)
		us, vs := from(t, rt, u, shape...), from(t, rt, v, shape...)
		uRows, vRows := rowsOf(u, shape[n.rank-1]), rowsOf(v, shape[n.rank-1])
		var call hybrid.Call
		var point func(i [3]int)
		if n.rank == 2 {
			call = k.Pull2Over(boxOf(n, hybrid.Range2(n.lo[0], n.hi[0], n.lo[1], n.hi[1])), us, vs, d)
			point = func(i [3]int) { k.Pull2(i[0], i[1], uRows, vRows, d) }
		} else {
			uPlanes, vPlanes := slices.Collect(slices.Chunk(uRows, shape[1])), slices.Collect(slices.Chunk(vRows, shape[1]))
			call = k.Pull3Over(boxOf(n, hybrid.Range3(n.lo[0], n.hi[0], n.lo[1], n.hi[1], n.lo[2], n.hi[2])), us, vs, d)
			point = func(i [3]int) { k.Pull3(i[0], i[1], i[2], uPlanes, vPlanes, d) }
		}
		require.NoError(t, hybrid.NewFor(rt, "sweeps").Repeat(t.Context(), steps, call))
		for range steps {
			n.each(point)
		}
		require.NoError(t, differ("u", u, read(t, us)), seed)
		require.NoError(t, rt.Close())
	}
}

func TestTheLastOfHeavyPointsWinsFromTheFirstRun(t *testing.T) {
	const n = 20_000
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	rt, r := open(t, "cpu"), rand.New(rand.NewPCG(9, 10))
	want, at := make([]uint32, n/2), make([]int32, n)
	for i := range at {
		at[i] = r.Int32N(n / 2)
		k.Place(i, want, at)
	}
	out := from(t, rt, make([]uint32, n/2))
	require.NoError(t, hybrid.NewFor(rt, "place").Run(context.Background(), k.PlaceOver(hybrid.Range1(0, n), out, from(t, rt, at))))
	same(t, want, read(t, out))
	assert.Equal(t, "levels", rt.Report().Loop("place").Ordered[0].Way)
}
