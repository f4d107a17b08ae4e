package cgen

import (
	"math"

	"github.com/troika/troika/internal/compiler/ir"
)

// interval bounds an integer. Floats cannot overflow, and are exact wherever an
// interval is narrower than its type.
type interval struct{ lo, hi float64 }

func rangeOf(t ir.Type) interval {
	if !t.IsInt() {
		return interval{-inf, inf}
	}
	lo, hi := t.Range()
	return interval{float64(lo), float64(hi)}
}

func (v interval) inside(w interval) bool { return w.lo <= v.lo && v.hi <= w.hi }
func (v interval) fits(t ir.Type) bool    { return v.exact() && v.inside(rangeOf(t)) }
func (v interval) exact() bool            { return -0x1p53 < v.lo && v.hi < 0x1p53 }

// within returns the bounds once the value has wrapped to a t.
func (v interval) within(t ir.Type) interval {
	if v.fits(t) {
		return v
	}
	return rangeOf(t)
}

// bound returns the interval of op's result, before it wraps.
func bound(op ir.Op, args []*node) interval {
	x, y := args[0].bounds, args[len(args)-1].bounds
	corners := func(f func(a, b float64) float64) interval {
		a, b, c, d := f(x.lo, y.lo), f(x.lo, y.hi), f(x.hi, y.lo), f(x.hi, y.hi)
		return interval{min(a, b, c, d), max(a, b, c, d)}
	}
	switch {
	case op == ir.Select:
		x = args[1].bounds
		return interval{min(x.lo, y.lo), max(x.hi, y.hi)}
	case op == ir.Min:
		return interval{min(x.lo, y.lo), min(x.hi, y.hi)}
	case op == ir.Max:
		return interval{max(x.lo, y.lo), max(x.hi, y.hi)}
	case op == ir.And && x.lo >= 0 && y.lo >= 0:
		return interval{0, min(x.hi, y.hi)}
	case op == ir.And && y.lo >= 0:
		return interval{0, y.hi}
	case op == ir.Rem && y.lo > 0 && x.lo >= 0:
		return interval{0, y.hi - 1}
	case op == ir.Rem && y.lo > 0:
		return interval{1 - y.hi, y.hi - 1}
	case op == ir.Shr && y.inside(interval{0, 63}):
		v := corners(func(a, b float64) float64 { return math.Floor(math.Ldexp(a, -int(b))) })
		if x.hi >= 0x1p63 { // which stands for one less
			v.hi--
		}
		return v
	case !x.exact() || !y.exact():
	case op == ir.Convert:
		return x
	case op == ir.Neg:
		return interval{-x.hi, -x.lo}
	case op == ir.Add:
		return interval{x.lo + y.lo, x.hi + y.hi}
	case op == ir.Sub:
		return interval{x.lo - y.hi, x.hi - y.lo}
	case op == ir.Mul:
		return corners(func(a, b float64) float64 { return a * b })
	case op == ir.Shl && y.inside(interval{0, 63}):
		return corners(func(a, b float64) float64 { return math.Ldexp(a, int(b)) })
	case op == ir.Div && y.lo > 0:
		return corners(func(a, b float64) float64 { return math.Trunc(a / b) })
	case op == ir.Div:
		return interval{-max(-x.lo, x.hi), max(-x.lo, x.hi)}
	case (op == ir.Or || op == ir.Xor) && x.lo >= 0 && y.lo >= 0:
		_, bits := math.Frexp(max(x.hi, y.hi))
		return interval{0, math.Ldexp(1, bits) - 1}
	}
	return interval{-inf, inf}
}

// decided reports whether intervals alone settle a comparison, and how.
func decided(op ir.Op, x, y interval) (result, ok bool) {
	if !x.exact() || !y.exact() {
		return false, false
	}
	switch op {
	case ir.Lt:
		return x.hi < y.lo, x.hi < y.lo || x.lo >= y.hi
	case ir.Ge:
		return x.lo >= y.hi, x.hi < y.lo || x.lo >= y.hi
	case ir.Gt, ir.Le:
		return decided(op.Mirrored(), y, x)
	}
	return op == ir.Ne, x.hi < y.lo || y.hi < x.lo
}
