// Package compiler is troikagen: it finds the kernels in Go packages and
// produces the files that let Troika run them.
//
// A kernel passes through these packages in turn: load (syntax and types),
// lower (to the intermediate form, ir), opt, footprint, and the emitters gogen
// and cgen.
package compiler

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/troika/troika/internal/compiler/load"
	"github.com/troika/troika/internal/compiler/lower"
)

const module = "github.com/troika/troika"

// Package is the translation of one Go package.
type Package struct {
	Path, Dir string
	Kernels   []*Kernel // in source order, as is Kernels in the generated subpackage

	// Files holds what should exist, by slash-separated path below Dir.
	// It is empty if there are no kernels.
	Files map[string][]byte
}

// Generate translates the packages that patterns match in dir, and updates their generated files.
func Generate(dir string, patterns ...string) ([]*Package, error) {
	pkgs, err := Translate(dir, patterns...)
	for _, pkg := range pkgs {
		err = errors.Join(err, pkg.Write())
	}
	return pkgs, err
}

// Translate is Generate without the writing. The default pattern is ".". It
// returns the packages that have no errors, and joins every error in the others.
// A mistake in the source is a *load.Error.
func Translate(dir string, patterns ...string) ([]*Package, error) {
	if len(patterns) == 0 {
		patterns = []string{"."}
	}
	prog, err := load.Load(dir, patterns, lower.Support())
	if err != nil {
		return nil, err
	}
	var pkgs []*Package
	var all []error
	translator := lower.New(prog)
	for _, root := range prog.Roots {
		pkg, errs := translatePackage(prog, translator, root)
		if len(errs) > 0 {
			all = append(all, errs...)
		} else if root.Writable() {
			pkgs = append(pkgs, pkg)
		}
	}
	return pkgs, errors.Join(tidy(all)...)
}

func translatePackage(prog *load.Program, translator *lower.Translator, root *load.Package) (*Package, []error) {
	pkg := &Package{Path: root.Path, Dir: root.Dir, Files: map[string][]byte{}}
	errs := slices.Clone(root.Errors)
	for _, src := range root.Kernels {
		reached, problems := prog.Reach(src)
		if errs = append(errs, problems...); len(problems) == 0 {
			instances, err := prog.Instances(src)
			for _, instance := range instances {
				pkg.Kernels = append(pkg.Kernels, &Kernel{src: instance, reached: reached})
			}
			errs = append(errs, err)
		}
		if d := root.ByName[src.Name+"Over"]; d != nil {
			errs = append(errs, prog.Errorf(d.Node.Pos(), "troikagen declares %s for kernel %s; rename one of them", d.Name, src.Name))
		}
	}
	pkg.Kernels = slices.DeleteFunc(pkg.Kernels, func(k *Kernel) bool {
		problems := k.lower(prog, translator)
		errs = append(errs, problems...)
		return len(problems) > 0
	})
	errs = append(errs, checkArraysTypes(prog, root, pkg.Kernels)...)
	n := len(pkg.Kernels)
	late := make([]error, n)
	parallel(n, func(i int) { late[i] = pkg.Kernels[i].finish(prog) })
	if errs = slices.DeleteFunc(append(errs, late...), func(err error) bool { return err == nil }); len(errs) > 0 || n == 0 {
		return pkg, errs
	}

	if err := pkg.layOut(prog, root); err != nil {
		errs = append(errs, err)
	}
	return pkg, errs
}

func parallel(n int, f func(i int)) {
	var wg sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for first := range workers {
		wg.Go(func() {
			for i := first; i < n; i += workers {
				f(i)
			}
		})
	}
	wg.Wait()
}

// tidy sorts errors by position and drops repeats, as from a helper that is inlined twice.
func tidy(errs []error) []error {
	position := func(err error) (e load.Error) {
		if at, ok := errors.AsType[*load.Error](err); ok {
			e = *at
		}
		return e
	}
	slices.SortStableFunc(errs, func(a, b error) int {
		x, y := position(a).Pos, position(b).Pos
		return cmp.Or(strings.Compare(x.Filename, y.Filename), x.Offset-y.Offset)
	})
	return slices.CompactFunc(errs, func(a, b error) bool {
		x, _, _ := strings.Cut(a.Error(), lower.ReachedFrom)
		y, _, _ := strings.Cut(b.Error(), lower.ReachedFrom)
		return x == y
	})
}
