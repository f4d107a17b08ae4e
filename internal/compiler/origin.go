package compiler

import (
	"errors"
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/load"
)

// steadyBytes is the size from which comparing a variable costs more than the rest of a short run.
const steadyBytes = 4 << 10

// origin describes what k was translated from.
func (k *Kernel) origin(prog *load.Program) *abi.Origin {
	o := &abi.Origin{ScalarBytes: int(load.Sizes.Sizeof(k.Scalars)), Variables: k.variables}
	use := func(pkg *load.Package, d abi.Decl) {
		if p := (abi.Package{Path: pkg.Path, Module: pkg.Module()}); !slices.Contains(o.Packages, p) {
			o.Packages = append(o.Packages, p)
		}
		if pkg != k.src.Pkg {
			d.Package = pkg.Path
		}
		o.Uses = append(o.Uses, d)
	}
	for _, d := range k.reached.Decls {
		use(d.Pkg, describe(prog, d))
	}
	for _, n := range k.reached.Absent {
		use(n.Pkg, abi.Decl{Name: n.Name})
	}
	for i, v := range k.reached.Variables {
		d, _ := prog.DeclOf(v)
		if !slices.ContainsFunc(k.Inputs, func(in *abi.Input) bool { return in.Variable == i && in.Way == abi.Folded }) {
			o.Variables[i].Sum = 0 // so that the output does not depend on a value that it has no use for
		} else if !v.Exported() && o.Variables[i].Len*int(load.Sizes.Sizeof(load.ElementsOf(v))) >= steadyBytes &&
			d.Pkg.Digests().Writes(d.Name, load.Shared(v)) == 0 && prog.MayChange(v, k.src) == "" {
			o.Variables[i].Steady = new(describe(prog, d))
		}
	}
	for _, f := range k.forms {
		var form abi.Form
		for _, in := range f.Inputs {
			form.Inputs = append(form.Inputs, *in)
		}
		o.Forms = append(o.Forms, form)
	}
	return o
}

// numberPlaces gives each of k's sites its Place, and returns the places.
func (k *Kernel) numberPlaces() (places []string) {
	numbers := map[string]int{}
	for _, f := range k.forms {
		for i, site := range f.Desc.Sites {
			if _, ok := numbers[site.Pos]; !ok {
				numbers[site.Pos], places = len(places), append(places, site.Pos)
			}
			f.Desc.Sites[i].Place = numbers[site.Pos]
		}
	}
	return places
}

func describe(prog *load.Program, d load.Decl) abi.Decl {
	use := abi.Decl{Name: d.Name, Imports: prog.Imports(d)}
	if v, ok := d.Pkg.Types.Scope().Lookup(d.Name).(*types.Var); ok {
		use.Shared = load.Shared(v)
	}
	use.Digest = d.Pkg.Digests().Sum(use)
	return use
}

// link writes the declaration that joins kernel number index to its Go code.
func (s *scope) link(b *strings.Builder, prog *load.Program, k *Kernel, index int) {
	abi := s.use(module + "/abi")
	fmt.Fprintf(b, "%s = %s.Link(%s.Kernels[%d], %[2]s.Linked{Func: %[5]s", s.descriptors[k], abi, s.use(s.pkg.Path+"/"+subpackage), index, s.function(k))
	if len(k.places) > 0 {
		fmt.Fprintf(b, ", Places: %q", strings.Join(k.places, "/"))
	}
	if e, ok := errors.AsType[*load.Error](k.limit); ok {
		fmt.Fprintf(b, ", Limit: %q", fmt.Sprintf("%s:%d: %s", filepath.Base(e.Pos.Filename), e.Pos.Line, e.Msg))
	}
	if list := k.reached.Variables; len(list) > 0 {
		var addresses []string
		for _, v := range list {
			addresses = append(addresses, "&"+s.objectName(v))
		}
		fmt.Fprintf(b, ", Addresses: []interface{}{%s}", strings.Join(addresses, ", ")) // the package may have an any of its own
	}
	if list := k.reached.Constants; len(list) > 0 {
		fmt.Fprintf(b, ", Constants: []%s.Constant{\n", abi)
		for _, c := range list {
			fmt.Fprintf(b, "{Name: %q, Same: %s == %s},\n", prog.QualifiedName(c, s.pkg), s.objectName(c), exactly(c.Val()))
		}
		b.WriteString("}")
	}
	b.WriteString("})\n")
}

// exactly returns a constant expression with the value v.
func exactly(v constant.Value) string {
	switch v.Kind() {
	case constant.Bool:
		return map[bool]string{true: "(0 == 0)", false: "(0 == 1)"}[constant.BoolVal(v)] // true and false may be hidden
	case constant.Complex:
		return fmt.Sprintf("%s + %s*1i", exactly(constant.Real(v)), exactly(constant.Imag(v)))
	case constant.Float:
		f, _ := constant.Float64Val(v)
		short := strconv.FormatFloat(f, 'g', -1, 64)
		if parsed := constant.MakeFromLiteral(short, token.FLOAT, 0); parsed.Kind() != constant.Unknown && constant.Compare(parsed, token.EQL, v) {
			return short
		}
		if above, below, isFraction := strings.Cut(v.ExactString(), "/"); isFraction {
			return above + ".0/" + below + ".0"
		} else if !strings.Contains(above, "p") {
			return above + ".0"
		}
	}
	return v.ExactString()
}
