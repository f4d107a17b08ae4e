package everyday

import (
	"slices"

	"github.com/troika/troika/hybrid"
)

// reach is a step of a breadth-first search, in which each vertex looks for a neighbour on the frontier.
//
//troika:kernel
func reach(v int, next, depth, starts, edges []int32, level int32) {
	d := depth[v]
	if d < 0 {
		for _, w := range edges[starts[v]:starts[v+1]] {
			if depth[w] == level {
				d = level + 1
				break
			}
		}
	}
	next[v] = d
}

// spread is a step of connected components.
//
//troika:kernel
func spread(v int, next, label, starts, edges []int32) {
	least := label[v]
	for e := starts[v]; e < starts[v+1]; e++ {
		least = min(least, label[edges[e]])
	}
	next[v] = least
}

// triangles merges the sorted neighbours of an edge's two ends.
//
//troika:kernel reduce=sum
func triangles(e int, from, edges, starts []int32) (n int) {
	u, v := from[e], edges[e]
	i, j := starts[u], starts[v]
	for i < starts[u+1] && j < starts[v+1] {
		switch a, b := edges[i], edges[j]; {
		case a < b:
			i++
		case a > b:
			j++
		default:
			n, i, j = n+1, i+1, j+1
		}
	}
	return n
}

//troika:kernel
func findRoot(v int, root, parent []int32) {
	p := int32(v)
	for parent[p] != p {
		p = parent[p]
	}
	root[v] = p
}

//troika:kernel reduce=sum
func clashes(e int, from, edges []int32, colour []uint8) int {
	if colour[from[e]] == colour[edges[e]] {
		return 1
	}
	return 0
}

// shortcut is a step of Floyd and Warshall's shortest paths.
//
//troika:kernel
func shortcut(i, j int, next, d [][]int32, k int) { next[i][j] = min(d[i][j], d[i][k]+d[k][j]) }

// graph has the edges of each vertex in order.
type graph struct {
	vertices            int
	starts, from, edges []int32
}

// newGraph has about n edges. Most are short, as in a mesh.
func newGraph(r *race, n int) graph {
	g := graph{vertices: n / 8, starts: []int32{0}}
	for v := range g.vertices {
		ends := made(1+r.IntN(15), func(int) int32 { return int32((v + r.IntN([]int{64, 64, 64, g.vertices}[r.IntN(4)])) % g.vertices) })
		slices.Sort(ends)
		for _, w := range slices.Compact(ends) {
			g.from, g.edges = append(g.from, int32(v)), append(g.edges, w)
		}
		g.starts = append(g.starts, int32(len(g.edges)))
	}
	return g
}

var graphLoops = []loop{
	{"breadth-first", func(r *race, n int) {
		g := newGraph(r, n)
		depth := made(g.vertices, func(int) int32 { return max(r.Int32N(12)-8, -1) })
		a, next := out[int32](r, g.vertices)
		r.call = reachOver(all(g.vertices), a, in(r, depth), in(r, g.starts), in(r, g.edges), 3)
		r.each(g.vertices, func(lo, hi int) {
			for v := lo; v < hi; v++ {
				reach(v, next, depth, g.starts, g.edges, 3)
			}
		})
	}},
	{"components", func(r *race, n int) {
		g := newGraph(r, n)
		label := made(g.vertices, func(int) int32 { return r.Int32() })
		a, next := out[int32](r, g.vertices)
		r.call = spreadOver(all(g.vertices), a, in(r, label), in(r, g.starts), in(r, g.edges))
		r.each(g.vertices, func(lo, hi int) {
			for v := lo; v < hi; v++ {
				spread(v, next, label, g.starts, g.edges)
			}
		})
	}},
	{"triangles", func(r *race, n int) {
		g := newGraph(r, n/8)
		count := joined(r, len(g.edges), add, func(lo, hi int) (n int) {
			for e := lo; e < hi; e++ {
				n += triangles(e, g.from, g.edges, g.starts)
			}
			return n
		})
		r.call = trianglesOver(all(len(g.edges)), in(r, g.from), in(r, g.edges), in(r, g.starts), count)
	}},
	{"find-root", func(r *race, n int) {
		n /= 4
		parent := made(n, func(v int) int32 { return r.Int32N(int32(v) + 1) })
		a, root := out[int32](r, n)
		r.call = findRootOver(all(n), a, in(r, parent))
		r.each(n, func(lo, hi int) {
			for v := lo; v < hi; v++ {
				findRoot(v, root, parent)
			}
		})
	}},
	{"colour-clashes", func(r *race, n int) {
		g := newGraph(r, n)
		colour := made(g.vertices, func(int) uint8 { return uint8(r.IntN(16)) })
		count := joined(r, len(g.edges), add, func(lo, hi int) (n int) {
			for e := lo; e < hi; e++ {
				n += clashes(e, g.from, g.edges, colour)
			}
			return n
		})
		r.call = clashesOver(all(len(g.edges)), in(r, g.from), in(r, g.edges), in(r, colour), count)
	}},
	{"shortest-paths", func(r *race, n int) {
		const width, k = 1000, 2
		rows := n / width
		d := made(rows*width, func(int) int32 { return r.Int32N(1000) })
		a, next := out[int32](r, len(d), rows, width)
		r.call = shortcutOver(hybrid.Range2(0, rows, 0, width), a, in(r, d, rows, width), k)
		r.each(rows, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				to, row, via := next[i*width:][:width], d[i*width:][:width], d[k*width:][:width]
				for j := range to {
					to[j] = min(row[j], row[k]+via[j])
				}
			}
		})
		r.points = len(d)
	}},
}
