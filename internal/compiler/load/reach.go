package load

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/troika/troika/internal/compiler/decls"
)

// Reached is what a kernel depends on outside the standard library.
type Reached struct {
	// Decls holds the kernel first. It leaves out the variables that the runtime can follow, and what only their initialisers use.
	Decls []Decl

	// Those that the code generated for the kernel can name.
	Variables []*types.Var
	Constants []*types.Const

	// Absent lists what the kernel relies on not being declared: a name of Go's own,
	// or a method that would hide a promoted one.
	Absent []Name
}

// Name is a package-level name, or "T.m" for a method.
type Name struct {
	Pkg  *Package
	Name string
}

// walk is the state of Reach.
type walk struct {
	*Program
	Reached
	kernel *Kernel
	all    bool // it goes into the initialisers of all variables
	seen   map[*decls.Decl]bool
	errs   []error

	// A call through a type parameter may run the method of that name of any type.
	abstract, methods []string
}

// Reach returns what k depends on, and the errors in that.
func (p *Program) Reach(k *Kernel) (Reached, []error) {
	if p.reached[k.Pkg] == nil {
		p.reached[k.Pkg] = map[*decls.Decl]bool{}
	}
	for _, d := range p.walkFrom(k, k.Decl, true).Decls {
		p.reached[k.Pkg][d.Decl] = true
	}
	w := p.walkFrom(k, k.Decl, false)
	for _, d := range w.Decls {
		if !d.IsVar() {
			continue
		}
		// Its value is part of the code, and so are those that its initialiser reads.
		initialiser := p.walkFrom(k, d, true)
		for _, used := range initialiser.Decls {
			w.add(used)
		}
		for _, n := range initialiser.Absent {
			addOnce(&w.Absent, n)
		}
		w.errs = append(w.errs, initialiser.errs...)
	}
	return w.Reached, w.errs
}

func (p *Program) walkFrom(k *Kernel, first Decl, all bool) *walk {
	w := &walk{Program: p, kernel: k, all: all, seen: map[*decls.Decl]bool{}}
	w.add(first)
	for i := 0; i < len(w.Decls); i++ {
		d := w.Decls[i]
		w.errs = append(w.errs, p.errorsIn(d)...)
		for _, node := range d.Nodes() {
			for n := range ast.Preorder(node) {
				if id, ok := n.(*ast.Ident); ok {
					w.use(d, id)
				}
			}
		}
		if i == len(w.Decls)-1 {
			w.addMethods()
		}
	}
	return w
}

func (w *walk) add(d Decl) {
	if !w.seen[d.Decl] && !d.Pkg.Std {
		w.seen[d.Decl], w.Decls = true, append(w.Decls, d)
	}
}

func addOnce[T comparable](list *[]T, x T) {
	if !slices.Contains(*list, x) {
		*list = append(*list, x)
	}
}

// use follows an identifier in d.
func (w *walk) use(d Decl, id *ast.Ident) {
	obj := w.Info.Uses[id]
	used, declared := w.DeclOf(obj)
	switch obj := obj.(type) {
	case *types.Var:
		if declared && !w.all && w.canName(obj, w.kernel.Pkg) {
			addOnce(&w.Variables, obj)
			if strings.Contains(obj.Type().Underlying().String(), "invalid type") {
				w.errs = append(w.errs, w.errorsIn(used)...)
			}
			w.addTypes(obj.Type())
			return
		}
	case *types.Const:
		if declared && w.canName(obj, w.kernel.Pkg) {
			addOnce(&w.Constants, obj)
		} else if declared && used.Pkg.Std && !w.sameEverywhere(used) {
			w.errs = append(w.errs, w.Errorf(id.Pos(), "%s.%s depends on the platform, but a kernel is the same everywhere; pass it as a parameter", used.Pkg.Name, obj.Name()))
		}
	case *types.Func:
		if obj.Signature().Recv() != nil {
			addOnce(&w.methods, obj.Name())
		}
		if !declared {
			addOnce(&w.abstract, obj.Name())
		}
	case *types.PkgName:
		if !w.imported(obj.Imported()) {
			w.errs = append(w.errs, w.Errorf(id.Pos(), "cannot load package %s; check the import, or run 'go get %[1]s'", obj.Imported().Path()))
		}
	}
	if declared {
		w.add(used)
	} else if obj != nil && obj.Parent() == types.Universe {
		w.absent(Name{d.Pkg, id.Name})
	}
}

