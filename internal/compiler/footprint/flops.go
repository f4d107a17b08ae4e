package footprint

import (
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// This file counts a kernel's float operations for reports. That needs the trips of inner loops, which the analysis finds.

// guessedTrips stands for a loop's trips when two branches are compared.
const guessedTrips = 64

// maxFolded bounds both factors when a constant number of trips is multiplied into a count.
const maxFolded = 1 << 15

// noteTrips records how often a loop runs, given the Between in its counter's values.
func (a *analysis) noteTrips(l *ir.Loop, counter *atom) {
	if c, _ := l.Counter(); counter != nil && !ir.Leaves(c.Body) {
		a.trips[l] = counter.y.minus(counter.x).offset(1)
	}
}

// countFlops returns those of a point, the sum of its results included.
func (a *analysis) countFlops() []abi.Flops {
	all := a.flopsIn(a.k.Body)
	for i, r := range a.k.Desc.Results {
		if t := a.k.Results[i].T; r.Op == abi.Sum && t.IsFloat() {
			all = addFlops(all, abi.Flops{Count: 1, Single: t == ir.F32})
		}
	}
	return all
}

func (a *analysis) flopsIn(list []ir.Stmt) (all []abi.Flops) {
	for _, s := range list {
		for _, e := range ir.Exprs(s) {
			ir.Inspect(e, func(e ir.Expr) {
				all = addFlops(all, abi.Flops{Count: flopsOf(e), Single: e.Type() == ir.F32})
			})
		}
		switch s := s.(type) {
		case *ir.Accumulate:
			if s.To.T.IsFloat() {
				all = addFlops(all, abi.Flops{Count: 1, Single: s.To.T == ir.F32})
			}
		case *ir.If:
			all = addFlops(all, longer(a.flopsIn(s.Then), a.flopsIn(s.Else))...)
		case *ir.Block:
			all = addFlops(all, a.flopsIn(s.Body)...)
		case *ir.Loop:
			all = addFlops(all, a.flopsOfLoop(s)...)
		}
	}
	return all
}

func (a *analysis) flopsOfLoop(l *ir.Loop) []abi.Flops {
	body := a.flopsIn(l.Body)
	trips, known := a.trips[l]
	for i := range body {
		switch f := &body[i]; {
		case !known:
			f.Trips = []*abi.Expr{{Op: abi.Unknown}}
		case trips.isConst() && trips.c < maxFolded && f.Count < maxFolded:
			f.Count *= int(max(trips.c, 0))
		default:
			f.Trips = append(slices.Clip(f.Trips), trips.expr())
		}
	}
	return body
}

func flopsOf(e ir.Expr) int {
	c, ok := e.(*ir.Call)
	if !ok || !c.T.IsFloat() {
		return 0
	}
	switch c.Op {
	case ir.Add, ir.Sub, ir.Mul, ir.Div, ir.Sqrt:
		return 1
	case ir.FMA:
		return 2
	}
	return 0
}

// addFlops merges those that have the same type and loops.
func addFlops(all []abi.Flops, more ...abi.Flops) []abi.Flops {
	for _, f := range more {
		if f.Count == 0 {
			continue
		}
		at := slices.IndexFunc(all, func(g abi.Flops) bool {
			return g.Single == f.Single && slices.EqualFunc(g.Trips, f.Trips, func(x, y *abi.Expr) bool { return exprKey(x) == exprKey(y) })
		})
		if at < 0 {
			all = append(all, f)
		} else {
			all[at].Count += f.Count
		}
	}
	return all
}

// longer returns the branch that is likely to have more operations.
func longer(x, y []abi.Flops) []abi.Flops {
	guess := func(list []abi.Flops) (total float64) {
		for _, f := range list {
			count := float64(f.Count)
			for range f.Trips {
				count *= guessedTrips
			}
			total += count
		}
		return total
	}
	if guess(y) > guess(x) {
		return y
	}
	return x
}
