package footprint

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
)

func num(n int) *abi.Expr                     { return &abi.Expr{Op: abi.Const, N: n} }
func idx(a int) *abi.Expr                     { return &abi.Expr{Op: abi.Index, N: a} }
func bin(op abi.Op, x, y *abi.Expr) *abi.Expr { return &abi.Expr{Op: op, X: x, Y: y} }
func plus(x *abi.Expr, n int) *abi.Expr       { return bin(abi.Add, x, num(n)) }
func times(x *abi.Expr, n int) *abi.Expr      { return bin(abi.Mul, x, num(n)) }

func evaluate(box Box, subs ...*abi.Expr) *Access {
	k := &abi.Kernel{Accesses: []abi.Access{{Index: subs}}}
	return &Evaluate(k, box, nil, nil)[0]
}

func randomExpr(r *rand.Rand, depth int) *abi.Expr {
	if depth == 0 || r.IntN(6) == 0 {
		if r.IntN(3) == 0 {
			return num(r.IntN(9) - 2)
		}
		return idx(r.IntN(2))
	}
	op := abi.Between + abi.Op(r.IntN(int(abi.Either-abi.Between)+1))
	if r.IntN(2) == 0 || op == abi.Shl || op == abi.Shr {
		return bin(op, randomExpr(r, depth-1), num(r.IntN(8)-1))
	}
	return bin(op, randomExpr(r, depth-1), randomExpr(r, depth-1))
}

// values lists all that x can be at a point.
func values(x *abi.Expr, p [2]int) map[int]bool {
	switch x.Op {
	case abi.Const:
		return map[int]bool{x.N: true}
	case abi.Index:
		return map[int]bool{p[x.N]: true}
	}
	out, ys := map[int]bool{}, values(x.Y, p)
	for a := range values(x.X, p) {
		for b := range ys {
			switch {
			case x.Op == abi.Between:
				for v := a; v <= min(b, a+40); v++ {
					out[v] = true
				}
			case x.Op == abi.Add:
				out[a+b] = true
			case x.Op == abi.Sub:
				out[a-b] = true
			case x.Op == abi.Mul:
				out[a*b] = true
			case x.Op == abi.Div && b != 0:
				out[a/b] = true
			case x.Op == abi.Mod && b != 0:
				out[a%b] = true
			case x.Op == abi.Shl && b >= 0:
				out[a<<b] = true
			case x.Op == abi.Shr && b >= 0:
				out[a>>b] = true
			case x.Op == abi.Least:
				out[min(a, b)] = true
			case x.Op == abi.Most:
				out[max(a, b)] = true
			case x.Op == abi.Either:
				out[a], out[b] = true, true
			}
		}
	}
	return out
}

func eachPoint(box Box, f func(p [2]int)) {
	for y := box.Lo[0]; y < box.Hi[0]; y++ {
		for x := box.Lo[1]; x < box.Hi[1]; x++ {
			if box.Checker == 0 || (y+x)&1 == box.Checker-1 {
				f([2]int{y, x})
			}
		}
	}
}

func TestRandomSubscriptsAreBounded(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	const n = 40
	layout := &Layout{ElemSize: 8, Rank: 1, Len: Shape{n}, Stride: Shape{1}}
	for trial := range 6000 {
		box := Box{Rank: 2, Lo: PerAxis{r.IntN(6) - 2, r.IntN(4)}, Checker: r.IntN(3)}
		box.Hi = PerAxis{box.Lo[0] + 1 + r.IntN(6), box.Lo[1] + 1 + r.IntN(3)}
		ex, ey := randomExpr(r, 3), randomExpr(r, 2)
		x, y := evaluate(box, ex), evaluate(box, ey)
		collide := false
		eachPoint(box, func(p [2]int) {
			rows := x.Subs[0].Rows(&Box{Rank: 2, Lo: PerAxis{p[0], p[1]}, Hi: PerAxis{p[0] + 1, p[1] + 1}}, n)
			reached := values(ex, p)
			for v := range reached {
				if v >= 0 && v < n {
					require.True(t, rows[0][0] <= v && v < rows[0][1] || rows[1][0] <= v && v < rows[1][1],
						"trial %d: %d at %v is outside %v", trial, v, p, rows)
				}
			}
			eachPoint(box, func(q [2]int) {
				for v := range values(ey, q) {
					collide = collide || p != q && reached[v] && v >= 0 && v < n
				}
			})
		})
		if collide {
			require.True(t, Collide(&box, x, y, layout, layout), "trial %d", trial)
		}
	}
}