// addTypes adds the declared types that t is made of.
func (w *walk) addTypes(t types.Type) {
	switch t := t.(type) {
	case interface {
		Obj() *types.TypeName
		TypeArgs() *types.TypeList
	}:
		if d, ok := w.DeclOf(t.Obj()); ok {
			w.add(d)
		}
		for arg := range t.TypeArgs().Types() {
			w.addTypes(arg)
		}
	case interface{ Elem() types.Type }:
		w.addTypes(t.Elem())
	case *types.Struct:
		for f := range t.Fields() {
			w.addTypes(f.Type())
		}
	}
}

func (w *walk) addMethods() {
	for _, t := range w.Decls {
		spec, _ := t.Node.(*ast.TypeSpec)
		if spec == nil || w.Info.Defs[spec.Name] == nil {
			continue
		}
		for _, name := range w.methods {
			m := t.Pkg.ByName[t.Name+"."+name]
			if m != nil && slices.Contains(w.abstract, name) {
				w.add(Decl{m, t.Pkg})
			}
			if _, path, _ := types.LookupFieldOrMethod(w.Info.Defs[spec.Name].Type(), true, t.Pkg.Types, name); m == nil && len(path) > 1 {
				w.absent(Name{t.Pkg, t.Name + "." + name})
			}
		}
	}
}

func (w *walk) absent(n Name) {
	if slices.Contains(w.Absent, n) {
		return
	}
	w.Absent = append(w.Absent, n)
	if d := w.optional(n.Pkg).ByName[n.Name]; d != nil {
		w.errs = append(w.errs, w.notAlwaysBuilt(d))
	}
}

// canName reports whether code generated into pkg can refer to obj.
func (p *Program) canName(obj types.Object, pkg *Package) bool {
	home := p.declOf[obj].Pkg
	return home == pkg || !home.Std && obj.Exported() && CanImport(pkg.Path, home.Path)
}

// CanImport reports whether the package at one path may import that at another.
func CanImport(from, path string) bool {
	i := strings.LastIndex(path+"/", "/internal/")
	return i < 0 || strings.HasPrefix(from+"/", path[:i+1])
}

// QualifiedName returns obj's name for a reader of pkg.
func (p *Program) QualifiedName(obj types.Object, pkg *Package) string {
	if obj.Pkg() == pkg.Types {
		return obj.Name()
	}
	return obj.Pkg().Name() + "." + obj.Name()
}

// Imports returns the imports that d relies on, as abi.Decl spells them.
func (p *Program) Imports(d Decl) (list []string) {
	for _, node := range d.Nodes() {
		ast.PreorderStack(node, nil, func(n ast.Node, stack []ast.Node) bool {
			id, _ := n.(*ast.Ident)
			obj := p.Info.Uses[id]
			if name, ok := obj.(*types.PkgName); ok {
				addOnce(&list, name.Name()+" "+name.Imported().Path())
			} else if obj != nil && obj.Pkg() != nil && obj.Pkg() != d.Pkg.Types && obj.Parent() == obj.Pkg().Scope() {
				if sel, ok := stack[len(stack)-1].(*ast.SelectorExpr); !ok || sel.Sel != id {
					addOnce(&list, ". "+obj.Pkg().Path())
				}
			}
			return true
		})
	}
	return list
}

// imported reports whether t is real. go/types makes one up when an import
// fails, and then says nothing about its uses.
func (p *Program) imported(t *types.Package) bool {
	pkg := p.packages[t.Path()]
	return t == types.Unsafe || pkg != nil && pkg.Types == t
}

func (p *Program) errorsIn(d Decl) (errs []error) {
	if d.Pkg.Broken {
		return d.Pkg.Errors
	}
	if !alwaysBuilt(d.File) {
		errs = append(errs, p.notAlwaysBuilt(d.Decl))
	}
	for _, e := range p.typeErrors {
		for _, n := range d.Nodes() {
			if n.Pos() <= e.Pos && e.Pos <= n.End() && !strings.HasPrefix(e.Msg, "\t") {
				errs = append(errs, p.Errorf(e.Pos, "%s", e.Msg))
			}
		}
	}
	return errs
}
