// Package load finds kernels and type-checks what they reach.
//
// Checking whole packages would be slow, would need cgo, and would meet errors
// that do not matter, such as calls to constructors that are not yet generated.
// So only the declarations that a kernel may name are handed to go/types.
package load

import (
	"errors"
	"fmt"
	"go/ast"
	"go/scanner"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/troika/troika/internal/compiler/decls"
	"github.com/troika/troika/internal/compiler/decls/digest"
)

// Sizes is the layout of every platform that Troika supports.
var Sizes = types.SizesFor("gc", "amd64")

// Error is a mistake in the user's source.
type Error struct {
	Pos token.Position
	Msg string
}

func (e *Error) Error() string { return e.Pos.String() + ": " + e.Msg }

// Package is one package, parsed only once something in it is needed.
type Package struct {
	decls.Set
	Path, Name, Dir string
	Std             bool
	Types           *types.Package
	Kernels         []*Kernel // only in a root
	OtherNames      []string  // declared in tests and for other platforms
	Errors          []error   // in syntax, directives or the package as a whole
	Broken          bool      // a file could not be parsed

	meta     *packages.Package
	parsed   bool
	methods  map[string][]*decls.Decl // by receiver
	uses     map[*Package]bool
	optional *decls.Set
	digests  *digest.Package
}

// Program is a set of root packages and what their kernels reach.
type Program struct {
	Fset    *token.FileSet
	Info    *types.Info
	Roots   []*Package
	Support *Package // stands in for functions of the standard library

	packages   map[string]*Package
	kept       map[*decls.Decl]keep
	wanted     map[string]bool     // names that may be methods
	waiting    map[string][]func() // methods of kept types, by name
	declOf     map[types.Object]Decl
	typeErrors []types.Error
	reached    map[*Package]map[*decls.Decl]bool // by the package of the kernels
}

// Decl is a declaration and its package.
type Decl struct {
	*decls.Decl
	Pkg *Package
}

// Load reads the packages that patterns match in dir. support holds the files,
// by name, of the package that becomes Program.Support.
func Load(dir string, patterns []string, support map[string][]byte) (*Program, error) {
	if slices.ContainsFunc(patterns, func(p string) bool { return strings.HasSuffix(p, ".go") }) {
		return nil, errors.New("give troikagen a package's directory, not its files")
	}
	metas, err := packages.Load(&packages.Config{
		Mode: packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | packages.NeedModule,
		Dir:  dir,
		Env:  append(os.Environ(), decls.Platform...),
	}, append([]string{"math", "math/bits"}, patterns...)...)
	if err != nil {
		return nil, fmt.Errorf("listing packages: %w", err)
	}
	p := &Program{
		Fset: token.NewFileSet(),
		Info: &types.Info{
			Types:      map[ast.Expr]types.TypeAndValue{},
			Defs:       map[*ast.Ident]types.Object{},
			Uses:       map[*ast.Ident]types.Object{},
			Selections: map[*ast.SelectorExpr]*types.Selection{},
			Instances:  map[*ast.Ident]types.Instance{},
		},
		packages: map[string]*Package{},
		kept:     map[*decls.Decl]keep{},
		wanted:   map[string]bool{},
		waiting:  map[string][]func(){},
		declOf:   map[types.Object]Decl{},
		reached:  map[*Package]map[*decls.Decl]bool{},
	}
	slices.SortFunc(metas, func(a, b *packages.Package) int { return strings.Compare(a.ID, b.ID) })
	imports := map[string]*packages.Package{}
	for _, meta := range metas {
		if meta.ID == "math" || meta.ID == "math/bits" {
			imports[meta.ID] = meta
		} else {
			p.Roots = append(p.Roots, p.open(meta))
		}
	}
	if len(p.Roots) == 0 {
		return nil, fmt.Errorf("no packages match %s", strings.Join(patterns, " "))
	}
	p.Support = &Package{Path: "support", Name: "support", parsed: true, meta: &packages.Package{Imports: imports}}
	for name, src := range support {
		if err := p.Support.Add(p.Fset, name, src); err != nil {
			return nil, err
		}
	}
	for _, root := range p.Roots {
		p.findKernels(root)
	}
	for _, root := range p.Roots {
		for _, k := range root.Kernels {
			p.keep(root, k.Decl.Decl)
		}
	}
	p.keepWitnesses()
	for _, root := range p.Roots {
		if len(root.Kernels) > 0 {
			p.check(root)
		}
	}
	p.check(p.Support)
	return p, nil
}

