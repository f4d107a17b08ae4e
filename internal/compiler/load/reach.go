package load

import (
	"bytes"
	"go/ast"
	"go/build"
	"go/types"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troika/troika/internal/compiler/decls"
)

// Reach returns the declarations outside the standard library that k depends
// on, k first, and the errors in them.
func (p *Program) Reach(k *Kernel) (reached []Decl, errs []error) {
	seen := map[*decls.Decl]bool{k.Decl.Decl: true}
	reached = append(reached, k.Decl)
	add := func(d Decl) {
		if !seen[d.Decl] && !d.Pkg.Std {
			seen[d.Decl] = true
			reached = append(reached, d)
		}
	}
	// A call through a type parameter may run the method of that name of any type.
	var abstract []string
	for i := 0; i < len(reached); i++ {
		d := reached[i]
		p.reached[d.Decl], errs = true, append(errs, p.errorsIn(d)...)
		for _, node := range d.Nodes() {
			ast.Inspect(node, func(n ast.Node) bool {
				id, _ := n.(*ast.Ident)
				obj := p.Info.Uses[id]
				if used, ok := p.DeclOf(obj); ok {
					add(used)
				} else if _, ok := obj.(*types.Func); ok && !slices.Contains(abstract, obj.Name()) {
					abstract = append(abstract, obj.Name())
				} else if name, ok := obj.(*types.PkgName); ok && !p.imported(name.Imported()) {
					errs = append(errs, p.Errorf(id.Pos(), "cannot load package %s; check the import, or run 'go get %[1]s'", name.Imported().Path()))
				}
				return true
			})
		}
		if i < len(reached)-1 {
			continue
		}
		for _, name := range abstract {
			for _, t := range reached {
				if m := t.Pkg.ByName[t.Name+"."+name]; m != nil {
					add(Decl{m, t.Pkg})
				}
			}
		}
	}
	return reached, errs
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
	if !p.alwaysBuilt(d.File) {
		errs = append(errs, p.Errorf(d.Node.Pos(),
			"%s is in a file with build constraints or cgo, but a kernel is the same everywhere; move it to a file that is always built", d.Name))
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

// alwaysBuilt reports whether file is part of its package on every supported platform.
func (p *Program) alwaysBuilt(file *decls.File) bool {
	ok, known := p.portable[file]
	if known {
		return ok
	}
	ok = !slices.ContainsFunc(file.Imports, func(s *ast.ImportSpec) bool { return s.Path.Value == `"C"` })
	ctx := build.Context{
		Compiler:    "gc",
		ReleaseTags: build.Default.ReleaseTags,
		OpenFile:    func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(file.Src)), nil },
	}
	for _, ctx.GOOS = range []string{"linux", "darwin", "windows"} {
		for _, ctx.GOARCH = range []string{"amd64", "arm64"} {
			for _, ctx.CgoEnabled = range []bool{false, true} {
				match, _ := ctx.MatchFile(filepath.Split(file.Path))
				ok = ok && match
			}
		}
	}
	p.portable[file] = ok
	return ok
}
