package tiling

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
)

func num(n int) *abi.Expr                     { return &abi.Expr{Op: abi.Const, N: n} }
func idx(a int) *abi.Expr                     { return &abi.Expr{Op: abi.Index, N: a} }
func bin(op abi.Op, x, y *abi.Expr) *abi.Expr { return &abi.Expr{Op: op, X: x, Y: y} }
func plus(x *abi.Expr, n int) *abi.Expr       { return bin(abi.Add, x, num(n)) }

func value(x *abi.Expr, p footprint.PerAxis) int {
	switch x.Op {
	case abi.Const:
		return x.N
	case abi.Index:
		return p[x.N]
	}
	a, b := value(x.X, p), value(x.Y, p)
	switch x.Op {
	case abi.Add:
		return a + b
	case abi.Mul:
		return a * b
	case abi.Div:
		return a / b
	case abi.Mod:
		return a % b
	case abi.Least:
		return min(a, b)
	}
	return max(a, b)
}

// model is a chain of calls that hash what they read into what they write.
type model struct {
	shape  footprint.Shape
	calls  []Call
	stages []Stage
	of     []*Call // by stage
	memory [][]uint64
}

func (m *model) Visit(stage int, b *footprint.Box) {
	hi := b.Hi
	for a := b.Rank; a < 3; a++ {
		hi[a] = 1
	}
	for p := b.Lo; p[0] < hi[0]; p[0]++ {
		for p[1] = b.Lo[1]; p[1] < hi[1]; p[1]++ {
			for p[2] = b.Lo[2]; p[2] < hi[2]; p[2]++ {
				m.point(stage, p)
			}
		}
	}
}

func (m *model) point(stage int, p footprint.PerAxis) {
	hash := uint64(stage)
next:
	for _, a := range m.of[stage].Accesses {
		at := 0
		for axis, x := range a.Index {
			i := value(x, p)
			if i < 0 || i >= m.shape[axis] {
				continue next
			}
			at = at*m.shape[axis] + i
		}
		cell := &m.memory[m.stages[stage].Stores[a.Array]][at]
		if hash = hash*1099511628211 + *cell; a.Write {
			*cell = hash
		}
	}
}

func (m *model) add(box footprint.Box, accesses ...abi.Access) {
	c := Call{Box: box, Classes: []int{0, 0, 1}, Shapes: []footprint.Shape{m.shape, m.shape, m.shape}}
	c.Accesses = footprint.Evaluate(&abi.Kernel{Accesses: accesses}, box, c.Shapes, nil)
	m.calls = append(m.calls, c)
}

// repeat lists the stages of some steps, with arrays 0 and 1 swapped after each.
func (m *model) repeat(steps int) *Geometry {
	g := Survey(m.calls, 0)
	for step := range steps {
		for i := range m.calls {
			m.stages = append(m.stages, Stage{Place: &g.Places[i], Box: m.calls[i].Box, Stores: []int{step % 2, 1 - step%2, 2}})
			m.of = append(m.of, &m.calls[i])
		}
	}
	return g
}

func (m *model) fill(n int) {
	m.memory = [][]uint64{make([]uint64, n), make([]uint64, n), make([]uint64, n)}
	for i := range 3 * n {
		m.memory[i%3][i/3] = uint64(i) * 0x9e3779b97f4a7c15
	}
}

// stepByStep returns what the stages leave if each runs whole, and fills the memory afresh.
func (m *model) stepByStep(cells int) [][]uint64 {
	m.fill(cells)
	defer m.fill(cells)
	for i := range m.stages {
		m.Visit(i, &m.stages[i].Box)
	}
	return m.memory
}

func randomModel(r *rand.Rand) (m *model, cells int) {
	m, cells = &model{}, 1
	rank := 1 + r.IntN(3)
	var dims footprint.PerAxis
	for a := range rank {
		dims[a] = [][]int{{600}, {40, 180}, {24, 20, 5}}[rank-1][a] + r.IntN(5)
		m.shape[a], cells = dims[a], cells*dims[a]
	}
	flat := rank == 2 && r.IntN(4) == 0
	if flat {
		m.shape = footprint.Shape{cells}
	}
	style := r.IntN(5)
	for call := range 1 + r.IntN(5) {
		box := footprint.Box{Rank: rank}
		for a := range rank {
			box.Lo[a], box.Hi[a] = r.IntN(3), dims[a]-r.IntN(3)
		}
		edge, out := -1, r.IntN(3)
		switch kind, axis := r.IntN(3), r.IntN(rank); {
		case call > 0 && kind == 0:
			edge, box.Lo[axis], box.Hi[axis] = axis, 0, 1
		case call > 0 && kind == 1: // a thin slab, which may lie inside the grid
			box.Lo[axis] = []int{0, dims[axis] - 2, r.IntN(dims[axis] - 1)}[r.IntN(3)]
			box.Hi[axis] = box.Lo[axis] + 1 + r.IntN(2)
		}
		access := func(array int, write bool, end int) abi.Access {
			var subs []*abi.Expr
			for a := range rank {
				x, n := idx(a), dims[a]
				switch by := r.IntN(3) - 1; {
				case a == edge:
					x = num(end * (n - 1))
				case write:
				case style == 0:
					x = bin(abi.Mod, plus(x, n+by), num(n))
				case style == 1:
					x = bin(abi.Most, bin(abi.Least, plus(x, by), num(n-1)), num(0))
				case style == 2 && array == 2:
					x = bin(abi.Div, plus(x, by), num(2))
				case style == 2 && out == 2:
					x = plus(bin(abi.Mul, x, num(2)), by)
				default:
					x = plus(x, by)
				}
				subs = append(subs, x)
			}
			if flat {
				subs = []*abi.Expr{bin(abi.Add, bin(abi.Mul, subs[0], num(dims[1])), subs[1])}
			}
			return abi.Access{Array: array, Write: write, Index: subs}
		}
		end := r.IntN(2)
		accesses := []abi.Access{access((out+1)%3, false, end), access((out+1+r.IntN(2))%3, false, end), access(out, true, end)}
		if edge >= 0 && r.IntN(2) == 0 {
			accesses = append(accesses, access(out, true, 1-end))
		}
		m.add(box, accesses...)
	}
	return m, cells
}

