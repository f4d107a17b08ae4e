// Package decls indexes a package's declarations by name.
package decls

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strings"

	"github.com/troika/troika/internal/compiler/decls/digest"
)

// Platform is the environment in which every host lists a package's files, so
// that all get the same output.
var Platform = []string{"GOOS=linux", "GOARCH=amd64", "CGO_ENABLED=1"}

// File is a parsed source file.
type File struct {
	*ast.File
	Path string
	Src  []byte
}

// Decl is one package-level name, or one method.
type Decl struct {
	Name  string // "f", or "T.m" for a method
	File  *File
	Node  ast.Node     // *ast.FuncDecl, *ast.TypeSpec or *ast.ValueSpec
	Group *ast.GenDecl // holds Node, unless that is a function

	// A constant with no value of its own repeats an earlier specification.
	repeats *ast.ValueSpec
}

// Nodes returns the syntax that decides what d means.
func (d *Decl) Nodes() []ast.Node {
	if d.repeats != nil {
		return []ast.Node{d.Node, d.repeats}
	}
	return []ast.Node{d.Node}
}

// IsVar reports whether d is a variable.
func (d *Decl) IsVar() bool { return d.Group != nil && d.Group.Tok == token.VAR }

// Directives returns the kernel directives in d's doc comment.
func (d *Decl) Directives() []*ast.Comment {
	fn, ok := d.Node.(*ast.FuncDecl)
	if !ok || fn.Doc == nil {
		return nil
	}
	var list []*ast.Comment
	for _, c := range fn.Doc.List {
		if strings.Fields(c.Text)[0] == digest.KernelDirective {
			list = append(list, c)
		}
	}
	return list
}

// Set holds the declarations of one package.
type Set struct {
	Files  []*File
	All    []*Decl          // in source order
	ByName map[string]*Decl // the first of each name
}

// Add parses a file into s. After a syntax error it keeps what it could read.
func (s *Set) Add(fset *token.FileSet, path string, src []byte) error {
	syntax, err := parser.ParseFile(fset, path, src, parser.ParseComments|parser.SkipObjectResolution)
	file := &File{syntax, path, src}
	s.Files = append(s.Files, file)
	for _, decl := range syntax.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			name := decl.Name.Name
			if decl.Recv.NumFields() > 0 {
				if recv := Root(decl.Recv.List[0].Type); recv != nil {
					name = recv.Name + "." + name
				}
			}
			s.add(Decl{Name: name, File: file, Node: decl})
		case *ast.GenDecl:
			s.addGroup(file, decl)
		}
	}
	return err
}

func (s *Set) addGroup(file *File, group *ast.GenDecl) {
	var valued *ast.ValueSpec
	for _, spec := range group.Specs {
		d := Decl{File: file, Node: spec, Group: group}
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			d.Name = spec.Name.Name
			s.add(d)
		case *ast.ValueSpec:
			if len(spec.Values) > 0 {
				valued = spec
			} else if group.Tok == token.CONST {
				d.repeats = valued
			}
			for _, name := range spec.Names {
				d.Name = name.Name
				s.add(d)
			}
		}
	}
}

func (s *Set) add(d Decl) {
	if s.ByName == nil {
		s.ByName = map[string]*Decl{}
	}
	s.All = append(s.All, &d)
	if s.ByName[d.Name] == nil && d.Name != "_" && d.Name != "init" {
		s.ByName[d.Name] = &d
	}
}

// Root returns the x of x, *x, x[i], x.f and their combinations, or nil.
func Root(e ast.Expr) *ast.Ident {
	for {
		switch x := e.(type) {
		case *ast.Ident:
			return x
		case *ast.ParenExpr:
			e = x.X
		case *ast.StarExpr:
			e = x.X
		case *ast.IndexExpr:
			e = x.X
		case *ast.IndexListExpr:
			e = x.X
		case *ast.SelectorExpr:
			e = x.X
		default:
			return nil
		}
	}
}

// Targets returns the expressions that the statement n assigns or declares.
func Targets(n ast.Node) []ast.Expr {
	switch n := n.(type) {
	case *ast.AssignStmt:
		return n.Lhs
	case *ast.IncDecStmt:
		return []ast.Expr{n.X}
	case *ast.RangeStmt:
		return []ast.Expr{n.Key, n.Value}
	}
	return nil
}
