package everyday

import (
	"math"
	"slices"

	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

// push offers a vertex's distance to each of its neighbours.
//
//troika:kernel accumulate=best
func push(v int, best, distance, starts, edges []int32) {
	for _, w := range edges[starts[v]:starts[v+1]] {
		best[w] = min(best[w], distance[v]+1)
	}
}

type group struct {
	Least, Most int32
	Count, Sum  int64
}

//troika:kernel accumulate=groups
func summarise(i int, groups []group, keys, values []int32) {
	k, v := keys[i], values[i]
	groups[k].Count++
	groups[k].Least = min(groups[k].Least, v)
	groups[k].Most = max(groups[k].Most, v)
	groups[k].Sum += int64(v)
}

// accumulated makes both forms of a loop that accumulates in bins, each of which starts as empty. In plain
// Go every goroutine has bins of its own.
func accumulated[T any](r *race, n, bins int, empty T, join func(a, b T) T, part func(own []T, lo, hi int)) *hybrid.Array[T] {
	a, want := out[T](r, bins)
	start := slices.Repeat([]T{empty}, bins)
	own := append([][]T{want}, made(r.threads-1, func(int) []T { return make([]T, bins) })...)
	r.before = func() error { return a.Write(start) }
	r.points, r.plain = n, func() {
		rig.Parallel(r.threads, 0, n, func(i, lo, hi int) {
			copy(own[i], start)
			part(own[i], lo, hi)
		})
		for _, other := range own[1:] {
			for k := range want {
				want[k] = join(want[k], other[k])
			}
		}
	}
	return a
}

func groupBy(groups int) func(r *race, n int) {
	return func(r *race, n int) {
		keys, values := made(n, func(int) int32 { return r.Int32N(int32(groups)) }), made(n, func(int) int32 { return r.Int32() })
		join := func(a, b group) group {
			return group{min(a.Least, b.Least), max(a.Most, b.Most), a.Count + b.Count, a.Sum + b.Sum}
		}
		a := accumulated(r, n, groups, group{Least: math.MaxInt32}, join, func(own []group, lo, hi int) {
			for i := lo; i < hi; i++ {
				g, v := &own[keys[i]], values[i]
				g.Count, g.Least, g.Most, g.Sum = g.Count+1, min(g.Least, v), max(g.Most, v), g.Sum+int64(v)
			}
		})
		r.call = summariseOver(all(n), a, in(r, keys), in(r, values))
	}
}

var keyedLoops = []loop{
	{"push", func(r *race, n int) {
		g := newGraph(r, n)
		distance := made(g.vertices, func(int) int32 { return r.Int32N(1000) })
		a := accumulated(r, g.vertices, g.vertices, math.MaxInt32, func(a, b int32) int32 { return min(a, b) }, func(own []int32, lo, hi int) {
			for v := lo; v < hi; v++ {
				push(v, own, distance, g.starts, g.edges)
			}
		})
		r.call = pushOver(all(g.vertices), a, in(r, distance), in(r, g.starts), in(r, g.edges))
	}},
	{"few-groups", groupBy(100)},
	{"many-groups", groupBy(10_000)},
}
