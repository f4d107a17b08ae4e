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

// initial is what a package variable's initialiser gives it.
type initial struct {
	value value // nil if troikagen cannot run the initialiser
	errs  []error
	len   int
	data  []byte
}

// initialise runs the initialiser of v, which is used at pos.
func (t *Translator) initialise(src *load.Kernel, v *types.Var, pos token.Pos) (result *initial) {
	if result = t.initial[v]; result != nil {
		return result
	}
	result = &initial{}
	t.initial[v] = result
	decl, _ := t.prog.DeclOf(v)
	l := &lowerer{
		Translator: t, src: src, k: &ir.Kernel{}, fn: &frame{decl: decl}, pos: pos, table: v,
		sites: map[abi.Site]int{}, columns: map[column]*ir.Table{}, errs: &result.errs,
	}
	defer func() {
		if r := recover(); r != nil && r != (giveUp{}) {
			panic(r)
		}
	}()
	l.try(func() { l.runInitialiser(result, decl, pos) })
	return result
}

// runInitialiser lowers an initialiser like a kernel that stores it in one element, and runs it.
func (l *lowerer) runInitialiser(result *initial, decl load.Decl, pos token.Pos) {
	v := l.table
	elem := l.tableElements(v, pos)
	if _, ok := v.Type().Underlying().(*types.Pointer); ok {
		elem = v.Type()
	}
	l.checkType(elem)
	from, t := l.initialValue(v, decl), v.Type()
	s, isSlice := from.(slice)
	if isSlice {
		from, t = s.backing, s.backing.typ
	}
	l.store(place{typ: t, mem: &element{array: &ir.Array{}}}, from)
	if len(*l.errs) > 0 {
		return
	}
	m := &machine{vars: map[*ir.Var]*ir.Const{}, locals: map[*ir.Local][]*ir.Const{}, stored: map[int]*ir.Const{}}
	switch stop := m.run(l.out); {
	case stop == faulted:
		site := l.k.Desc.Sites[m.site]
		l.fail(pos, "the initialiser of %s panics: %s at %s", v.Name(), site.What, site.Pos)
	case stop != nil:
		l.fail(pos, "the initialiser of %s runs over %d statements; pass it as a slice parameter", v.Name(), maxTableSteps)
	}
	table := place{typ: t, mem: &fixed{why: readOnly(v), leaf: func(off int, t ir.Type) ir.Expr { return m.storedAt(off, t) }}}
	result.value, result.len, result.data = table, 1, m.bytes(sizeOf(t))
	if isSlice {
		start, length := m.eval(s.start), m.eval(s.len)
		result.value, result.len = slice{backing: table, start: start, len: length, cap: m.eval(s.cap)}, int(length.Int())
		result.data = result.data[int(start.Int())*sizeOf(elem):][:result.len*sizeOf(elem)]
	}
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

// bytes returns the result as it lies in memory.
func (m *machine) bytes(size int) []byte {
	data := make([]byte, size)
	for off, c := range m.stored {
		for i := range c.T.Size() {
			data[off+i] = byte(c.Bits >> (8 * i))
		}
	}
	return data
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