type shifted struct {
	*model
	by int
}

func (s shifted) Visit(stage int, b *footprint.Box) { s.model.Visit(stage+s.by, b) }

func TestRandomChainsMatchStepByStep(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	trials, fused := 300, 0
	if testing.Short() {
		trials = 40
	}
	for trial := range trials {
		m, cells := randomModel(r)
		g := m.repeat(1 + r.IntN(4))
		want := m.stepByStep(cells)
		var s Schedule
		var w Sweeper
		for done := 0; done < len(m.stages); {
			n := s.Build(g, m.stages[done:], Shape{Threads: 1 + r.IntN(9), Rows: 1 + r.IntN(5), Points: 20 + r.IntN(600)})
			for _, pieces := range s.Phases {
				for _, i := range r.Perm(len(pieces)) {
					w.Sweep(&s, &pieces[i], shifted{m, done})
				}
			}
			done, fused = done+n, fused+n-1
		}
		require.True(t, slices.EqualFunc(want, m.memory, slices.Equal), "trial %d", trial)
	}
	assert.Greater(t, fused, 2*trials)
}

func TestUsualChainsFuseWhole(t *testing.T) {
	const n = 4096
	y, x := idx(0), idx(1)
	at := func(array int, write bool, subs ...*abi.Expr) abi.Access {
		return abi.Access{Array: array, Write: write, Index: subs}
	}
	wrap := func(i *abi.Expr, by int) *abi.Expr { return bin(abi.Mod, plus(i, by), num(n)) }
	flat := bin(abi.Add, bin(abi.Mul, y, num(n)), x)
	inner := footprint.Box{Rank: 2, Lo: footprint.PerAxis{1, 1}, Hi: footprint.PerAxis{n - 1, n - 1}}
	for name, build := range map[string]func(m *model){
		"both walls in one call": func(m *model) {
			m.add(inner, at(0, true, y, x), at(1, false, plus(y, -1), plus(x, -1)), at(1, false, plus(y, 1), plus(x, 1)))
			m.add(footprint.Box{Rank: 1, Hi: footprint.PerAxis{n}},
				at(0, true, num(0), y), at(0, false, num(1), y), at(0, true, num(n-1), y), at(0, false, num(n-2), y))
		},
		"a call for each wall": func(m *model) {
			m.add(inner, at(0, true, y, x), at(1, false, plus(y, -1), plus(x, -1)), at(1, false, plus(y, 1), plus(x, 1)))
			for _, wall := range [][4]int{{0, 1, 1, n - 1}, {n - 1, n, 1, n - 1}, {1, n - 1, 0, 1}, {1, n - 1, n - 1, n}} {
				inward := func(axis int) int { return min(max(wall[2*axis], 1), n-2) - wall[2*axis] }
				m.add(footprint.Box{Rank: 2, Lo: footprint.PerAxis{wall[0], wall[2]}, Hi: footprint.PerAxis{wall[1], wall[3]}},
					at(0, true, y, x), at(0, false, plus(y, inward(0)), plus(x, inward(1))))
			}
		},
		"periodic": func(m *model) {
			m.add(footprint.Box{Rank: 2, Hi: footprint.PerAxis{n, n}},
				at(0, true, y, x), at(1, false, wrap(y, 1), wrap(x, 1)), at(1, false, wrap(y, n-1), wrap(x, n-1)))
		},
		"flat": func(m *model) {
			m.shape = footprint.Shape{n * n}
			m.add(inner, at(0, true, flat), at(1, false, plus(flat, n+1)), at(1, false, plus(flat, -n-1)))
		},
	} {
		m := &model{shape: footprint.Shape{n, n}}
		build(m)
		var s Schedule
		require.Equal(t, 16*len(m.calls), s.Build(m.repeat(16), m.stages, Shape{Threads: 64, Rows: 4, Points: 32768}), name)
		assert.GreaterOrEqual(t, len(s.Phases[0]), 64, name)
		assert.NotZero(t, s.axes[1].tile, name)
		assert.LessOrEqual(t, s.axes[1].right, 16, name)
		if name != "both walls in one call" { // that one makes the first axis a ring
			assert.LessOrEqual(t, s.axes[0].right, 16, name)
		}
	}
}
