package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/load"
)

// maxTableSteps is the most statements that a table's initialiser may run.
const maxTableSteps = 20_000_000

// global returns the value of a package-level variable that is used at pos.
func (l *lowerer) global(v *types.Var, pos token.Pos) value {
	if table := l.tables[v]; table != nil {
		return table
	}
	decl, _ := l.prog.DeclOf(v)
	if decl.Pkg.Std {
		l.fail(pos, "variable %s.%s of the standard library cannot be used in a kernel; pass its value as a parameter", decl.Pkg.Name, v.Name())
	}
	if at := l.prog.Changed(v); at.IsValid() {
		l.fail(pos, "package variable %s may be changed at %s, and a kernel can use only variables that never are; pass it as a parameter, or compute it in its initialiser",
			v.Name(), l.prog.Short(at))
	}
	elem := v.Type()
	if s, ok := elem.Underlying().(*types.Slice); ok {
		elem = s.Elem()
	}
	if _, nested := elem.Underlying().(*types.Slice); nested {
		l.fail(pos, "table %s is a slice of slices; give its rows a fixed length, as in [3][3]float32", v.Name())
	}
	l.checkType(elem)

	// The initialiser is lowered like a kernel that stores it in one element, and run here.
	init := *l
	init.k, init.out, init.depth, init.size, init.calls, init.table = &ir.Kernel{}, nil, 0, 0, 0, v
	init.sites, init.columns = map[abi.Site]int{}, map[column]*ir.Table{}
	init.fn = &frame{decl: decl}
	before := len(*l.errs)
	from := init.initialValue(v, decl)
	s, isSlice := from.(slice)
	t := v.Type()
	if isSlice {
		from, t = s.backing, s.backing.typ
	}
	init.store(place{typ: t, mem: &element{array: &ir.Array{}}}, from)
	if len(*l.errs) > before {
		panic(abandon{})
	}
	m := &machine{vars: map[*ir.Var]*ir.Const{}, locals: map[*ir.Local][]*ir.Const{}, stored: map[int]*ir.Const{}}
	switch stop := m.run(init.out); {
	case stop == faulted:
		site := init.k.Desc.Sites[m.site]
		l.fail(pos, "the initialiser of %s panics: %s at %s", v.Name(), site.What, site.Pos)
	case stop != nil:
		l.fail(pos, "the initialiser of %s runs over %d statements; pass it as a slice parameter", v.Name(), maxTableSteps)
	}
	table := place{typ: t, mem: &fixed{
		why:  v.Name() + " is a package variable, which a kernel may only read; write to a slice parameter",
		leaf: func(off int, t ir.Type) ir.Expr { return m.storedAt(off, t) },
	}}
	if isSlice {
		l.tables[v] = slice{backing: table, start: m.eval(s.start), len: m.eval(s.len), cap: m.eval(s.cap)}
	} else {
		l.tables[v] = table
	}
	return l.tables[v]
}

func (l *lowerer) initialValue(v *types.Var, decl load.Decl) value {
	spec := decl.Node.(*ast.ValueSpec)
	i := slices.IndexFunc(spec.Names, func(id *ast.Ident) bool { return l.info.Defs[id] == v })
	l.pos = spec.Pos()
	switch len(spec.Values) {
	case 0:
		return l.zero(l.temporary("", v.Type()))
	case len(spec.Names):
		return l.eval(spec.Values[i])
	}
	return l.evalAll(spec.Values)[i]
}

// machine runs an initialiser.
type machine struct {
	vars   map[*ir.Var]*ir.Const
	locals map[*ir.Local][]*ir.Const
	stored map[int]*ir.Const // the result, by byte offset
	steps  int
	site   int
}

// Labels that no statement has, so that they end the run.
var faulted, exhausted = new(ir.Label), new(ir.Label)

func (m *machine) storedAt(off int, t ir.Type) *ir.Const {
	if c := m.stored[off]; c != nil && c.T == t {
		return c
	}
	return ir.Int(t, 0) // out of range, and never reached
}

func (m *machine) eval(e ir.Expr) *ir.Const {
	switch e := e.(type) {
	case *ir.Var:
		return m.vars[e]
	case *ir.LocalElem:
		return m.locals[e.Local][m.eval(e.Index).Int()]
	}
	return ir.Rebuild(e, func(x ir.Expr) ir.Expr { return m.eval(x) }).(*ir.Const)
}

// run returns the label that list breaks to, or nil.
func (m *machine) run(list []ir.Stmt) *ir.Label {
	if m.steps += 1 + len(list); m.steps > maxTableSteps {
		return exhausted
	}
	for _, s := range list {
		var stop *ir.Label
		switch s := s.(type) {
		case *ir.Assign:
			m.vars[s.Var] = m.eval(s.Value)
		case *ir.Store:
			m.store(s.To, m.eval(s.Value))
		case *ir.Bounds:
			if m.eval(s.Index).Bits >= m.eval(s.Len).Bits {
				m.site, stop = s.Site, faulted
			}
		case *ir.Assert:
			if m.eval(s.Cond).Bits == 0 {
				m.site, stop = s.Site, faulted
			}
		case *ir.If:
			if m.eval(s.Cond).Bits != 0 {
				stop = m.run(s.Then)
			} else {
				stop = m.run(s.Else)
			}
		case *ir.Loop:
			for stop == nil {
				stop = m.run(s.Body)
			}
			if stop == s.Label {
				stop = nil
			}
		case *ir.Block:
			if stop = m.run(s.Body); stop == s.Label {
				stop = nil
			}
		case *ir.Break:
			stop = s.Label
		}
		if stop != nil {
			return stop
		}
	}
	return nil
}

func (m *machine) store(to ir.Expr, v *ir.Const) {
	switch to := ir.Rebuild(to, func(x ir.Expr) ir.Expr { return m.eval(x) }).(type) {
	case *ir.Elem:
		m.stored[to.Offset] = v
	case *ir.LocalElem:
		if m.locals[to.Local] == nil {
			m.locals[to.Local] = make([]*ir.Const, to.Local.Len)
		}
		m.locals[to.Local][to.Index.(*ir.Const).Int()] = v
	}
}
