package load

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"strconv"
	"strings"

	"github.com/troika/troika/internal/compiler/decls"
)

// keep says why a declaration is type-checked.
type keep uint8

const (
	witness keep = iota + 1 // it names a table, and may change it
	named                   // a kernel may reach it
)

// keep marks d and whatever it may name. It goes by spelling alone, so it marks
// too much; Reach, which has types to go by, is exact.
func (p *Program) keep(pkg *Package, d *decls.Decl) {
	if d == nil || p.kept[d] == named {
		return
	}
	p.kept[d] = named
	for _, m := range pkg.methods[d.Name] {
		_, name, _ := strings.Cut(m.Name, ".")
		if p.wanted[name] {
			p.keep(pkg, m)
		} else {
			p.waiting[name] = append(p.waiting[name], func() { p.keep(pkg, m) })
		}
	}
	nodes := d.Nodes()
	if fn, ok := d.Node.(*ast.FuncDecl); ok && pkg.Std {
		nodes = []ast.Node{&ast.FuncDecl{Recv: fn.Recv, Name: fn.Name, Type: fn.Type}}
		p.keep(p.Support, p.Support.ByName[StandIn(pkg.Path, d.Name)])
	}
	imports := p.imports(pkg, d.File)
	reach := func(others []*Package, name string) {
		for _, other := range others {
			if pkg.uses == nil {
				pkg.uses = map[*Package]bool{}
			}
			pkg.uses[other] = true
			p.parse(other)
			p.keep(other, other.ByName[name])
		}
	}
	var visit func(n ast.Node) bool
	visit = func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			if x, ok := n.X.(*ast.Ident); ok {
				reach(imports[x.Name], n.Sel.Name)
			}
			p.want(n.Sel.Name)
			ast.Inspect(n.X, visit)
			return false
		case *ast.BasicLit:
			if n.Kind == token.IMAG {
				p.keep(p.Support, p.Support.ByName[ComplexQuotient])
			}
		case *ast.Ident:
			if strings.HasPrefix(n.Name, "complex") {
				p.keep(p.Support, p.Support.ByName[ComplexQuotient])
			}
			p.want(n.Name) // an interface's methods are plain identifiers
			p.keep(pkg, pkg.ByName[n.Name])
			if n.IsExported() {
				reach(imports["."], n.Name)
			}
		}
		return true
	}
	for _, n := range nodes {
		ast.Inspect(n, visit)
	}
}

// ComplexQuotient is the function of Program.Support that divides complex numbers.
const ComplexQuotient = "ComplexQuotient"

// StandIn returns the name that a function of the standard library has in Program.Support, if
// it is there. It returns "" for a package that has none there.
func StandIn(path, name string) string {
	switch path {
	case "math", "math/bits":
		return name
	case "math/cmplx":
		return "Complex" + name
	case "cmp", "slices", "sort":
		return strings.ToUpper(path[:1]) + path[1:] + name
	}
	return ""
}

// SupportFunc returns a function of Program.Support. Its Decl is nil if there is none of that name.
func (p *Program) SupportFunc(name string) Decl { return Decl{p.Support.ByName[name], p.Support} }

func (p *Program) want(method string) {
	if !p.wanted[method] {
		p.wanted[method] = true
		for _, keep := range p.waiting[method] {
			keep()
		}
	}
}

// imports returns the packages that file imports, by the name it has for them.
func (p *Program) imports(pkg *Package, file *decls.File) map[string][]*Package {
	byName := map[string][]*Package{}
	for _, spec := range file.Imports {
		path, _ := strconv.Unquote(spec.Path.Value)
		meta := pkg.meta.Imports[path]
		if meta == nil || meta.Name == "" || path == "unsafe" {
			continue
		}
		name := meta.Name
		if spec.Name != nil {
			name = spec.Name.Name
		}
		byName[name] = append(byName[name], p.open(meta))
	}
	return byName
}

// keepWitnesses marks the declarations that mention a kept variable.
func (p *Program) keepWitnesses() {
	tables := map[string]bool{}
	var parsed []*Package
	for _, pkg := range p.packages {
		if pkg.parsed && !pkg.Std {
			parsed = append(parsed, pkg)
			for _, d := range pkg.All {
				if d.IsVar() && p.kept[d] == named {
					tables[d.Name] = true
				}
			}
		}
	}
	for _, pkg := range parsed {
		for _, d := range pkg.All {
			ast.Inspect(d.Node, func(n ast.Node) bool {
				switch n := n.(type) {
				case *ast.Ident:
					if tables[n.Name] && p.kept[d] == 0 {
						p.kept[d] = witness
					}
				case *ast.SelectorExpr:
					if root := decls.Root(n); root != nil && tables[root.Name] {
						p.want(n.Sel.Name)
					}
				}
				return true
			})
		}
	}
}

type importer func(path string) (*types.Package, error)

func (f importer) Import(path string) (*types.Package, error) { return f(path) }

// check type-checks the kept part of pkg, and of the packages that it uses.
func (p *Program) check(pkg *Package) {
	if pkg.Types != nil {
		return
	}
	pkg.Types = types.NewPackage(pkg.Path, pkg.Name)
	config := &types.Config{
		Sizes:            Sizes,
		IgnoreFuncBodies: pkg.Std,
		Error: func(err error) {
			if e, ok := errors.AsType[types.Error](err); ok && !pkg.Std {
				p.typeErrors = append(p.typeErrors, e)
			}
		},
		Importer: importer(func(path string) (*types.Package, error) {
			if path == "unsafe" {
				return types.Unsafe, nil
			}
			if meta := pkg.meta.Imports[path]; meta != nil && pkg.uses[p.open(meta)] {
				other := p.open(meta)
				if p.check(other); other.Types.Complete() {
					return other.Types, nil
				}
			}
			return nil, errors.New("not loaded")
		}),
	}
	_ = types.NewChecker(config, p.Fset, pkg.Types, p.Info).Files(p.prune(pkg)) // errors were collected above
	for _, d := range pkg.All {
		var names []*ast.Ident
		switch n := d.Node.(type) {
		case *ast.FuncDecl:
			names = append(names, n.Name)
		case *ast.TypeSpec:
			names = append(names, n.Name)
		case *ast.ValueSpec:
			names = n.Names
		}
		for _, id := range names {
			if obj := p.Info.Defs[id]; obj != nil && (len(names) == 1 || id.Name == d.Name) {
				p.declOf[obj] = Decl{d, pkg}
			}
		}
	}
}

// prune returns pkg's files with only their imports and kept declarations.
func (p *Program) prune(pkg *Package) []*ast.File {
	var files []*ast.File
	pruned := map[*decls.File]*ast.File{}
	added := map[ast.Node]bool{}
	for _, d := range pkg.All {
		if p.kept[d] == 0 {
			continue
		}
		file := pruned[d.File]
		if file == nil {
			imports := &ast.GenDecl{Tok: token.IMPORT}
			for _, spec := range d.File.Imports {
				imports.Specs = append(imports.Specs, spec)
			}
			file = new(*d.File.File)
			file.Decls, file.GoVersion = []ast.Decl{imports}, ""
			pruned[d.File] = file
			files = append(files, file)
		}
		node := d.Node
		if d.Group != nil && d.Group.Tok == token.CONST {
			node = d.Group // iota counts its specifications
		}
		if added[node] {
			continue
		}
		added[node] = true
		decl, ok := node.(ast.Decl)
		if !ok {
			decl = &ast.GenDecl{Tok: d.Group.Tok, Specs: []ast.Spec{node.(ast.Spec)}}
		}
		file.Decls = append(file.Decls, decl)
	}
	return files
}
