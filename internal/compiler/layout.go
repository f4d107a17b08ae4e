package compiler

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"go/format"
	"maps"
	"math"
	"path"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/cgen"
	"github.com/troika/troika/internal/compiler/decls/digest"
	"github.com/troika/troika/internal/compiler/gogen"
	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/load"
)

// The generated files, relative to the package's directory.
const (
	constructorFile = "troika_gen.go"
	testFile        = "troika_gen_test.go"
	subpackage      = "internal/troikavec"
	anyPart         = subpackage + "/part[01]*"
)

// Code hosts know Go's own mark for generated code only in Go files.
var (
	attributesHeader = "#" + digest.Header[len("//"):]
	attributes       = attributesHeader + "\n* linguist-generated gitlab-generated\n"
)

// partWeight is about as much C as a compiler gets through in a second; see cgen.Loops.Weight.
const partWeight = 40_000

// part is a generated Go package with some of the kernels. The go command compiles
// all of a package's C or none, so an edit costs as much as the kernel's part.
type part struct {
	bits    string // with which the digests of its kernels' names begin; "" if it is the only one
	kernels []*unit
}

// unit is a kernel with its C for the CPU, which does not depend on its part.
type unit struct {
	*Kernel
	number int          // in the package
	loops  []cgen.Loops // of each form
	weight int
}

// divide halves p until each part is light enough. It goes by the kernels' names,
// so that no kernel changes its part for one that is added to another.
func (p part) divide(limit int) []part {
	weight := 0
	for _, k := range p.kernels {
		weight += k.weight
	}
	depth := len(p.bits)
	if len(p.kernels) == 0 {
		return nil
	} else if len(p.kernels) == 1 || weight <= limit || depth == 8*sha256.Size {
		return []part{p}
	}
	halves := [2]part{{bits: p.bits + "0"}, {bits: p.bits + "1"}}
	for _, k := range p.kernels {
		half := &halves[sha256.Sum256([]byte(k.Desc.Name))[depth/8]>>(depth%8)&1]
		half.kernels = append(half.kernels, k)
	}
	return append(halves[0].divide(limit), halves[1].divide(limit)...)
}

func (p part) dir() string {
	if p.bits == "" {
		return subpackage
	}
	return subpackage + "/part" + p.bits
}

// write returns the descriptors and Go loops of p, not yet formatted, and the files of its C loops by name.
func (p part) write(parent string, origins []*abi.Origin) (goCode string, c map[string][]byte) {
	// Each kernel's first form has the kernel's number, and the others follow them all.
	n := len(p.kernels)
	forms, loops, declarations := make([]*ir.Kernel, n), make([]cgen.Loops, n), make([]string, n)
	for i, k := range p.kernels {
		forms[i], loops[i], declarations[i] = k.Kernel.Kernel.Kernel, k.loops[0], gogen.Origin(origins[k.number], i, len(forms), k.point)
		for _, f := range k.forms[1:] {
			forms = append(forms, f.Kernel.Kernel)
		}
		loops = append(loops, k.loops[1:]...)
	}
	code := make([]string, len(forms))
	for i, f := range forms {
		f.Desc.Narrow, f.Desc.NotVectorised = cgen.Narrow(f), loops[i].NotVectorised
		code[i] = gogen.Kernel(f, i, cgen.Point(f), i < n)
	}
	shared := ""
	if p.bits != "" {
		shared = "../troika.h"
	}
	return gogen.File(path.Base(p.dir()), n, append(code, declarations...)), cgen.Package(parent+"/"+p.dir(), loops, shared)
}

// layOut fills pkg.Files.
func (pkg *Package) layOut(prog *load.Program, root *load.Package) error {
	n := len(pkg.Kernels)
	units, origins := make([]*unit, n), make([]*abi.Origin, n)
	for i, k := range pkg.Kernels {
		units[i], origins[i] = &unit{Kernel: k, number: i}, k.origin(prog)
	}
	parallel(n, func(i int) {
		u := units[i]
		for j, f := range u.forms {
			u.loops = append(u.loops, cgen.LoopsOf(f.Kernel.Kernel))
			u.weight += u.loops[j].Weight()
		}
	})
	// Each part adds to a build from scratch, so large packages have larger ones.
	parts := part{kernels: units}.divide(partWeight * max(1, int(math.Sqrt(float64(n))/2)))

	sources := map[string]string{constructorFile: constructors(prog, root, pkg.Kernels), testFile: stalenessTest(root, pkg.Kernels)}
	goCode, c := make([]string, len(parts)), make([]map[string][]byte, len(parts))
	parallel(len(parts), func(i int) { goCode[i], c[i] = parts[i].write(pkg.Path, origins) })
	for i, p := range parts {
		sources[p.dir()+"/kernels.go"] = goCode[i]
		for name, data := range c[i] {
			pkg.Files[p.dir()+"/"+name] = data
		}
	}
	if parts[0].bits != "" {
		sources[subpackage+"/kernels.go"], pkg.Files[subpackage+"/troika.h"] = pkg.gather(parts)
	}
	pkg.Files[subpackage+"/.gitattributes"] = []byte(attributes)
	return pkg.addGo(sources)
}

// gather returns the Go file that lists the kernels of several parts, and the header that they share.
func (pkg *Package) gather(parts []part) (index string, header []byte) {
	var imports []string
	var loops []cgen.Loops
	kernels := make([]string, len(pkg.Kernels))
	for _, p := range parts {
		imports = append(imports, pkg.Path+"/"+p.dir())
		for i, k := range p.kernels {
			kernels[k.number], loops = fmt.Sprintf("%s.Kernels[%d]", path.Base(p.dir()), i), append(loops, k.loops...)
		}
	}
	return gogen.Index(path.Base(subpackage), imports, kernels), cgen.Header(loops)
}

// addGo formats Go sources, and adds them to pkg.Files.
func (pkg *Package) addGo(sources map[string]string) error {
	names := slices.Sorted(maps.Keys(sources))
	files, errs := make([][]byte, len(names)), make([]error, len(names))
	parallel(len(names), func(i int) {
		var err error
		if files[i], err = format.Source([]byte(digest.Header + "\n\n" + sources[names[i]])); err != nil {
			errs[i] = fmt.Errorf("%s: a bug in troikagen made %s invalid: %w", pkg.Path, names[i], err)
		}
	})
	for i, name := range names {
		pkg.Files[name] = files[i]
	}
	return errors.Join(errs...)
}
