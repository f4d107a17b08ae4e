package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

var (
	binOpOf    = map[token.Token]abi.BinOp{token.ADD: abi.BinAdd, token.SUB: abi.BinAdd, token.OR: abi.BinOr}
	binOpNames = [...]string{abi.BinAdd: "+= or -=", abi.BinMin: "min", abi.BinMax: "max", abi.BinOr: "|="}
)

func (p place) isBin() bool {
	e, ok := p.mem.(*element)
	return ok && e.array.Bins
}

func (l *lowerer) arrayName(p place) string { return l.k.Desc.Arrays[p.mem.(*element).array.ID].Name }

func (l *lowerer) refuseBins(p place) {
	if p.isBin() {
		l.fail(l.pos, "%s accumulates, so a kernel may only apply +=, -=, ++, -- or |= to a number x in it, "+
			"or write x = min(x, v) or x = max(x, v); read or set them in another kernel", l.arrayName(p))
	}
}

// updateBin lowers "p op= y" if p is a bin that can take that, and reports whether it did.
func (l *lowerer) updateBin(p place, op token.Token, v value) bool {
	how, ok := binOpOf[op]
	if !ok || !p.isBin() {
		return false
	}
	if z, ok := v.(place); ok && isComplex(z.typ) {
		re, im := l.parts(z)
		return l.updateBin(p.field(0), op, re) && l.updateBin(p.field(1), op, im)
	}
	y := l.number(v)
	if op == token.SUB {
		y = ir.Apply(ir.Neg, y.Type(), y)
	}
	l.accumulate(p, how, y)
	return true
}

// extremeOfSelf matches "x = min(x, v)" and "x = max(x, v)", with x as any of the arguments.
// It returns that argument's position, or -1.
func (l *lowerer) extremeOfSelf(s *ast.AssignStmt) (call *ast.CallExpr, op abi.BinOp, self int) {
	call, _ = ast.Unparen(s.Rhs[0]).(*ast.CallExpr)
	if call == nil || len(s.Lhs) != 1 || s.Tok != token.ASSIGN || len(call.Args) < 2 || !l.info.Types[call.Fun].IsBuiltin() {
		return nil, 0, -1
	}
	op, ok := map[string]abi.BinOp{"min": abi.BinMin, "max": abi.BinMax}[types.ExprString(ast.Unparen(call.Fun))]
	if _, isVariable := ast.Unparen(s.Lhs[0]).(*ast.Ident); !ok || isVariable {
		return nil, 0, -1
	}
	x := types.ExprString(ast.Unparen(s.Lhs[0]))
	return call, op, slices.IndexFunc(call.Args, func(arg ast.Expr) bool { return types.ExprString(ast.Unparen(arg)) == x })
}

// assignExtreme lowers a statement that extremeOfSelf matches, if the kernel has bins, and
// reports whether it did.
func (l *lowerer) assignExtreme(s *ast.AssignStmt) bool {
	call, op, self := l.extremeOfSelf(s)
	if self < 0 || l.src == nil || len(l.src.Accumulate) == 0 {
		return false
	}
	// The call runs before the left side is read, but after the calls in that.
	mayWrite := slices.ContainsFunc(call.Args, l.mayWrite)
	if mayWrite {
		l.hoist(s.Lhs[0])
		l.hoist(call.Args...)
	}
	p, args := l.target(s.Lhs[0]), l.evalAll(call.Args)
	if l.pos = s.Pos(); p.isBin() {
		l.requireSame(p, args[self].(place), call.Args[self])
		args = slices.Delete(args, self, self+1)
	}
	v := l.read(args[0]).(ir.Expr)
	for _, other := range args[1:] {
		v = binary(map[abi.BinOp]ir.Op{abi.BinMin: ir.Min, abi.BinMax: ir.Max}[op], v, l.read(other).(ir.Expr))
	}
	if v = l.hold(v); p.isBin() {
		l.accumulate(p, op, v)
	} else {
		l.store(p, v)
	}
	return true
}

// requireSame has the kernel fault if two evaluations of e give different bins. That takes
// a call, or a literal, whose contents extremeOfSelf has not compared.
func (l *lowerer) requireSame(p, q place, e ast.Expr) {
	if !l.mayWrite(e) && !strings.Contains(types.ExprString(e), "…") {
		return
	}
	subscripts := func(p place) []ir.Expr {
		index, _ := p.flat()
		return append(slices.Clone(p.mem.(*element).index), index)
	}
	others := subscripts(q)
	for i, index := range subscripts(p) {
		l.assert(binary(ir.Eq, index, others[i]), e.Pos(), text(e)+" is another bin on each side of the assignment")
	}
}

// accumulate has the bin p take in v, and notes how each number that p may be accumulates.
func (l *lowerer) accumulate(p place, op abi.BinOp, v ir.Expr) {
	to := l.cell(p).(*ir.Elem)
	if l.binFields == nil {
		l.binFields = map[*ir.Array]map[int]abi.Field{}
	}
	if l.binFields[to.Array] == nil {
		l.binFields[to.Array] = map[int]abi.Field{}
	}
	fields := l.binFields[to.Array]
	eachOffset(p.base, p.subs, func(offset int) {
		if earlier, ok := fields[offset]; ok && earlier.Op != op {
			l.fail(l.pos, "a number in %s accumulates by both %s and %s, so the order of the points would matter; use a field or a slice for each",
				l.arrayName(p), binOpNames[earlier.Op], binOpNames[op])
		}
		fields[offset] = abi.Field{Offset: offset, Count: 1, Kind: to.T.Kind(), Op: op}
	})
	l.emit(&ir.Accumulate{To: to, Op: op, Value: v})
}

// eachOffset visits the byte offsets that some subscripts may lead to.
func eachOffset(base int, subs []subscript, visit func(offset int)) {
	if len(subs) == 0 {
		visit(base)
		return
	}
	s := subs[0]
	c, isConstant := s.index.(*ir.Const)
	for i := range s.len {
		if !isConstant || c.Int() == int64(i) {
			eachOffset(base+i*s.stride, subs[1:], visit)
		}
	}
}

// describeBins gives each array of bins its fields, once the kernel has been lowered.
func (l *lowerer) describeBins() {
	for _, a := range l.k.Arrays {
		if !a.Bins {
			continue
		}
		for _, offset := range slices.Sorted(maps.Keys(l.binFields[a])) {
			a.Fields = appendField(a.Fields, l.binFields[a][offset])
		}
		if a.Fields == nil { // nothing is ever added
			a.Fields = []abi.Field{{Count: 1, Kind: map[int]ir.Type{1: ir.U8, 2: ir.U16, 4: ir.U32, 8: ir.U64}[a.Align].Kind()}}
		}
		l.k.Desc.Arrays[a.ID].Fields = a.Fields
	}
}

// appendField makes one more number part of the last field, if it can be.
func appendField(fields []abi.Field, f abi.Field) []abi.Field {
	if n := len(fields); n > 0 {
		if last := &fields[n-1]; last.Kind == f.Kind && last.Op == f.Op && last.Offset+last.Count*last.Size() == f.Offset {
			last.Count++
			return fields
		}
	}
	return append(fields, f)
}
