// Package gogen writes each kernel's descriptor and portable Go loops.
//
// They go in the generated subpackage, where no name of the user's can hide a
// built-in or collide with an import.
package gogen

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/diagonal"
	"github.com/troika/troika/internal/compiler/fill"
	"github.com/troika/troika/internal/compiler/inspect"
	"github.com/troika/troika/internal/compiler/ir"
)

// Kernel returns the declarations for kernel number i of its package, whose
// point function in C is source. They define the variable kernel<i>. Unless
// hasOrigin is false, [Origin] must declare the rest.
func Kernel(k *ir.Kernel, i int, source string, hasOrigin bool) string {
	d := &k.Desc
	var b strings.Builder
	p := func(format string, args ...any) { fmt.Fprintf(&b, format, args...) }
	list := func(field string, n int, item func(i int)) {
		if n > 0 {
			p("%s{\n", field)
			for i := range n {
				p("{")
				item(i)
				p("},\n")
			}
			p("},\n")
		}
	}
	p("Rank: %d,\nScalarBytes: %d,\nNeeds: %d,\nCost: %d,\n", d.Rank, d.ScalarBytes, d.Needs, d.Cost)
	p("Work: abi.%s,\n", [...]string{abi.WorkByData: "WorkByData", abi.WorkByArguments: "WorkByArguments", abi.WorkFixed: "WorkFixed"}[d.Work])
	if d.Elementwise {
		p("Elementwise: true,\n")
	}
	if d.Copies != nil {
		p("Copies: %#v,\n", d.Copies)
	}
	b.WriteString(scratch(k))
	list("Arrays: []abi.Array", len(d.Arrays), func(i int) {
		a := d.Arrays[i]
		p("Name: %q, Rank: %d, ElemSize: %d, Elem: %s%s", a.Name, a.Rank, a.ElemSize, kind(a.Elem), field("Bins", a.Bins)+binFields(a.Fields))
	})
	list("Pointers: []abi.Pointer", len(d.Pointers), func(i int) {
		p("Name: %q, Offset: %d, Size: %d", d.Pointers[i].Name, d.Pointers[i].Offset, d.Pointers[i].Size)
	})
	list("Results: []abi.Result", len(d.Results), func(i int) {
		r := d.Results[i]
		op := [...]string{abi.Sum: "Sum", abi.Min: "Min", abi.Max: "Max", abi.Position: "Position"}[r.Op]
		p("Op: abi.%s, Kind: %s%s%s", op, kind(r.Kind), field("Offset", r.Offset), field("Continues", r.Continues))
	})
	if d.HasPosition() {
		p("NumberingAt: %d,\n", d.NumberingAt)
	}
	list("Accesses: []abi.Access", len(d.Accesses), func(i int) {
		a := d.Accesses[i]
		p("Array: %d, Site: %d%s%s%s%s%s, Index: []*abi.Expr{", a.Array, a.Site,
			field("Write", a.Write), field("Unchecked", a.Unchecked), field("Offset", a.Offset), field("Size", a.Size), field("ReadsBack", a.ReadsBack))
		for _, e := range a.Index {
			p("%s, ", bound(e))
		}
		p("}")
	})
	name := fmt.Sprint("run", i)
	code := newWriter(k, name).loops()
	if d.InOrder != nil {
		p("InOrder: &abi.InOrder{\nGo: %sInOrder,\n", name)
		if _, d := diagonal.Of(k); d != nil {
			p("Diagonals: &abi.Diagonals{\nLag: %d,\n", d.Lag)
			list("Arrays: []abi.DiagonalArray", len(d.Arrays), func(i int) {
				a := d.Arrays[i]
				p("Layout: %d, Lo: %#v, Hi: %#v, Written: %t, WrittenAt: %#v", a.Layout, a.Lo, a.Hi, a.Written, a.WrittenAt)
			})
			p("},\n")
		}
		if d.InOrder.Totals != 0 {
			p("Totals: %d,\n", d.InOrder.Totals)
		}
		if slice := inspect.Of(k); slice != nil {
			p("Inspector: &abi.Inspector{Arrays: %#v, Words: %#v, HasLoop: %t, Trace: %sTrace},\n", slice.Arrays, slice.Words, slice.HasLoop, name)
			code += "\n" + inspector(k, name+"Trace", slice)
		}
		p("},\n")
		code += "\n" + inOrderLoops(k, name+"InOrder")
	}
	if slice := inspect.OfReads(k); slice != nil {
		p("Reads: &abi.Inspector{Arrays: %#v, Words: %#v, HasLoop: %t, Traced: %#v, Trace: %sReads},\n", slice.Arrays, slice.Words, slice.HasLoop, slice.Traced, name)
		code += "\n" + inspector(k, name+"Reads", slice)
	}
	hash := sha256.Sum256([]byte(b.String() + source)) // before the sites, which only serve messages
	list("Sites: []abi.Site", len(d.Sites), func(i int) { p("What: %q%s", d.Sites[i].What, field("Place", d.Sites[i].Place)) })

	if k.MayAccumulateInPlace() {
		p("InPlace: &abi.InPlace{Go: %sInPlace},\n", name)
		code += "\n" + inPlaceLoops(k, name+"InPlace")
	}
	list("Flops: []abi.Flops", len(d.Flops), func(i int) {
		f := d.Flops[i]
		if p("Count: %d%s", f.Count, field("Single", f.Single)); len(f.Trips) > 0 {
			p(", Trips: []*abi.Expr{")
			for _, e := range f.Trips {
				p("%s, ", bound(e))
			}
			p("}")
		}
	})
	if d.NotVectorised != "" {
		p("NotVectorised: %q,\n", d.NotVectorised)
	}
	if d.Faultless {
		p("Faultless: true,\n")
	}
	if d.Loopless {
		p("Loopless: true,\n")
	}
	if hasOrigin {
		p("Origin: &origin%d,\n", i)
	}
	p("Go: %s,\n", name)
	fields := fill.Lines(fmt.Sprintf("Name: %q,\nHash: \"%x\",\n%s", d.Name, hash[:16], &b), ",")
	b.Reset()
	if n := d.Narrow; n != nil {
		p("Narrow: &abi.Narrow{\n")
		list("Conditions: []abi.Condition", len(n.Conditions), func(i int) {
			c := n.Conditions[i]
			p("Value: &abi.Expr%s%s", bound(c.Value), field("Least", c.Least))
			if c.Below != nil {
				p(", Below: &abi.Expr%s", bound(c.Below))
			}
		})
		p("Source: %s,\n},\n", quote(n.Source))
	}
	return fmt.Sprintf("\nvar kernel%d = abi.Kernel{\n%s%sSource: %s,\n}\n\n%s", i, fields, &b, quote(source), code)
}

