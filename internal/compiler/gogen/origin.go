package gogen

import (
	"fmt"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/fill"
	"github.com/troika/troika/internal/compiler/ir"
)

var ways = [...]string{abi.Folded: "Folded", abi.InScalars: "InScalars", abi.InArray: "InArray"}

// Origin returns the declarations that define origin<i>. The forms after the first
// are the kernels numbered from next, and point is the last form's abi.Point.
func Origin(o *abi.Origin, i, next int, point *ir.Kernel) string {
	var b strings.Builder
	p := func(format string, args ...any) { fmt.Fprintf(&b, format, args...) }
	p("\nvar origin%d = abi.Origin{\nPackages: []abi.Package{\n", i)
	for _, pkg := range o.Packages {
		p("{Path: %q, Module: %q},\n", pkg.Path, pkg.Module)
	}
	p("},\nUses: []abi.Decl{\n")
	for _, d := range o.Uses {
		p("%s,\n", decl(d))
	}
	p("},\nScalarBytes: %d,\n", o.ScalarBytes)
	if len(o.Variables) > 0 {
		p("Variables: []abi.Variable{\n")
		for _, v := range o.Variables {
			p("{Name: %q, Len: %d, Sum: %#x", v.Name, v.Len, v.Sum)
			if v.Steady != nil {
				p(", Steady: &abi.Decl%s", decl(*v.Steady))
			}
			p("},\n")
		}
		p("},\n")
	}
	p("Forms: []abi.Form{")
	for j, f := range o.Forms {
		if p("{"); j > 0 {
			p("Kernel: &kernel%d, ", next+j-1)
		}
		if len(f.Inputs) > 0 {
			p("Inputs: []abi.Input{\n")
			for _, in := range f.Inputs {
				p("%s,\n", input(in))
			}
			p("}")
		}
		p("}, ")
	}
	p("},\n")
	name := fmt.Sprint("point", i)
	p("Point: %s,\n}\n\n", name)
	return fill.Lines(b.String(), ",") + probedPoint(point, name)
}

func decl(d abi.Decl) string {
	s := fmt.Sprintf("{Name: %q", d.Name)
	if d.Package != "" {
		s += fmt.Sprintf(", Package: %q", d.Package)
	}
	if d.Digest != "" {
		s += fmt.Sprintf(", Digest: %q", d.Digest)
	}
	if d.Imports != nil {
		s += fmt.Sprintf(", Imports: %#v", d.Imports)
	}
	return s + field("Shared", d.Shared) + "}"
}

func input(in abi.Input) string {
	s := fmt.Sprintf("{Variable: %d, Way: abi.%s%s%s", in.Variable, ways[in.Way], field("Offset", in.Offset), field("ElemSize", in.ElemSize))
	if in.Ranges != nil {
		s += ", Ranges: []abi.Range{"
		for _, r := range in.Ranges {
			s += fmt.Sprintf("{Field: %d, Size: %d, Offset: %d}, ", r.Field, r.Size, r.Offset)
		}
		s += "}"
	}
	return s + "}"
}