func TestCollide(t *testing.T) {
	const n = 1 << 20
	y, x := idx(0), idx(1)
	flat := bin(abi.Add, times(y, n), x)
	inner := &abi.Expr{Op: abi.Between, N: 1, X: num(0), Y: num(8)}
	wrap := func(i *abi.Expr, by int) *abi.Expr { return bin(abi.Mod, plus(i, by), num(n)) }
	type subs = []*abi.Expr
	for name, c := range map[string]struct {
		write, other subs
		checker      int
		want         bool
	}{
		"flat":               {write: subs{flat}},
		"interleaved":        {write: subs{times(flat, 2)}, other: subs{plus(times(flat, 2), 1)}},
		"planes":             {write: subs{bin(abi.Add, times(inner, n*n), flat)}},
		"records":            {write: subs{bin(abi.Add, times(flat, 9), inner)}},
		"records too close":  {write: subs{bin(abi.Add, times(flat, 8), inner)}, want: true},
		"diagonal":           {write: subs{bin(abi.Add, y, x)}, want: true},
		"halved":             {write: subs{y, bin(abi.Div, x, num(2))}, want: true},
		"gathered":           {write: subs{y, {Op: abi.Unknown}}, want: true},
		"rotated":            {write: subs{wrap(y, 1), wrap(x, n-1)}},
		"reversed":           {write: subs{bin(abi.Sub, num(n-1), y), x}},
		"transposed":         {write: subs{y, x}, other: subs{x, y}, want: true},
		"neighbour":          {write: subs{y, x}, other: subs{y, plus(x, 1)}, want: true},
		"red-black":          {write: subs{y, x}, other: subs{y, plus(x, 1)}, checker: 1},
		"red-black periodic": {write: subs{y, x}, other: subs{wrap(y, n-1), x}, checker: 2},
		"red-black clamped":  {write: subs{y, x}, other: subs{bin(abi.Most, plus(y, -1), num(0)), x}, checker: 2},
		"red-black corner":   {write: subs{y, x}, other: subs{plus(y, 1), plus(x, 1)}, checker: 1, want: true},
	} {
		box := Box{Rank: 2, Hi: PerAxis{n, n}, Checker: c.checker}
		layout := &Layout{ElemSize: 1, Rank: 1, Len: Shape{10 * n * n}, Stride: Shape{1}}
		if len(c.write) == 2 {
			layout = &Layout{ElemSize: 1, Rank: 2, Len: Shape{n, n}, Stride: Shape{n, 1}}
		}
		if c.other == nil {
			c.other = c.write
		}
		assert.Equal(t, c.want, Collide(&box, evaluate(box, c.write...), evaluate(box, c.other...), layout, layout), name)
	}
}

func TestHalos(t *testing.T) {
	const n = 100
	box, part := Box{Rank: 1, Hi: PerAxis{n}}, &Box{Rank: 1, Hi: PerAxis{10}}
	rows := func(x *abi.Expr) [2][2]int { return evaluate(box, x).Subs[0].Rows(part, n) }
	assert.Equal(t, [2][2]int{{99, 100}, {0, 9}}, rows(bin(abi.Mod, plus(idx(0), n-1), num(n))))
	assert.Equal(t, [2]int{1, 11}, rows(bin(abi.Least, plus(idx(0), 1), num(n-1)))[0])
	assert.Equal(t, [2]int{0, 6}, rows(bin(abi.Div, plus(idx(0), 1), num(2)))[0])
}

func TestShares(t *testing.T) {
	block := func(at int) *Layout {
		return &Layout{Address: 4096 + 8*at, ElemSize: 8, Rank: 2, Len: Shape{50, 50}, Stride: Shape{100, 1}}
	}
	assert.False(t, Shares(block(0), block(50)))
	assert.True(t, Shares(block(0), block(49)))
	assert.True(t, Shares(block(50), block(4999)))
}

func TestReachHoldsEveryElement(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for trial := range 3000 {
		box := Box{Rank: 2, Lo: PerAxis{r.IntN(6) - 2, r.IntN(4)}}
		box.Hi = PerAxis{box.Lo[0] + 1 + r.IntN(6), box.Lo[1] + 1 + r.IntN(3)}
		x, loop := randomExpr(r, 2), r.IntN(2)
		element, point := Scale{1 + r.IntN(3), 1 + r.IntN(3)}, Scale{1 + r.IntN(3), 1 + r.IntN(3)}
		reach, _ := evaluate(box, x).Subs[0].Reach(&box, element, loop, point, 0)
		eachPoint(box, func(p [2]int) {
			for v := range values(x, p) {
				d := FloorDiv(v*element.Num, element.Den) - FloorDiv(p[loop]*point.Num, point.Den)
				require.True(t, reach == Everywhere || reach.Lo <= d && d <= reach.Hi, "trial %d: %d is outside %v", trial, d, reach)
			}
		})
	}
}

func TestOnlyStencilsReachUniformly(t *testing.T) {
	box := Box{Rank: 2, Hi: PerAxis{4, 4}}
	for name, c := range map[string]struct {
		x       *abi.Expr
		want    Interval
		uniform bool
	}{
		"x-1":        {plus(idx(1), -1), IntervalOf(-1, -1), true},
		"max(x-1,0)": {bin(abi.Most, plus(idx(1), -1), num(0)), IntervalOf(-1, 0), true},
		"2*x":        {times(idx(1), 2), IntervalOf(0, 3), false},
		"y":          {idx(0), IntervalOf(-3, 3), false},
		"(x+1)%4":    {bin(abi.Mod, plus(idx(1), 1), num(4)), IntervalOf(-3, 3), false},
	} {
		got, uniform := evaluate(box, c.x).Subs[0].Reach(&box, Unscaled, 1, Unscaled, 0)
		assert.Equal(t, c.want, got, name)
		assert.Equal(t, c.uniform, uniform, name)
	}
}

func TestOverwrites(t *testing.T) {
	write := func(offset, size int, sure bool) Access {
		return Access{Access: &abi.Access{Write: true, Unchecked: sure, Offset: offset, Size: size}}
	}
	whole, all := []Access{write(0, 0, true)}, &Box{}
	assert.True(t, Overwrites(all, whole, 0, 16))
	assert.True(t, Overwrites(all, []Access{write(8, 8, true), write(0, 8, true)}, 0, 16), "every field")
	assert.False(t, Overwrites(all, []Access{write(0, 4, true), write(8, 8, true)}, 0, 16), "a gap")
	assert.False(t, Overwrites(all, []Access{write(0, 0, false)}, 0, 16), "under a condition")
	assert.False(t, Overwrites(&Box{Checker: 1}, whole, 0, 16), "one colour")
	assert.False(t, Overwrites(all, whole, 1, 16), "another array")
}
