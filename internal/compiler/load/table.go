package load

import (
	"bytes"
	"go/ast"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/troika/troika/internal/compiler/decls"
	"github.com/troika/troika/internal/compiler/decls/digest"
)

// ChangedAtHome returns a place where its own package may change the package-level
// variable v, or token.NoPos. Pointers to it and slices of it count as changes, except
// in the functions that k's package has translated, where the translator follows them.
func (p *Program) ChangedAtHome(v *types.Var, k *Kernel) (pos token.Pos) {
	home := p.declOf[v].Pkg
	for _, d := range home.All {
		if p.kept[d] == 0 {
			continue
		}
		ast.PreorderStack(d.Node, nil, func(n ast.Node, stack []ast.Node) bool {
			if id, ok := n.(*ast.Ident); ok && id.Name == v.Name() && !pos.IsValid() && p.mentions(id, stack, v) &&
				p.changes(id, v.Type(), stack, p.reached[k.Pkg][d] && p.keepsReferences(d)) {
				pos = id.Pos()
			}
			return true
		})
	}
	return pos
}

// MayChange says why v may not always hold what its initialiser gives it in
// troikagen, or returns "". It is for a variable that k's package cannot name.
func (p *Program) MayChange(v *types.Var, k *Kernel) (why string) {
	home := p.declOf[v]
	for _, d := range p.walkFrom(k, home, true).Decls {
		if !d.IsVar() {
			continue
		}
		read, _ := d.Pkg.Types.Scope().Lookup(d.Name).(*types.Var)
		at := p.changedAnywhere(read, k)
		switch {
		case at != "" && read == v:
			return "may be changed " + at
		case at != "":
			return "is initialised from " + read.Name() + ", which may be changed " + at
		case d.Pkg != home.Pkg && p.canName(read, k.Pkg):
			return "is initialised from " + p.QualifiedName(read, home.Pkg) + ", which any package may change"
		}
	}
	return ""
}

// changedAnywhere says where v may be changed, in any build, or returns "".
func (p *Program) changedAnywhere(v *types.Var, k *Kernel) string {
	if at := p.ChangedAtHome(v, k); at.IsValid() {
		return "at " + p.Short(at)
	}
	home := p.declOf[v].Pkg
	var paths []string
	for _, file := range p.optional(home).Files {
		paths = append(paths, file.Path)
	}
	if v.Exported() && !CanImport(k.Pkg.Path, home.Path) {
		paths = append(paths, importers(home)...)
	}
	for _, path := range paths {
		if src, _ := os.ReadFile(path); bytes.Contains(src, []byte(v.Name())) { // a file that cannot be read is in no build
			var file digest.Package
			if file.Add(src, false); file.Writes(v.Name(), Shared(v))+file.Writes("."+v.Name(), Shared(v)) > 0 {
				return "in " + filepath.Base(path)
			}
		}
	}
	return ""
}

// importers returns the files that may import an internal package.
func importers(pkg *Package) (paths []string) {
	below := pkg.Path[strings.LastIndex(pkg.Path+"/", "/internal/"):]
	_ = filepath.WalkDir(strings.TrimSuffix(pkg.Dir, filepath.FromSlash(below)), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && digest.IsSource(entry.Name()) && !strings.HasSuffix(path, "_test.go") {
			if src, _ := os.ReadFile(path); bytes.Contains(src, []byte(strconv.Quote(pkg.Path))) {
				paths = append(paths, path)
			}
		}
		return nil
	})
	return paths
}

// ElementsOf returns the type of a variable's elements, as abi.Variable defines them.
func ElementsOf(v *types.Var) types.Type {
	switch u := v.Type().Underlying().(type) {
	case *types.Slice:
		return u.Elem()
	case *types.Pointer:
		return u.Elem()
	}
	return v.Type()
}

// Shared reports whether a copy of v can change its data.
func Shared(v *types.Var) bool {
	switch v.Type().Underlying().(type) {
	case *types.Pointer, *types.Slice:
		return true
	}
	return false
}

// HoldsReferences reports whether a t is or holds a slice, a pointer or a function.
func HoldsReferences(t types.Type) bool {
	var seen []*types.Struct // a struct may hold another many times over
	var holds func(t types.Type) bool
	holds = func(t types.Type) bool {
		switch u := t.Underlying().(type) {
		case *types.Pointer, *types.Slice, *types.Signature:
			return true
		case *types.Array:
			return holds(u.Elem())
		case *types.Struct:
			if !slices.Contains(seen, u) {
				seen = append(seen, u)
				return slices.ContainsFunc(slices.Collect(u.Fields()), func(f *types.Var) bool { return holds(f.Type()) })
			}
		}
		return false
	}
	return holds(t)
}

// keepsReferences reports whether d is a function that hands out no pointer or slice, as a
// result or to a function that it is given. Code that is not translated could change a table
// through one that does.
func (p *Program) keepsReferences(d *decls.Decl) bool {
	fn, ok := d.Node.(*ast.FuncDecl)
	if !ok {
		return false
	}
	sig := p.Info.Defs[fn.Name].(*types.Func).Signature()
	for result := range sig.Results().Variables() {
		if HoldsReferences(result.Type()) {
			return false
		}
	}
	for n := range ast.Preorder(fn) {
		if call, ok := n.(*ast.CallExpr); ok && p.passesReferenceToValue(call) {
			return false
		}
	}
	return true
}

// passesReferenceToValue reports whether a call gives a pointer or slice to a function value.
func (p *Program) passesReferenceToValue(call *ast.CallExpr) bool {
	_, isValue := typeutil.Callee(p.Info, call).(*types.Var)
	return isValue && slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		t := p.Info.TypeOf(arg)
		return t == nil || HoldsReferences(t)
	})
}

// mentions reports whether id, in v's package, may refer to v. Code beside a kernel
// is only partly checked, so an identifier that was not resolved is suspected.
func (p *Program) mentions(id *ast.Ident, stack []ast.Node, v *types.Var) bool {
	switch parent := stack[len(stack)-1].(type) {
	case *ast.SelectorExpr:
		if parent.Sel == id {
			return false
		}
	case *ast.KeyValueExpr:
		if parent.Key == id {
			return false
		}
	}
	_, declares := p.Info.Defs[id]
	obj := p.Info.ObjectOf(id)
	return !declares && (obj == nil || obj == v)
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
