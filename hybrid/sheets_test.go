package hybrid_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// checkOrderedChain runs a few ordered calls on two arrays. They are large enough to run together,
// and most of them keep to their own index on one axis.
func checkOrderedChain(t *testing.T, rt *hybrid.Runtime, seed int) {
	r := rand.New(rand.NewPCG(uint64(seed), 43))
	shape := [][]int{{200, 190}, {42, 40, 38}}[r.IntN(2)]
	rank, size := len(shape), 1
	for _, n := range shape {
		size *= n
	}
	want := [2][]float64{noise[float64](uint64(seed), size), noise[float64](uint64(seed+1), size)}
	arrays := [2]*hybrid.Array[float64]{from(t, rt, want[0], shape...), from(t, rt, want[1], shape...)}

	free := r.IntN(rank - 1)
	var calls []hybrid.Call
	var plain []func()
	for range 2 + r.IntN(3) {
		n, u, v := nest{rank: rank, colour: max(r.IntN(20)-18, -1)}, r.IntN(2), r.IntN(2)
		var own, other [3]int // offsets, by axis
		for axis := range rank {
			n.lo[axis], n.hi[axis], n.reversed[axis] = margin, shape[axis]-margin, r.IntN(2) == 0
			if axis != free || r.IntN(12) == 0 {
				n.lo[axis] += r.IntN(2)
				own[axis] = r.IntN(3) - 1
			}
			if axis != free || r.IntN(6) == 0 {
				other[axis] = r.IntN(3) - 1
			}
		}
		uRows, vRows := rowsOf(want[u], shape[rank-1]), rowsOf(want[v], shape[rank-1])
		if rank == 2 {
			d := k.Offsets{Y0: own[0], X0: own[1], Y1: other[0], X1: other[1]}
			calls = append(calls, k.Pull2Over(boxOf(n, hybrid.Range2(n.lo[0], n.hi[0], n.lo[1], n.hi[1])), arrays[u], arrays[v], d))
			plain = append(plain, func() { n.each(func(i [3]int) { k.Pull2(i[0], i[1], uRows, vRows, d) }) })
			continue
		}
		d := k.Offsets{Z0: own[0], Y0: own[1], X0: own[2], Z1: other[0], Y1: other[1], X1: other[2]}
		uPlanes, vPlanes := rowsOf(uRows, shape[1]), rowsOf(vRows, shape[1])
		calls = append(calls, k.Pull3Over(boxOf(n, hybrid.Range3(n.lo[0], n.hi[0], n.lo[1], n.hi[1], n.lo[2], n.hi[2])), arrays[u], arrays[v], d))
		plain = append(plain, func() { n.each(func(i [3]int) { k.Pull3(i[0], i[1], i[2], uPlanes, vPlanes, d) }) })
	}

	const runs, steps = 2, 2 // the first run measures the calls
	name := fmt.Sprint("seed ", seed)
	for loop, run := hybrid.NewFor(rt, name), 0; run < runs; run++ {
		require.NoError(t, loop.Repeat(t.Context(), steps, calls...), name)
	}
	for i := range runs * steps * len(plain) {
		plain[i%len(plain)]()
	}
	for i, a := range arrays {
		require.NoError(t, differ("an array", want[i], read(t, a)), name)
	}
}

func TestChainsOfOrderedCallsGiveThePlainLoopsBits(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range trials(120) {
		runtime.GOMAXPROCS(1 + seed%3)
		rt := open(t, "cpu")
		checkOrderedChain(t, rt, seed)
		require.NoError(t, rt.Close())
	}
}