// File returns a Go file, less its header, round the declarations for a package's n kernels.
func File(pkg string, n int, declarations []string) string {
	var b strings.Builder
	fmt.Fprintf(&b, `// Package %s holds translated kernels.
package %[1]s

import (
	"math"
	"math/bits"
	"reflect"
	"unsafe"

	%q
)

// Not every kernel needs each import.
const _, _, _, _ = math.Pi, bits.UintSize, reflect.Bool, unsafe.Sizeof(0)

// If this fails to compile, Troika has changed: run 'go generate'.
const _ = abi.Version1

// Kernels lists the kernels in the order of their source.
var Kernels = []*abi.Kernel{`, pkg, reflect.TypeFor[abi.Kernel]().PkgPath())
	for i := range n {
		fmt.Fprintf(&b, "&kernel%d, ", i)
	}
	return b.String() + "}\n" + fill.Definitions(strings.Join(declarations, ""), "probe.")
}

// Index returns a Go file, less its header, that lists the kernels of the packages that it imports.
// Each of kernels is an expression.
func Index(pkg string, imports, kernels []string) string {
	var quoted []string
	for _, path := range append(imports, reflect.TypeFor[abi.Kernel]().PkgPath()) {
		quoted = append(quoted, strconv.Quote(path))
	}
	return fmt.Sprintf(`// Package %s gathers translated kernels from its parts, which compile on their own.
package %[1]s

import (
%s
)

// Kernels lists the kernels in the order of their source.
var Kernels = []*abi.Kernel{
%s,
}
`, pkg, strings.Join(quoted, "\n"), strings.Join(kernels, ",\n"))
}

// field returns a struct literal's entry, unless v is zero.
func field[T comparable](name string, v T) string {
	if v == *new(T) {
		return ""
	}
	return fmt.Sprintf(", %s: %v", name, v)
}

func kind(k reflect.Kind) string {
	return "reflect." + strings.ToUpper(k.String()[:1]) + k.String()[1:]
}

var boundOps = [...]string{
	abi.Unknown: "Unknown", abi.Const: "Const", abi.Index: "Index", abi.Scalar: "Scalar", abi.Len: "Len", abi.Between: "Between",
	abi.Add: "Add", abi.Sub: "Sub", abi.Mul: "Mul", abi.Div: "Div", abi.Mod: "Mod", abi.Shl: "Shl", abi.Shr: "Shr",
	abi.Least: "Least", abi.Most: "Most", abi.Either: "Either",
}

func bound(e *abi.Expr) string {
	s := "{Op: abi." + boundOps[e.Op] + field("N", e.N) + field("M", e.M)
	if e.X != nil {
		s += ", X: &abi.Expr" + bound(e.X) + ", Y: &abi.Expr" + bound(e.Y)
	}
	return s + "}"
}

// quote keeps C readable where a raw string can hold it.
func quote(s string) string {
	if strings.ContainsAny(s, "`\r\ufeff") {
		return strconv.Quote(s)
	}
	return "`" + s + "`"
}
