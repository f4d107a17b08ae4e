package load

import (
	"go/ast"
	"go/build/constraint"
	"go/token"
	"go/types"
	"go/version"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troika/troika/internal/compiler/decls"
	"github.com/troika/troika/internal/compiler/decls/digest"
)

// oldestGo is the earliest release that can build Troika.
const oldestGo = "go1.26"

// maxFreeTags bounds the search over a constraint's tags.
const maxFreeTags = 12

// builds reports whether some build on a supported platform includes a file, and whether all do.
func builds(path string, src []byte) (some, all bool) {
	needs := digest.Constraint(filepath.Base(path), src)
	if needs == nil {
		return true, true
	}
	var free []string // the tags that a build may or may not have
	for _, tag := range tagsOf(needs) {
		released := version.IsValid(tag) && version.Compare(tag, oldestGo) <= 0
		if !digest.IsPlatform(tag) && !released && !slices.Contains([]string{"gc", "gccgo", "ignore"}, tag) {
			addOnce(&free, tag)
		}
	}
	if len(free) > maxFreeTags {
		return true, false
	}
	all = true
	for _, system := range []string{"linux", "darwin", "windows"} {
		for _, arch := range []string{"amd64", "arm64"} {
			for set := range 1 << len(free) {
				included := needs.Eval(func(tag string) bool {
					if i := slices.Index(free, tag); i >= 0 {
						return set>>i&1 != 0
					}
					return tag == system || tag == arch || tag == "unix" && system != "windows" || tag == "gc" || version.IsValid(tag)
				})
				some, all = some || included, all && included
			}
		}
	}
	return some, all
}

func tagsOf(x constraint.Expr) (tags []string) {
	x.Eval(func(tag string) bool { // which visits every tag
		tags = append(tags, tag)
		return false
	})
	return tags
}

func alwaysBuilt(file *decls.File) bool {
	_, all := builds(file.Path, file.Src)
	return all && !slices.ContainsFunc(file.Imports, func(s *ast.ImportSpec) bool { return s.Path.Value == `"C"` })
}

func (p *Program) notAlwaysBuilt(d *decls.Decl) error {
	way := "move it to a file that is always built"
	if d.Group != nil && d.Group.Tok == token.CONST {
		way += ", or make it a variable or a parameter"
	}
	return p.Errorf(d.Node.Pos(), "%s is in a file with build constraints or cgo, but a kernel is the same in every build; %s", d.Name, way)
}

// optional returns the files of pkg that other builds include, and troikagen's own listing does not.
func (p *Program) optional(pkg *Package) *decls.Set {
	if pkg.optional == nil {
		pkg.optional = &decls.Set{}
		for _, path := range pkg.meta.IgnoredFiles {
			if !digest.IsSource(filepath.Base(path)) || strings.HasSuffix(path, "_test.go") {
				continue
			}
			src, _ := os.ReadFile(path) // a file that cannot be read is in no build
			if some, _ := builds(path, src); some && !digest.Generated(src) {
				_ = pkg.optional.Add(p.Fset, path, src) // only its names matter
			}
		}
	}
	return pkg.optional
}

// sameEverywhere reports whether a constant of the standard library has one value on all platforms.
func (p *Program) sameEverywhere(d Decl) bool {
	if !alwaysBuilt(d.File) {
		return false
	}
	for _, node := range d.Nodes() {
		for n := range ast.Preorder(node) {
			id, _ := n.(*ast.Ident)
			if c, ok := p.Info.Uses[id].(*types.Const); ok {
				if used, ok := p.DeclOf(c); ok && used.Decl != d.Decl && !p.sameEverywhere(used) {
					return false
				}
			}
		}
	}
	return true
}
