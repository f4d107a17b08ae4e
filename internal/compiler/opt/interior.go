package opt

import (
	"maps"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// Interior is a kernel as it runs away from the edges of its last axis but one, here called
// the row. There it clamps and checks nothing that follows the row or the last index, and uses
// them only in the last two subscripts. So one row may run on into the next.
type Interior struct {
	Kernel *ir.Kernel
	// Conditions are safe to evaluate anywhere. If they hold at the corners of some rows, Kernel
	// does what the original does at all of those points.
	Conditions []ir.Expr
	// Arrays are those that follow the two indices.
	Arrays []*ir.Array
}

// role says what a value has to do with the last two loop indices.
type role uint8

const (
	apart     role = iota // nothing
	alongRow              // it is the row plus something apart
	alongLast             // likewise the last index
	tangled
)

// known describes a value. Its formula reads no variable or memory; one that is apart may have none.
type known struct {
	role    role
	formula ir.Expr
}

// maxOffset keeps values so far from overflow that a condition cannot fail between two places where it holds.
const maxOffset = 1 << 61

// InteriorOf returns the interior of k, or nil if k has a loop or uses the indices in other ways.
func InteriorOf(k *ir.Kernel) *Interior {
	inside := *k
	f := &interiorFinder{Interior: Interior{Kernel: &inside}, row: k.Desc.Rank - 2, vars: map[*ir.Var]known{}}
	if inside.Body = f.stmts(k.Body); f.failed || len(f.Arrays) == 0 {
		return nil
	}
	return &f.Interior
}

type interiorFinder struct {
	Interior
	row    int
	vars   map[*ir.Var]known
	failed bool
}

func (f *interiorFinder) stmts(list []ir.Stmt) (out []ir.Stmt) {
	for _, s := range list {
		switch s := s.(type) {
		case *ir.Assign:
			value, v := f.expr(s.Value)
			f.vars[s.Var], out = v, append(out, &ir.Assign{Var: s.Var, Value: value, Define: s.Define})
		case *ir.Store:
			out = append(out, &ir.Store{To: f.apart(s.To), Value: f.apart(s.Value)})
		case *ir.Assert:
			out = append(out, &ir.Assert{Cond: f.apart(s.Cond), Site: s.Site})
		case *ir.Bounds:
			if index, v := f.expr(s.Index); v.role == apart {
				out = append(out, &ir.Bounds{Index: index, Len: s.Len, Site: s.Site})
			} else {
				f.require(ir.Ge, v, known{formula: ir.Int(ir.I64, 0)})
				f.require(ir.Lt, v, known{formula: s.Len})
			}
		case *ir.If:
			out = append(out, f.branch(s)...)
		default:
			f.failed = true
		}
	}
	return out
}

func (f *interiorFinder) branch(s *ir.If) []ir.Stmt {
	cond := f.apart(s.Cond)
	if c, ok := cond.(*ir.Const); ok && c.Bits != 0 {
		return f.stmts(s.Then)
	} else if ok {
		return f.stmts(s.Else)
	}
	before := maps.Clone(f.vars)
	then, afterThen := f.stmts(s.Then), f.vars
	f.vars = before
	otherwise := f.stmts(s.Else)
	for v, other := range afterThen {
		switch own := f.vars[v]; {
		case own == other:
		case own.role == apart && other.role == apart:
			f.vars[v] = known{}
		default:
			f.vars[v] = known{role: tangled}
		}
	}
	return []ir.Stmt{&ir.If{Cond: cond, Then: then, Else: otherwise}}
}

// apart rewrites an expression that must not follow the indices.
func (f *interiorFinder) apart(e ir.Expr) ir.Expr {
	e, v := f.expr(e)
	f.failed = f.failed || v.role != apart
	return e
}

// require adds the condition that x, which follows an index, compares so with y.
func (f *interiorFinder) require(op ir.Op, x, y known) {
	if x.formula == nil || y.formula == nil || y.role != apart {
		f.failed = true
		return
	}
	compare := func(op ir.Op, y ir.Expr) ir.Expr { return ir.Apply(op, ir.Bool, x.formula, y) }
	f.Conditions = append(f.Conditions, compare(op, y.formula), compare(ir.Gt, ir.Int(ir.I64, -maxOffset)), compare(ir.Lt, ir.Int(ir.I64, maxOffset)))
}

// expr returns e as the interior has it.
func (f *interiorFinder) expr(e ir.Expr) (ir.Expr, known) {
	switch e := e.(type) {
	case *ir.Const, *ir.Param, *ir.Len:
		return e, known{formula: e}
	case *ir.Index:
		return e, known{role(max(e.Axis-f.row+1, 0)), e}
	case *ir.Var:
		v := f.vars[e]
		if c, ok := v.formula.(*ir.Const); ok {
			return c, v
		}
		f.failed = f.failed || v.role == tangled
		return e, v
	case *ir.Elem:
		return f.element(e), known{}
	case *ir.Call:
		return f.call(e)
	}
	return ir.Rebuild(e, f.apart), known{}
}

func (f *interiorFinder) element(e *ir.Elem) ir.Expr {
	var roles []role
	rebuilt := ir.Rebuild(e, func(operand ir.Expr) ir.Expr {
		operand, v := f.expr(operand)
		roles = append(roles, v.role)
		return operand
	})
	if slices.Max(roles) == apart {
		return rebuilt
	}
	rank, wanted := len(e.Index), make([]role, len(roles))
	if rank >= 2 {
		wanted[rank-2], wanted[rank-1] = alongRow, alongLast
	}
	if f.failed = f.failed || !slices.Equal(roles, wanted); !slices.Contains(f.Arrays, e.Array) {
		f.Arrays = append(f.Arrays, e.Array)
	}
	return rebuilt
}

func (f *interiorFinder) call(e *ir.Call) (ir.Expr, known) {
	args, values := make([]ir.Expr, len(e.Args)), make([]known, len(e.Args))
	for i, a := range e.Args {
		args[i], values[i] = f.expr(a)
	}
	if c, ok := args[0].(*ir.Const); ok && e.Op == ir.Select {
		return args[2-c.Bits], values[2-c.Bits]
	}
	op, result := e.Op, ir.Apply(e.Op, e.T, args...)
	moving := slices.IndexFunc(values, func(v known) bool { return v.role != apart })
	if moving < 0 {
		return result, known{formula: formulaOf(e, values)}
	}
	x, y := values[moving], values[len(values)-1-moving]
	switch {
	case len(values) != 2 || y.role != apart:
	case op == ir.Add, op == ir.Sub && moving == 0:
		return result, known{x.role, formulaOf(e, values)}
	case x.role != alongRow:
	case op == ir.Min:
		f.require(ir.Le, x, y)
		return args[moving], x
	case op == ir.Max:
		f.require(ir.Ge, x, y)
		return args[moving], x
	case op.IsComparison():
		if moving == 1 {
			op = op.Mirrored()
		}
		c := ir.Truth(f.compare(op, x, y))
		return c, known{formula: c}
	}
	f.failed = true
	return result, known{role: tangled}
}

// smallEdge is the greatest constant that is taken for an edge at the start of an axis.
const smallEdge = 16

// compare returns the outcome of a comparison in the interior. It guesses which edge y is, and
// a wrong guess only leaves the interior empty.
func (f *interiorFinder) compare(op ir.Op, x, y known) bool {
	if c, ok := y.formula.(*ir.Const); ok && c.Int() <= smallEdge {
		f.require(ir.Gt, x, y)
		return op == ir.Gt || op == ir.Ge || op == ir.Ne
	}
	f.require(ir.Lt, x, y)
	return op == ir.Lt || op == ir.Le || op == ir.Ne
}

// formulaOf returns that of a call, given its arguments, or nil if it has none or a long one.
func formulaOf(e *ir.Call, values []known) ir.Expr {
	var args []ir.Expr
	for _, v := range values {
		if v.formula == nil || ir.Guarded(e) {
			return nil
		}
		args = append(args, v.formula)
	}
	formula, nodes := ir.Apply(e.Op, e.T, args...), 0
	if ir.Inspect(formula, func(ir.Expr) { nodes++ }); nodes > maxInlined {
		return nil
	}
	return formula
}
