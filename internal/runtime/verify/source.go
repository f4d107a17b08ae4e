package verify

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/decls/digest"
)

// sources holds the packages that have been looked for. One that is not at hand is nil.
var sources struct {
	sync.Mutex
	packages map[folder]*digest.Package
}

type folder struct {
	path  string
	tests bool
}

// compare returns the names of the declarations that have changed, and whether it could judge them all.
func compare(o *abi.Origin, uses []abi.Decl, tests bool) (changed []string, sure bool) {
	if !filepath.IsAbs(o.File) {
		return nil, false // built with -trimpath
	}
	sources.Lock()
	defer sources.Unlock()
	sure = true
	for _, d := range uses {
		verdict := digest.Unsure
		if p := sourceOf(o, d.Package, tests); p != nil {
			verdict = p.Compare(d)
		}
		if verdict == digest.Changed && !regenerated(o, d) {
			changed = append(changed, strings.TrimPrefix(path.Base(d.Package)+"."+d.Name, ".."))
		}
		sure = sure && verdict == digest.Same
	}
	return changed, sure
}

func sourceOf(o *abi.Origin, importPath string, tests bool) *digest.Package {
	pkg := o.Packages[max(0, slices.IndexFunc(o.Packages, func(p abi.Package) bool { return p.Path == importPath }))]
	p, looked := sources.packages[folder{pkg.Path, tests}]
	if looked {
		return p
	}
	if dir, b := locate(o, pkg), thisBuild(); dir != "" && !b.Time.IsZero() {
		b.Tests = tests
		p, _ = digest.Read(dir, b) // what cannot be read is not at hand
	}
	if sources.packages == nil {
		sources.packages = map[folder]*digest.Package{}
	}
	sources.packages[folder{pkg.Path, tests}] = p
	return p
}

// regenerated reports whether the generated code on disk has moved on from the
// program's. The program is then an old one with a new date, as cp gives it.
func regenerated(o *abi.Origin, d abi.Decl) bool {
	generated := os.DirFS(filepath.Join(filepath.Dir(o.File), "internal", "troikavec"))
	parts, _ := fs.Glob(generated, "part*/kernels.go")
	return !slices.ContainsFunc(append(parts, "kernels.go"), func(name string) bool {
		code, _ := fs.ReadFile(generated, name)
		return bytes.Contains(code, []byte(d.Digest)) && bytes.Contains(code, []byte(o.Uses[0].Digest))
	})
}