func (p *Program) open(meta *packages.Package) *Package {
	pkg := p.packages[meta.ID]
	if pkg == nil {
		pkg = &Package{Path: meta.PkgPath, Name: meta.Name, Dir: meta.Dir, Std: meta.Module == nil, meta: meta}
		p.packages[meta.ID] = pkg
	}
	return pkg
}

// parse reads pkg's files, all but the generator's own.
func (p *Program) parse(pkg *Package) {
	if pkg.parsed {
		return
	}
	pkg.parsed = true
	for _, path := range slices.Sorted(slices.Values(pkg.meta.GoFiles)) {
		src, err := os.ReadFile(path)
		if err == nil && !digest.Generated(src) {
			err = pkg.Add(p.Fset, path, src)
		}
		if list, ok := errors.AsType[scanner.ErrorList](err); ok {
			err = &Error{list[0].Pos, list[0].Msg}
		}
		if err != nil {
			pkg.Errors, pkg.Broken = append(pkg.Errors, err), true
		}
	}
	if len(pkg.Files) > 0 {
		pkg.Name = pkg.Files[0].Name.Name // old output may still have an old name
	}
	pkg.methods = map[string][]*decls.Decl{}
	for _, d := range pkg.All {
		if recv, _, ok := strings.Cut(d.Name, "."); ok {
			pkg.methods[recv] = append(pkg.methods[recv], d)
		}
	}
}

// findKernels fills pkg.Kernels, and reports the directives that can have no effect.
func (p *Program) findKernels(pkg *Package) {
	entries, err := os.ReadDir(pkg.Dir)
	if err != nil || len(pkg.meta.GoFiles)+len(pkg.meta.IgnoredFiles) == 0 {
		for _, e := range pkg.meta.Errors {
			pkg.Errors = append(pkg.Errors, errors.New(e.Msg))
		}
	}
	var outside decls.Set
	var others []func() // parse the files that are built only at times
	marked := false
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || !digest.IsSource(name) {
			continue
		}
		path := filepath.Join(pkg.Dir, name)
		src, err := os.ReadFile(path)
		switch {
		case err != nil:
			pkg.Errors = append(pkg.Errors, err)
		case digest.Generated(src):
		case slices.Contains(pkg.meta.GoFiles, path):
			marked = marked || mayHoldDirective(src)
		default:
			add := func() { _ = outside.Add(p.Fset, path, src) } // only its comments and names matter
			if mayHoldDirective(src) {
				add()
			} else {
				others = append(others, add)
			}
		}
	}
	for _, file := range outside.Files {
		why := "a file with build constraints"
		if strings.HasSuffix(file.Path, "_test.go") {
			why = "a test file"
		}
		for _, c := range directives(file) {
			pkg.Errors = append(pkg.Errors, p.Errorf(c.Pos(), "a kernel cannot be in %s; move it to a file that is always built", why))
		}
	}
	if !marked {
		return
	}
	for _, add := range others {
		add()
	}
	pkg.OtherNames = slices.Collect(maps.Keys(outside.ByName))
	p.parse(pkg)
	if pkg.Broken {
		return
	}
	p.readDirectives(pkg)
	if len(pkg.Kernels) > 0 && pkg.meta.Module == nil {
		pkg.Errors = append(pkg.Errors, p.Errorf(pkg.Kernels[0].Node.Pos(),
			"kernels must be in a package of a module; run 'go mod init'"))
		pkg.Kernels = nil
	}
}

// Writable reports whether pkg is in the user's own module or workspace.
func (pkg *Package) Writable() bool { return pkg.meta.Module != nil && pkg.meta.Module.Main }

// Module returns the path of pkg's module.
func (pkg *Package) Module() string { return pkg.meta.Module.Path }

// Digests returns the digests of pkg's declarations.
func (pkg *Package) Digests() *digest.Package {
	if pkg.digests == nil {
		pkg.digests = &digest.Package{}
		for _, file := range pkg.Files {
			pkg.digests.Add(file.Src, false)
		}
	}
	return pkg.digests
}

// Errorf returns an error at pos.
func (p *Program) Errorf(pos token.Pos, format string, args ...any) *Error {
	return &Error{p.Fset.Position(pos), fmt.Sprintf(format, args...)}
}

// DeclOf returns the declaration of a package-level object or method.
func (p *Program) DeclOf(obj types.Object) (Decl, bool) {
	if fn, ok := obj.(*types.Func); ok {
		obj = fn.Origin()
	}
	d, ok := p.declOf[obj]
	return d, ok
}

// Short returns pos as "file.go:line".
func (p *Program) Short(pos token.Pos) string {
	at := p.Fset.PositionFor(pos, false)
	return fmt.Sprintf("%s:%d", filepath.Base(at.Filename), at.Line)
}
