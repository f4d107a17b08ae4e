package compiler

import (
	"fmt"
	"go/types"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/troika/troika/internal/compiler/load"
)

// scope hands out names, in a file generated into the user's package, that hide nothing.
type scope struct {
	pkg     *load.Package
	taken   map[string]bool
	imports map[string]string // names, by path

	descriptors map[*Kernel]string // the variables that hold them
}

func newScope(pkg *load.Package, kernels []*Kernel) *scope {
	s := &scope{pkg, map[string]bool{}, map[string]string{}, map[*Kernel]string{}}
	for _, name := range slices.Concat(pkg.OtherNames, types.Universe.Names(), slices.Collect(maps.Keys(pkg.ByName))) {
		s.taken[name] = true
	}
	for _, k := range pkg.Kernels {
		s.taken[k.Name+"Over"] = true
		if params := k.Func.Type.TypeParams; params != nil {
			for _, group := range params.List {
				for _, name := range group.Names {
					s.taken[name.Name] = true
				}
			}
		}
	}
	for _, k := range kernels {
		name := "troika_" + k.src.Name
		if k.src.TypeArgs != nil {
			name += "_" + strings.Join(slices.Sorted(maps.Keys(identifiers(k.Desc.Name[len(k.src.Name):]))), "_")
		}
		s.descriptors[k] = fresh(name, s.taken)
	}
	return s
}

// function returns the expression for a kernel's Go function.
func (s *scope) function(k *Kernel) string { return k.src.Instance(s.typeName) }

// typeParams returns the declaration of some type parameters, or "" for none.
func (s *scope) typeParams(params *types.TypeParamList) string {
	var list []string
	for p := range params.TypeParams() {
		list = append(list, s.typeName(p)+" "+s.typeName(p.Constraint()))
	}
	return bracketed(list)
}

func bracketed(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return "[" + strings.Join(list, ", ") + "]"
}

// fresh returns name, with underscores added until it is not in taken, and takes it.
func fresh(name string, taken map[string]bool) string {
	for taken[name] {
		name += "_"
	}
	taken[name] = true
	return name
}

// use imports a package and returns the file's name for it.
func (s *scope) use(importPath string) string { return s.useAs(importPath, path.Base(importPath)) }

func (s *scope) useAs(importPath, name string) string {
	if s.imports[importPath] == "" {
		s.imports[importPath] = fresh(name, s.taken)
	}
	return s.imports[importPath]
}

func (s *scope) typeName(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string {
		if p == s.pkg.Types {
			return ""
		}
		return s.useAs(p.Path(), p.Name())
	})
}

func (s *scope) objectName(obj types.Object) string {
	if obj.Pkg() == s.pkg.Types {
		return obj.Name()
	}
	return s.useAs(obj.Pkg().Path(), obj.Pkg().Name()) + "." + obj.Name()
}

// file puts the package clause and the imports before body.
func (s *scope) file(body string) string {
	var groups [2]string
	for _, p := range slices.Sorted(maps.Keys(s.imports)) {
		line, std := fmt.Sprintf("%s %q\n", s.imports[p], p), p == "fmt" || p == "unsafe" || p == "testing"
		if own := std || strings.HasPrefix(p, module+"/") || strings.HasSuffix(p, subpackage); own && s.imports[p] == path.Base(p) {
			line = fmt.Sprintf("%q\n", p)
		}
		if std {
			groups[0] += line
		} else {
			groups[1] += line
		}
	}
	return fmt.Sprintf("package %s\n\nimport (\n%s\n%s)\n%s", s.pkg.Name, groups[0], groups[1], body)
}
