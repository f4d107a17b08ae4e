package lower

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// rangeOverFunc inlines an iterator, with the loop's body in place of each call of yield. A
// statement that leaves the loop only notes where it was going, since the iterator must first return.
func (l *lowerer) rangeOverFunc(s *ast.RangeStmt, lhs []ast.Expr, name string) {
	iterator, owner, exit := l.eval(s.X).(function), l.fn, l.label()
	var ways []*ir.Label               // out of the body
	way := l.define("way", integer(0)) // 1 + an index into ways, once one is taken
	going := func() ir.Expr { return binary(ir.Eq, way, integer(0)) }

	yield := func(args []value, _ token.Pos) []value {
		caller, end := l.fn, l.label()
		l.fn = owner
		l.assert(going(), s.Pos(), "the iterator goes on after the loop has ended")
		l.block(end, func() {
			body := l.collect(func() {
				for i, v := range args {
					args[i] = l.capture(v)
				}
				l.order(lhs...)
				l.assign(lhs, func() []value { return args })
				l.loopBody(s.Body, name, exit)
			})
			l.out = divert(body, nil, func(to *ir.Label) []ir.Stmt {
				if !slices.Contains(ways, to) {
					ways = append(ways, to)
				}
				return []ir.Stmt{&ir.Assign{Var: way, Value: integer(1 + slices.Index(ways, to))}, &ir.Break{Label: end}}
			})
		})
		l.fn = caller
		return []value{l.hold(going())}
	}
	iterator([]value{function(yield)}, s.Pos())
	for i, to := range ways {
		if to != exit {
			l.breakUnless(binary(ir.Ne, way, integer(1+i)), to)
		}
	}
}

// divert replaces each Break that leaves list, and the labels round it, by what instead returns.
func divert(list []ir.Stmt, round []*ir.Label, instead func(to *ir.Label) []ir.Stmt) []ir.Stmt {
	for i, s := range list {
		switch s := s.(type) {
		case *ir.If:
			s.Then, s.Else = divert(s.Then, round, instead), divert(s.Else, round, instead)
		case *ir.Loop:
			s.Body = divert(s.Body, append(round, s.Label), instead)
		case *ir.Block:
			s.Body = divert(s.Body, append(round, s.Label), instead)
		case *ir.Break:
			if !slices.Contains(round, s.Label) {
				return append(list[:i], instead(s.Label)...) // what follows it is dead
			}
		}
	}
	return list
}
