package load

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"

	"github.com/troika/troika/internal/compiler/decls"
)

// Changed returns a place where the package-level variable v may be changed, or
// token.NoPos. Pointers to it and slices of it count as changes, except inside
// the functions that Reach has returned, where the translator follows them itself.
func (p *Program) Changed(v *types.Var) (pos token.Pos) {
	home := p.declOf[v].Pkg
	for _, id := range slices.Sorted(maps.Keys(p.packages)) {
		pkg := p.packages[id]
		if pkg != home && (pkg.Std || !v.Exported()) {
			continue
		}
		for _, d := range pkg.All {
			if p.kept[d] == 0 {
				continue
			}
			ast.PreorderStack(d.Node, nil, func(n ast.Node, stack []ast.Node) bool {
				if id, ok := n.(*ast.Ident); ok && id.Name == v.Name() && !pos.IsValid() {
					e, parents := p.mention(id, stack, v, pkg)
					if e != nil && p.changes(e, v.Type(), parents, p.reached[d] && p.keepsReferences(d)) {
						pos = id.Pos()
					}
				}
				return true
			})
		}
	}
	return pos
}

// keepsReferences reports whether d is a function that hands no pointer or slice
// back. Code that is not translated could change a table through one that does.
func (p *Program) keepsReferences(d *decls.Decl) bool {
	fn, ok := d.Node.(*ast.FuncDecl)
	if !ok {
		return false
	}
	for result := range p.Info.Defs[fn.Name].(*types.Func).Signature().Results().Variables() {
		switch result.Type().Underlying().(type) {
		case *types.Pointer, *types.Slice:
			return false
		}
	}
	return true
}

// mention returns id, or pkg.id, if it may refer to v. Code beside a kernel is
// only partly checked, so an identifier that was not resolved is suspected.
func (p *Program) mention(id *ast.Ident, stack []ast.Node, v *types.Var, in *Package) (ast.Expr, []ast.Node) {
	obj := p.Info.ObjectOf(id)
	if _, declares := p.Info.Defs[id]; declares || obj != nil && obj != v {
		return nil, nil
	}
	if sel, ok := stack[len(stack)-1].(*ast.SelectorExpr); ok && sel.Sel == id {
		if x, ok := sel.X.(*ast.Ident); obj == v || ok && x.Name == v.Pkg().Name() {
			return sel, stack[:len(stack)-1]
		}
		return nil, nil
	}
	if kv, ok := stack[len(stack)-1].(*ast.KeyValueExpr); ok && kv.Key == id || obj == nil && in.Types != v.Pkg() {
		return nil, nil
	}
	return id, stack
}

// changes reports whether the code round e, which has type t, may change e.
func (p *Program) changes(e ast.Expr, t types.Type, stack []ast.Node, translated bool) bool {
	parent, rest := stack[len(stack)-1], stack[:len(stack)-1]
	if slices.Contains(decls.Targets(parent), e) {
		return true
	}
	_, shared := t.Underlying().(*types.Slice)
	switch parent := parent.(type) {
	case *ast.ParenExpr:
		return p.changes(parent, t, rest, translated)
	case *ast.IndexExpr:
		list, ok := t.Underlying().(interface{ Elem() types.Type })
		return ok && parent.X == e && p.changes(parent, list.Elem(), rest, translated)
	case *ast.SelectorExpr:
		var pkg *types.Package
		if obj := p.Info.Uses[parent.Sel]; obj != nil {
			pkg = obj.Pkg()
		}
		// Without addressability the lookup finds only methods that take a copy.
		member, _, _ := types.LookupFieldOrMethod(t, false, pkg, parent.Sel.Name)
		if field, ok := member.(*types.Var); ok {
			return p.changes(parent, field.Type(), rest, translated)
		}
		shared = shared || member == nil
	case *ast.UnaryExpr:
		shared = parent.Op == token.AND
	case *ast.SliceExpr:
		if parent.X == e {
			return p.changes(parent, types.NewSlice(t), rest, translated)
		}
	case *ast.RangeStmt:
		return false
	case *ast.CallExpr:
		if fn, ok := parent.Fun.(*ast.Ident); ok {
			reads := fn.Name == "len" || fn.Name == "cap" || fn.Name == "copy" && parent.Args[0] != e
			shared = shared && !reads
		}
	}
	return shared && !translated
}
