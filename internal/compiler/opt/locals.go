package opt

import "github.com/troika/troika/internal/compiler/ir"

// usage is what a kernel does with one Local.
type usage struct {
	dynamic bool      // it is indexed at run time
	varies  bool      // its stores are not one Const, or one Param, for each element
	elems   []ir.Expr // what was stored
	vars    map[uint64]*ir.Var
	table   *ir.Table
}

// splitLocals turns each Local with only constant indices into variables, and
// each that is filled once with fixed values into a Table.
func splitLocals(k *ir.Kernel) (changed bool) {
	uses := map[*ir.Local]*usage{}
	ir.InspectAll(k.Body, func(e ir.Expr) {
		if e, ok := e.(*ir.LocalElem); ok {
			if uses[e.Local] == nil {
				uses[e.Local] = &usage{elems: make([]ir.Expr, e.Local.Len)}
			}
			if _, ok := constantIndex(e); !ok {
				uses[e.Local].dynamic = true
			}
		}
	})
	ir.Walk(k.Body, func(s ir.Stmt) {
		if local, ok := written(s).(*ir.Local); ok {
			uses[local].record(s.(*ir.Store))
		}
	})
	for local, u := range uses {
		switch {
		case !u.dynamic:
			u.vars, changed = map[uint64]*ir.Var{}, true
		case !u.varies && sameKind(u.elems):
			u.table, changed = &ir.Table{T: local.T, Elems: u.elems}, true
		}
	}
	if changed {
		k.Body = splitter(uses).list(k.Body)
	}
	return changed
}

func constantIndex(e *ir.LocalElem) (uint64, bool) {
	if c, ok := e.Index.(*ir.Const); ok && c.Bits < uint64(e.Local.Len) {
		return c.Bits, true
	}
	return 0, false
}

func (u *usage) record(s *ir.Store) {
	i, ok := constantIndex(s.To.(*ir.LocalElem))
	u.varies = u.varies || !ok || u.elems[i] != nil
	if !u.varies {
		u.elems[i] = s.Value
	}
}

// sameKind reports whether every element is a Const, or every one a Param.
func sameKind(elems []ir.Expr) bool {
	consts, params := 0, 0
	for _, e := range elems {
		switch e.(type) {
		case *ir.Const:
			consts++
		case *ir.Param:
			params++
		}
	}
	return len(elems) > 0 && max(consts, params) == len(elems)
}

type splitter map[*ir.Local]*usage

func (sp splitter) expr(e ir.Expr) ir.Expr {
	e = ir.Rebuild(e, sp.expr)
	if e, ok := e.(*ir.LocalElem); ok {
		switch u := sp[e.Local]; {
		case u.table != nil:
			return &ir.TableElem{Table: u.table, Index: e.Index}
		case u.vars != nil:
			return u.vars[e.Index.(*ir.Const).Bits]
		}
	}
	return e
}

func (sp splitter) list(list []ir.Stmt) (out []ir.Stmt) {
	for _, s := range list {
		if local, ok := written(s).(*ir.Local); ok {
			store, u := s.(*ir.Store), sp[local]
			if u.table != nil {
				continue
			}
			if u.vars != nil {
				// The front end fills a Local where it is declared, so the first store's scope is wide enough.
				i, value := store.To.(*ir.LocalElem).Index.(*ir.Const).Bits, sp.expr(store.Value)
				first := u.vars[i] == nil
				if first {
					u.vars[i] = &ir.Var{T: local.T}
					defer delete(u.vars, i) // an unrolled loop declares it again in each copy
				}
				out = append(out, &ir.Assign{Var: u.vars[i], Value: value, Define: first})
				continue
			}
		}
		out = append(out, rebuild(s, sp.expr, sp.list))
	}
	return out
}

// rebuild returns s with the functions applied to its expressions and its lists.
func rebuild(s ir.Stmt, expr func(ir.Expr) ir.Expr, list func([]ir.Stmt) []ir.Stmt) ir.Stmt {
	switch s := s.(type) {
	case *ir.Assign:
		return &ir.Assign{Var: s.Var, Value: expr(s.Value), Define: s.Define}
	case *ir.Store:
		return &ir.Store{To: expr(s.To), Value: expr(s.Value)}
	case *ir.Accumulate:
		return &ir.Accumulate{To: expr(s.To).(*ir.Elem), Op: s.Op, Value: expr(s.Value)}
	case *ir.Bounds:
		return &ir.Bounds{Index: expr(s.Index), Len: s.Len, Site: s.Site, Implied: s.Implied}
	case *ir.Assert:
		return &ir.Assert{Cond: expr(s.Cond), Site: s.Site}
	case *ir.If:
		return &ir.If{Cond: expr(s.Cond), Then: list(s.Then), Else: list(s.Else)}
	case *ir.Loop:
		return &ir.Loop{Label: s.Label, Body: list(s.Body)}
	case *ir.Block:
		return &ir.Block{Label: s.Label, Body: list(s.Body)}
	}
	return s
}
