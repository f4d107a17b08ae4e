package footprint

import (
	"fmt"

	"github.com/troika/troika/abi"
)

// small bounds every number in an affine subscript, so that no sum of a few products
// can overflow.
const small = 1 << 30

// uniform is a value that is the same at every point: a constant, plus an expression
// in the scalars and lengths unless that is nil.
type uniform struct {
	constant int
	varying  *abi.Expr
}

// affine is a subscript that is a multiple of each loop index, plus an offset, plus a
// multiple of each of some inner loops' variables.
type affine struct {
	coef   [abi.MaxAxes]uniform
	offset uniform
	inner  []innerLoop
}

type innerLoop struct{ scale, from, to uniform }

func (u uniform) expr() *abi.Expr {
	constant := &abi.Expr{Op: abi.Const, N: u.constant}
	if u.varying == nil {
		return constant
	}
	return &abi.Expr{Op: abi.Add, X: u.varying, Y: constant}
}

func (u uniform) plus(v uniform) uniform {
	sum := uniform{u.constant + v.constant, u.varying}
	switch {
	case abs(sum.constant) >= small:
		return uniform{varying: &abi.Expr{Op: abi.Add, X: u.expr(), Y: v.expr()}}
	case u.varying == nil:
		sum.varying = v.varying
	case v.varying != nil:
		sum.varying = &abi.Expr{Op: abi.Add, X: u.varying, Y: v.varying}
	}
	return sum
}

func (u uniform) times(v uniform) uniform {
	switch {
	case u == uniform{} || v == uniform{constant: 1}:
		return u
	case v == uniform{} || u == uniform{constant: 1}:
		return v
	case u.varying == nil && v.varying == nil && abs(u.constant*v.constant) < small:
		return uniform{constant: u.constant * v.constant}
	}
	return uniform{varying: &abi.Expr{Op: abi.Mul, X: u.expr(), Y: v.expr()}}
}

func (a *affine) isUniform() bool { return a.coef == [abi.MaxAxes]uniform{} && len(a.inner) == 0 }

func (a affine) plus(b affine) affine {
	for axis := range a.coef {
		a.coef[axis] = a.coef[axis].plus(b.coef[axis])
	}
	a.offset, a.inner = a.offset.plus(b.offset), append(a.inner[:len(a.inner):len(a.inner)], b.inner...)
	return a
}

func (a affine) times(k uniform) affine {
	product := affine{offset: a.offset.times(k)}
	for axis, c := range a.coef {
		product.coef[axis] = c.times(k)
	}
	for _, l := range a.inner {
		product.inner = append(product.inner, innerLoop{l.scale.times(k), l.from, l.to})
	}
	return product
}

// asAffine returns the affine form of a subscript, if it has one.
func asAffine(x *abi.Expr) (a affine, ok bool) {
	switch {
	case x == nil || x.Op == abi.Unknown:
		return a, false
	case x.Op == abi.Const:
		return affine{offset: uniform{constant: x.N}}, -small < x.N && x.N < small
	case x.Op == abi.Index:
		a.coef[x.N].constant = 1
		return a, true
	case x.Op == abi.Scalar || x.Op == abi.Len:
		return affine{offset: uniform{varying: x}}, true
	}
	left, leftOK := asAffine(x.X)
	right, rightOK := asAffine(x.Y)
	switch {
	case !leftOK || !rightOK:
		return a, false
	case x.Op == abi.Add:
		return left.plus(right), true
	case x.Op == abi.Sub:
		return left.plus(right.times(uniform{constant: -1})), true
	case x.Op == abi.Mul && right.isUniform():
		return left.times(right.offset), true
	case x.Op == abi.Mul && left.isUniform():
		return right.times(left.offset), true
	case !left.isUniform() || !right.isUniform():
		return a, false
	case x.Op == abi.Between:
		return affine{inner: []innerLoop{{uniform{constant: 1}, left.offset, right.offset}}}, true
	}
	return affine{offset: uniform{varying: x}}, x.Op == abi.Div || x.Op == abi.Least || x.Op == abi.Most
}

// family names the subscripts that differ from a only by a constant.
func (a *affine) family() string {
	text := exprText(a.offset.varying)
	for _, c := range a.coef {
		text += exprText(c.expr())
	}
	for _, l := range a.inner {
		text += exprText(l.scale.expr()) + exprText(l.from.expr()) + exprText(l.to.expr())
	}
	return text
}

func exprText(x *abi.Expr) string {
	if x == nil {
		return "."
	}
	return fmt.Sprintf("(%d %d %d%s%s)", x.Op, x.N, x.M, exprText(x.X), exprText(x.Y))
}

// arguments gives uniforms their values for one call.
type arguments struct {
	shapes   []Shape
	scalars  []uint64
	tooLarge bool // some value was not small, or not defined
}

func (e *arguments) value(u uniform) int {
	if u.varying == nil {
		return u.constant
	}
	return e.varyingValue(u)
}

// varyingValue stands apart so that value is inlined.
func (e *arguments) varyingValue(u uniform) int { return e.keep(u.constant + e.eval(u.varying)) }

func (e *arguments) keep(n int) int {
	if n <= -small || n >= small {
		e.tooLarge = true
		return 0
	}
	return n
}

func (e *arguments) eval(x *abi.Expr) int {
	switch x.Op {
	case abi.Const:
		return x.N
	case abi.Scalar:
		return e.keep(ScalarValue(x, e.scalars))
	case abi.Len:
		return e.keep(e.shapes[x.N][x.M])
	}
	left, right := e.eval(x.X), e.eval(x.Y)
	switch {
	case x.Op == abi.Add:
		return e.keep(left + right)
	case x.Op == abi.Sub:
		return e.keep(left - right)
	case x.Op == abi.Mul:
		return e.keep(left * right)
	case x.Op == abi.Least:
		return min(left, right)
	case x.Op == abi.Most:
		return max(left, right)
	case right == 0:
		return e.keep(small)
	}
	return left / right
}

// line is an affine subscript in numbers: coef·i plus an offset from lo to hi.
type line struct {
	coef   PerAxis
	lo, hi int
}

func (e *arguments) line(a *affine) line {
	offset := e.value(a.offset)
	l := line{PerAxis{e.value(a.coef[0]), e.value(a.coef[1]), e.value(a.coef[2]), e.value(a.coef[3])}, offset, offset}
	for _, inner := range a.inner {
		scale := e.value(inner.scale)
		first, last := e.keep(scale*e.value(inner.from)), e.keep(scale*e.value(inner.to))
		l.lo, l.hi = l.lo+min(first, last), l.hi+max(first, last)
	}
	return l
}

// reach returns the least and greatest values over a box whose bounds are small.
func (l *line) reach(box *Box) (lo, hi int) {
	lo, hi = l.lo, l.hi
	for axis := range box.Rank {
		first, last := l.coef[axis]*box.Lo[axis], l.coef[axis]*(box.Hi[axis]-1)
		lo, hi = lo+min(first, last), hi+max(first, last)
	}
	return lo, hi
}
