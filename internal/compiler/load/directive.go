package load

import (
	"bytes"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/decls"
	"github.com/troika/troika/internal/compiler/decls/digest"
)

// Kernel is a function marked with the kernel directive.
type Kernel struct {
	Decl
	Func       *ast.FuncDecl
	Directive  token.Pos
	Reduce     []Reduction
	Accumulate []string
	Ordered    bool
	TypeArgs   []types.Type // of one of the Instances of a generic kernel
}

// Reduction is one value of the option reduce=.
type Reduction struct {
	Op      abi.Reduction
	Locates bool // it also finds the first point that gives the result
}

var reductions = map[string]Reduction{
	"sum": {Op: abi.Sum}, "min": {Op: abi.Min}, "max": {Op: abi.Max},
	"argmin": {Op: abi.Min, Locates: true}, "argmax": {Op: abi.Max, Locates: true},
}

// attempt matches a comment that was meant as a directive, however it is spelt.
// It passes over prose that starts with the name, and indented examples.
var attempt = regexp.MustCompile(`(?i)^(//troika:\w|//\w*t\w*k\w*:kernel\b|//troika\W?kernel\b|(// {0,2}|/\*\s*)(go:)?troika ?: ?kernels?(\s+ordered\s*|(\s+ordered)?\s+\w+=.*|\s*|\s*\*/)$)`)

// mayHoldDirective is a quick test that saves parsing most files.
func mayHoldDirective(src []byte) bool {
	src = bytes.ReplaceAll(bytes.ToLower(src), []byte(" "), nil)
	return slices.ContainsFunc([]string{"//troika", "/*troika", ":kernel"}, func(s string) bool { return bytes.Contains(src, []byte(s)) })
}

func directives(file *decls.File) []*ast.Comment {
	var list []*ast.Comment
	for _, group := range file.Comments {
		for _, c := range group.List {
			if attempt.MatchString(c.Text) {
				list = append(list, c)
			}
		}
	}
	return list
}

func (p *Program) readDirectives(pkg *Package) {
	fail := func(pos token.Pos, format string, args ...any) {
		pkg.Errors = append(pkg.Errors, p.Errorf(pos, format, args...))
	}
	attached := map[*ast.Comment]bool{}
	for _, d := range pkg.All {
		list := d.Directives()
		if len(list) == 0 {
			continue
		}
		k := &Kernel{Decl: Decl{d, pkg}, Func: d.Node.(*ast.FuncDecl), Directive: list[0].Pos()}
		before := len(pkg.Errors)
		for i, c := range list {
			attached[c] = true
			if i > 0 {
				fail(c.Pos(), "%s has two directives; put all its options on one line", d.Name)
			}
		}
		options, _, _ := strings.Cut(list[0].Text[len(digest.KernelDirective):], "//")
		options = strings.ReplaceAll(options, ", ", ",")
		for _, option := range strings.Fields(options) {
			if problem := k.setOption(option); problem != "" {
				fail(k.Directive, "option %q: %s", option, problem)
			}
		}
		switch {
		case k.Func.Recv != nil:
			fail(k.Func.Pos(), "a method cannot be a kernel; write a function that takes the receiver as a parameter")
		case pkg.ByName[d.Name] != d:
			fail(k.Func.Pos(), "kernel %s needs a name of its own", d.Name)
		}
		if len(pkg.Errors) == before {
			pkg.Kernels = append(pkg.Kernels, k)
		}
	}
	for _, file := range pkg.Files {
		for _, c := range directives(file) {
			switch {
			case attached[c]:
			case strings.Fields(c.Text)[0] == digest.KernelDirective:
				fail(c.Pos(), "%s must be directly above a function, with no blank line between", digest.KernelDirective)
			default:
				fail(c.Pos(), "%q is not a directive; write %s, with no space", c.Text, digest.KernelDirective)
			}
		}
	}
}

// setOption applies one word or key=value, or says what is wrong with it.
func (k *Kernel) setOption(option string) (problem string) {
	key, list, _ := strings.Cut(option, "=")
	values := strings.Split(list, ",")
	switch {
	case option == "ordered":
		k.Ordered = true
		return ""
	case key == "ordered":
		return "it takes no value; choose directions with the box's Reverse"
	case key != "reduce" && key != "accumulate":
		return "unknown option; there are ordered, reduce= and accumulate="
	case key == "reduce" && k.Reduce != nil, key == "accumulate" && k.Accumulate != nil:
		return "repeated; give all its values in one list, with commas"
	case slices.Contains(values, ""):
		return "missing value; write key=value or key=value,value"
	case key == "accumulate":
		k.Accumulate = values
		return ""
	}
	for _, v := range values {
		r, ok := reductions[v]
		if !ok {
			return "unknown reduction; there are sum, min, max, argmin and argmax"
		}
		k.Reduce = append(k.Reduce, r)
	}
	return ""
}
