package ordered

import (
	"math/rand/v2"
	"slices"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

// lowerMatrix returns the part below the diagonal of a banded sparse matrix, by rows.
func lowerMatrix(n int) (values []float64, starts, columns []int32) {
	const perRow, band = 8, 2000
	for i := range n {
		starts = append(starts, int32(len(columns)))
		for k := range perRow {
			if column := i - 1 - int(band*(rig.Noise(4, i*perRow+k)-1)); column >= 0 {
				values, columns = append(values, rig.Noise(5, len(columns))/32), append(columns, int32(column))
			}
		}
	}
	return values, append(starts, int32(len(columns))), columns
}

func triangularSolve(e *env, n int) harness.Comparison {
	values, starts, columns := lowerMatrix(n)
	start := make([]float64, n)
	x := array(e, start)
	call := solveRowOver(hybrid.Range1(0, n), x, array(e, noise(3, n)), array(e, values), array(e, starts), array(e, columns))
	return harness.Comparison{
		Work: float64(runs*len(values)) / 1e9, Unit: "Gentry/s", Target: harness.AtLeast(1),
		Troika: troika(e, x, start, call), Peers: []harness.Contender{e.b.Peer("serial C", peer, "triangular-solve", n, runs)},
	}
}

// plainGo times a loop over 0 to n on some goroutines. It changes data, which begins as start.
func plainGo[T int32 | float64](name string, goroutines, n int, start []T, loop func(data []T, lo, hi int)) harness.Contender {
	data := slices.Clone(start)
	return harness.Timed(name,
		func() error { copy(data, start); return nil },
		func() error {
			for range runs {
				rig.Parallel(goroutines, 0, n, func(_, lo, hi int) { loop(data, lo, hi) })
			}
			return nil
		},
		func() (uint64, error) { return harness.Checksum(data), nil })
}

// againstGo compares with a loop whose author knows that its points are independent.
func againstGo(e *env, n int, start []float64, ours harness.Contender, loop func(data []float64, lo, hi int)) harness.Comparison {
	return harness.Comparison{
		Work: float64(runs*n) / 1e6, Unit: "Mpoint/s", Target: harness.AtLeast(0.9), Troika: ours,
		Peers: []harness.Contender{plainGo("goroutines", e.b.Threads(), n, start, loop), plainGo("one goroutine", 1, n, start, loop)},
	}
}

func permutation(e *env, n int) harness.Comparison {
	order := rand.New(rand.NewPCG(1, 2)).Perm(n)
	at, in, start := fill(n, func(i int) int32 { return int32(order[i]) }), noise(0, n), make([]float64, n)
	out := array(e, start)
	ours := troika(e, out, start, permuteOver(hybrid.Range1(0, n), out, array(e, in), array(e, at)))
	return againstGo(e, n, start, ours, func(out []float64, lo, hi int) {
		for i := lo; i < hi; i++ {
			permute(i, out, in, at)
		}
	})
}

// heavyScatter writes a quarter of its elements more than once, so only one goroutine gives the plain loop's result.
func heavyScatter(e *env, n int) harness.Comparison {
	at, in, start := fill(n, func(i int) int32 { return int32(float64(n) * (rig.Noise(7, i) - 1)) }), noise(0, n), make([]float64, n)
	out := array(e, start)
	ours := troika(e, out, start, placeRootOver(hybrid.Range1(0, n), out, array(e, in), array(e, at)))
	theirs := plainGo("one goroutine", 1, n, start, func(out []float64, _, _ int) {
		for i := range n {
			placeRoot(i, out, in, at)
		}
	})
	return harness.Comparison{Work: float64(runs*n) / 1e6, Unit: "Mpoint/s", Target: harness.AtLeast(0.9), Troika: ours, Peers: []harness.Contender{theirs}}
}

func scaledRows(e *env, n int) harness.Comparison {
	start, starts, _ := lowerMatrix(n)
	values, by := array(e, start), noise(0, n)
	ours := troika(e, values, start, scaleRowOver(hybrid.Range1(0, n), values, array(e, by), array(e, starts)))
	return againstGo(e, n, start, ours, func(values []float64, lo, hi int) {
		for i := lo; i < hi; i++ {
			scaleRow(i, values, by, starts)
		}
	})
}

// cellLists has about eight particles in a cell. Only one goroutine gives the plain loop's lists.
func cellLists(e *env, n int) harness.Comparison {
	const room = 32
	cells := n / 8
	cell := fill(n, func(i int) int32 { return int32(float64(cells) * (rig.Noise(6, i) - 1)) })
	start, count := make([]int32, cells*room), make([]int32, cells)
	slots, counts := array(e, start, cells, room), array(e, count)
	ours := troika(e, slots, start, zeroOver(hybrid.Range1(0, cells), counts), claimOver(hybrid.Range1(0, n), slots, counts, array(e, cell)))
	theirs := plainGo("one goroutine", 1, n, start, func(slots []int32, _, _ int) {
		clear(count)
		for i, c := range cell {
			slots[c*room+count[c]] = int32(i)
			count[c]++
		}
	})
	return harness.Comparison{Work: float64(runs*n) / 1e6, Unit: "Mpoint/s", Target: harness.AtLeast(0.9), Troika: ours, Peers: []harness.Contender{theirs}}
}
