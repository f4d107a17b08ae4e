package cgen

import (
	"fmt"
	"math"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// Narrow returns k's point function in 32-bit subscripts, or nil if that would save
// a point neither a check nor a division.
func Narrow(k *ir.Kernel) *abi.Narrow {
	n := &narrowing{
		k: k, values: map[*ir.Var]ir.Expr{}, formulas: map[ir.Expr]*formula{}, conditionOf: map[string]int{},
		narrow: map[ir.Expr]bool{}, remainders: map[ir.Expr]remainder{}, divisors: map[string]bool{}, proved: map[ir.Stmt]bool{},
	}
	ir.Walk(k.Body, func(s ir.Stmt) {
		if a, ok := s.(*ir.Assign); ok && a.Var.Once {
			n.values[a.Var] = a.Value
		}
	})
	ir.InspectAll(k.Body, func(e ir.Expr) {
		if e, ok := e.(*ir.Elem); ok {
			for _, subscript := range e.Index {
				n.narrowSubscript(subscript)
			}
		}
	})
	n.proveChecks(k.Body)
	if !n.saves {
		return nil
	}
	p := pointWriter{text: new(text), k: k, narrowing: n}
	p.function()
	return &abi.Narrow{Source: p.String(), Conditions: n.conditions}
}

// narrowing is what a narrow point function does differently, and what it assumes.
type narrowing struct {
	k        *ir.Kernel
	values   map[*ir.Var]ir.Expr // of the variables that are assigned once
	formulas map[ir.Expr]*formula

	conditions  []abi.Condition
	conditionOf map[string]int  // by the keys of its value and bound
	divisors    map[string]bool // keys of the values that the conditions make positive

	narrow     map[ir.Expr]bool // the calls and variables that are 32-bit
	remainders map[ir.Expr]remainder
	proved     map[ir.Stmt]bool // checks to leave out
	saves      bool
}

// remainder is a way to compute x % n.
type remainder int

const (
	signedRemainder   remainder = iota
	unsignedRemainder           // x is not negative
	wrappedRemainder            // nor is it as much as wrapTurns * n, so subtraction will do
)

// wrapTurns allows for (i + offset + n) % n, with any offset up to n.
const wrapTurns = 3

// formula is an int that the runtime can bound before a launch.
type formula struct {
	*abi.Expr
	key     string // the same for equal formulas
	size    int
	indices [abi.MaxAxes]int // how often it uses each loop index
}

// maxFormula limits the operators and operands of a formula, which each launch evaluates.
const maxFormula = 32

func leafFormula(op abi.Op, n, m int) *formula {
	f := &formula{Expr: &abi.Expr{Op: op, N: n, M: m}, key: fmt.Sprint(op, ":", n, ":", m), size: 1}
	if op == abi.Index {
		f.indices[n] = 1
	}
	return f
}

func constFormula(n int64) *formula {
	if n <= math.MinInt32 || n > math.MaxInt32 {
		return nil
	}
	return leafFormula(abi.Const, int(n), 0)
}

func joinFormulas(op abi.Op, x, y *formula) *formula {
	if x == nil || y == nil || x.size+y.size >= maxFormula {
		return nil
	}
	f := &formula{Expr: &abi.Expr{Op: op, X: x.Expr, Y: y.Expr}, key: fmt.Sprintf("%d(%s,%s)", op, x.key, y.key), size: x.size + y.size + 1}
	for axis := range f.indices {
		f.indices[axis] = x.indices[axis] + y.indices[axis]
	}
	return f
}

func (f *formula) uniform() bool { return f.indices == [abi.MaxAxes]int{} }

// tight reports whether interval arithmetic bounds f closely. It does not see that i - i/2*2 is small.
func (f *formula) tight() bool { return slices.Max(f.indices[:]) <= 1 }

var formulaOps = map[ir.Op]abi.Op{
	ir.Add: abi.Add, ir.Sub: abi.Sub, ir.Mul: abi.Mul, ir.Div: abi.Div, ir.Rem: abi.Mod, ir.Min: abi.Least, ir.Max: abi.Most,
}

// formula returns nil if e is not one.
func (n *narrowing) formula(e ir.Expr) *formula {
	f, known := n.formulas[e]
	if !known && e != nil && e.Type() == ir.I64 {
		f = n.newFormula(e)
		n.formulas[e] = f
	}
	return f
}

func (n *narrowing) newFormula(e ir.Expr) *formula {
	switch e := e.(type) {
	case *ir.Const:
		return constFormula(e.Int())
	case *ir.Index:
		return leafFormula(abi.Index, e.Axis, 0)
	case *ir.Len:
		return leafFormula(abi.Len, e.Array.ID, e.Axis)
	case *ir.Param:
		return n.scalarFormula(e)
	case *ir.Var:
		return n.formula(n.values[e])
	case *ir.Call:
		return n.callFormula(e)
	}
	return nil
}

func (n *narrowing) scalarFormula(e ir.Expr) *formula {
	p, _ := e.(*ir.Param)
	if p == nil || !p.T.IsInt() || slices.ContainsFunc(n.k.Desc.Pointers, func(to abi.Pointer) bool {
		return to.Offset <= p.Offset && p.Offset < to.Offset+to.Size
	}) {
		return nil
	}
	if p.T.IsSigned() {
		return leafFormula(abi.Scalar, p.Offset, -p.T.Size())
	}
	return leafFormula(abi.Scalar, p.Offset, p.T.Size())
}

func (n *narrowing) callFormula(e *ir.Call) *formula {
	x := n.formula(e.Args[0])
	count, _ := e.Args[len(e.Args)-1].(*ir.Const)
	switch op, binary := formulaOps[e.Op]; {
	case binary:
		return joinFormulas(op, x, n.formula(e.Args[1]))
	case e.Op == ir.Neg:
		return joinFormulas(abi.Sub, constFormula(0), x)
	case e.Op == ir.Convert:
		return n.scalarFormula(e.Args[0])
	case e.Op == ir.Shl && count != nil && count.Bits < 31:
		return joinFormulas(abi.Mul, x, constFormula(1<<count.Bits))
	case e.Op == ir.Shr && count != nil && count.Bits < 31:
		return joinFormulas(abi.Shr, x, constFormula(count.Int()))
	}
	return nil
}

// assume adds a condition. below may be nil.
func (n *narrowing) assume(value *formula, least int, below *formula) {
	c, key := abi.Condition{Value: value.Expr, Least: least}, value.key
	if below != nil {
		c.Below, key = below.Expr, key+"<"+below.key
	}
	at, found := n.conditionOf[key]
	if !found { // it may take the place of one that has no bound
		at, found = n.conditionOf[value.key]
		found = found && (below == nil || n.conditions[at].Below == nil)
	}
	if !found {
		at, n.conditions = len(n.conditions), append(n.conditions, c)
	}
	c.Least = max(c.Least, n.conditions[at].Least)
	if below == nil {
		c.Below = n.conditions[at].Below
	}
	n.conditions[at], n.conditionOf[key], n.conditionOf[value.key] = c, at, at
}

// narrowSubscript computes e in 32 bits, if it is a formula.
func (n *narrowing) narrowSubscript(e ir.Expr) {
	if f := n.formula(e); f != nil && f.size > 1 {
		n.assume(f, math.MinInt32, nil)
		n.mark(e)
	}
}

func (n *narrowing) mark(e ir.Expr) {
	switch e := e.(type) {
	case *ir.Var:
		n.narrow[e] = true
		n.mark(n.values[e])
	case *ir.Call:
		if e.Op == ir.Convert {
			return
		}
		n.narrow[e] = true
		if e.Op == ir.Div || e.Op == ir.Rem {
			n.divisors[n.formula(e.Args[1]).key] = true
			n.saves = n.saves || ir.Guarded(e) && !n.formula(e).uniform()
		}
		for _, x := range e.Args {
			n.mark(x)
		}
	}
}

// proveChecks turns into conditions the checks that every point reaches. One that only
// some reach would be too strict for the whole box.
func (n *narrowing) proveChecks(list []ir.Stmt) {
	for i, s := range list {
		switch s := s.(type) {
		case *ir.Bounds:
			n.proveBounds(s)
		case *ir.Assert:
			if test, _ := s.Cond.(*ir.Call); test != nil && test.Op == ir.Ne {
				x, y := n.formula(test.Args[0]), n.formula(test.Args[1])
				n.proved[s] = x != nil && y != nil && n.divisors[x.key] && y.key == constFormula(0).key
			}
		case *ir.Block:
			n.proveChecks(s.Body)
		}
		if ir.Leaves(list[i : i+1]) {
			return
		}
	}
}

func (n *narrowing) proveBounds(b *ir.Bounds) {
	index, length := n.formula(b.Index), n.formula(b.Len)
	if index == nil || length == nil || !index.tight() {
		return
	}
	n.assume(index, 0, length)
	n.proved[b], n.saves = true, n.saves || !index.uniform()

	// The dividend of a subscript can hardly be negative.
	rem, _ := n.resolve(b.Index).(*ir.Call)
	if rem == nil || rem.Op != ir.Rem || !n.narrow[rem] {
		return
	}
	x, by := n.formula(rem.Args[0]), n.formula(rem.Args[1])
	if turns := joinFormulas(abi.Mul, constFormula(wrapTurns), by); turns != nil && n.periodic(rem.Args[0], by) {
		n.assume(x, 0, turns)
		n.remainders[rem] = wrappedRemainder
	} else {
		n.assume(x, 0, nil)
		n.remainders[rem] = unsignedRemainder
	}
}

// resolve looks through variables.
func (n *narrowing) resolve(e ir.Expr) ir.Expr {
	if v, ok := e.(*ir.Var); ok {
		return n.resolve(n.values[v])
	}
	return e
}

// periodic reports whether x is a neighbour on a ring of some length: a loop index or a
// remainder, moved by a constant or by that length. A bare index is not: i % n is the
// column of a flat index.
func (n *narrowing) periodic(x ir.Expr, length *formula) bool {
	var indices, lengths, constants, others int
	var count func(e ir.Expr, added bool)
	count = func(e ir.Expr, added bool) {
		e = n.resolve(e)
		call, _ := e.(*ir.Call)
		switch f := n.formula(e); {
		case added && f.key == length.key:
			lengths++
		case f.Op == abi.Const:
			constants++
		case call != nil && (call.Op == ir.Add || call.Op == ir.Sub):
			count(call.Args[0], added)
			count(call.Args[1], added == (call.Op == ir.Add))
		case added && (f.Op == abi.Index || f.Op == abi.Mod && n.formula(call.Args[1]).key == length.key):
			indices++
		default:
			others++
		}
	}
	count(x, true)
	return indices == 1 && others == 0 && lengths <= 1 && lengths+constants > 0 && length.uniform() && length.Op != abi.Const
}

// narrowCall prints a call in C's signed arithmetic. Since that cannot overflow, the
// compiler may fold a constant into an address.
func (p pointWriter) narrowCall(e *ir.Call) cexpr {
	x := mapped(e.Args, func(e ir.Expr) string {
		if c, ok := e.(*ir.Const); ok {
			return fmt.Sprintf("(%d)", c.Int())
		} else if p.isNarrow(e) {
			return p.expr(e)
		}
		return "(tk_i32)" + p.expr(e)
	})
	switch way := p.narrowing.remainders[e]; {
	case way == wrappedRemainder:
		return cexpr{bare: call("TK_WRAP", x...)}
	case way == unsignedRemainder:
		return cexprf(0, "(tk_i32)((tk_u32)%s %% (tk_u32)%s)", x[0], x[1])
	case e.Op == ir.Neg:
		return cexprf(grouped, "0 - %s", x[0])
	case e.Op == ir.Shl:
		return cexprf(grouped, "%s * (1 << %s)", x[0], x[1])
	case e.Op == ir.Min, e.Op == ir.Max:
		return cexpr{bare: call("tk_"+opName(e.Op)+"_i32", x...)}
	}
	return cexprf(grouped, "%s %s %s", x[0], infix[e.Op], x[1])
}
