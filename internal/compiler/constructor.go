package compiler

import (
	"fmt"
	"go/scanner"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/troika/troika/internal/compiler/load"
	"github.com/troika/troika/internal/compiler/lower"
)

// constructors returns the file that declares each kernel's Over function.
func constructors(prog *load.Program, pkg *load.Package, kernels []*Kernel) string {
	s := newScope(pkg, kernels)
	var b, links strings.Builder
	for i, k := range kernels {
		s.link(&links, prog, k, i)
	}
	for _, t := range structsOfSlices(kernels) {
		s.declareArrays(&b, t)
	}
	for _, instances := range byFunction(kernels) {
		s.constructor(&b, instances)
	}
	b.WriteString("\n// If this fails to compile, a kernel or something that it uses has changed: run 'go generate'.\nvar (\n" + links.String() + "\n")
	seen := map[string]bool{}
	for _, k := range kernels {
		fmt.Fprintf(&b, "_ %s = %s\n", s.typeName(k.Signature), s.function(k))
	}
	for _, k := range kernels {
		for _, p := range k.Params {
			s.pin(&b, p.Elem, seen)
		}
		for p := range k.Signature.Params().Variables() {
			if t := lower.PassedAs(p.Type()); lower.IsRecord(t) {
				s.pin(&b, t, seen)
			}
		}
		for r := range k.Signature.Results().Variables() {
			s.pin(&b, r.Type(), seen)
		}
		for _, v := range k.reached.Variables {
			s.pinVariable(&b, v, seen)
		}
	}
	b.WriteString(")\n")
	for _, k := range kernels {
		for _, c := range k.reached.Constants {
			if name := s.objectName(c); !seen[name] { // a variable would pass its comparison, and might then change
				seen[name] = true
				fmt.Fprintf(&b, "const _ = %s\n", name)
			}
		}
	}
	return s.file(b.String())
}

// constructor writes that of a kernel, given its instances.
func (s *scope) constructor(b *strings.Builder, instances []*Kernel) {
	k, hybrid, unsafe := instances[0], s.use(module+"/hybrid"), func() string { return s.use("unsafe") }
	sig, descriptor := k.Func.Signature(), s.descriptors[k]
	own := slices.Collect(sig.Params().Variables())[k.Desc.Rank:]
	var all []lower.Param
	for _, v := range own {
		all = append(all, lower.ParamsOf("", lower.PassedAs(v.Type()))...)
	}
	block, choice := "", ""
	if scalars := lower.ScalarBlock(k.src, all); scalars.NumFields() > 0 {
		block = s.typeName(scalars)
	}
	if k.src.TypeArgs != nil {
		choice, descriptor = s.chooseInstance(instances)
	}

	// A parameter keeps its name unless that would hide something that the body uses.
	taken := identifiers(descriptor + " " + block + " " + choice)
	taken[hybrid], taken["nil"] = true, true
	if block != "" || len(k.Desc.Results) > 0 {
		taken[unsafe()] = true
	}
	name := func(want, otherwise string) string {
		if want == "" || want == "_" {
			want = otherwise
		}
		return fresh(want, taken)
	}
	var params, fields, arrays []string
	pointers, field := "", 0
	for _, v := range own {
		n := name(v.Name(), "unused")
		params = append(params, n+" "+s.argumentType(lower.PassedAs(v.Type())))
		for _, p := range lower.ParamsOf(n, lower.PassedAs(v.Type())) {
			switch p.Kind {
			case lower.ByArray:
				arrays = append(arrays, p.Name)
			case lower.ByPointer:
				pointers = fmt.Sprintf("%s, %s.Pointer(%s)", pointers, unsafe(), p.Name)
				field++
			default:
				fields = append(fields, k.Scalars.Field(field).Name()+": "+p.Name)
				field++
			}
		}
	}
	for i, r := range slices.Collect(sig.Results().Variables()) {
		n, t := "result", s.typeName(r.Type())
		if len(k.src.Reduce) > 1 {
			n += fmt.Sprint(i + 1)
		}
		if k.src.Reduce[i].Locates {
			t = fmt.Sprintf("%s.Extremum[%s]", hybrid, t)
		}
		n = name(r.Name(), n)
		params, pointers = append(params, n+" *"+t), fmt.Sprintf("%s, %s.Pointer(%s)", pointers, unsafe(), n)
	}
	box, scalars := name("box", ""), "nil"
	params = slices.Insert(params, 0, fmt.Sprintf("%s %s.Box%d", box, hybrid, k.Desc.Rank))
	if block != "" {
		scalars = fmt.Sprintf("%s.Pointer(&%s{%s})", unsafe(), block, strings.Join(fields, ", "))
	}
	fmt.Fprintf(b, "\n// %sOver returns a call of %[1]s on each point of %s.\n", k.src.Name, box)
	fmt.Fprintf(b, "func %sOver%s(%s) %s.Call {\n%s", k.src.Name, s.typeParams(sig.TypeParams()), strings.Join(params, ", "), hybrid, choice)
	fmt.Fprintf(b, "return %s.Bind(%s, %s, %s, []%[1]s.Operand{%[5]s}%s)\n}\n", hybrid, descriptor, box, scalars, strings.Join(arrays, ", "), pointers)
}

// chooseInstance returns the code by which a generic constructor finds its descriptor, and the variable that then holds that.
func (s *scope) chooseInstance(instances []*Kernel) (code, variable string) {
	abi, hybrid, generic := s.use(module+"/abi"), s.use(module+"/hybrid"), instances[0].src.Name
	var params []string
	for p := range instances[0].Func.Signature().TypeParams().TypeParams() {
		params = append(params, s.typeName(p))
	}
	variable = fresh("kernel", maps.Clone(s.taken))
	code = fmt.Sprintf("var %s *%s.Kernel\nswitch {\n", variable, abi)
	for _, k := range instances {
		var tests []string
		for i, t := range k.src.TypeArgs {
			tests = append(tests, fmt.Sprintf("%s.Serves[%s, %s]()", abi, s.typeName(t), params[i]))
		}
		code += fmt.Sprintf("case %s:\n%s = %s\n", strings.Join(tests, " && "), variable, s.descriptors[k])
	}
	return code + fmt.Sprintf("default:\nreturn %s.Refuse(%s.Errorf(%q, %[1]s.ErrInvalid, %[4]s))\n}\n",
		hybrid, s.use("fmt"), "%w: kernel "+generic+" has no code for the types of %T", generic+bracketed(params)), variable
}

// byFunction groups the instances of each generic kernel, which are consecutive.
func byFunction(kernels []*Kernel) (groups [][]*Kernel) {
	for i, k := range kernels {
		if i == 0 || k.Func != kernels[i-1].Func {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], k)
	}
	return groups
}

// identifiers returns the names in Go source, other than those that follow a dot.
func identifiers(src string) map[string]bool {
	names := map[string]bool{}
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(src)), []byte(src), nil, 0)
	for previous := token.ILLEGAL; previous != token.EOF; {
		_, tok, text := s.Scan()
		if tok == token.IDENT && previous != token.PERIOD {
			names[text] = true
		}
		previous = tok
	}
	return names
}

// pin writes declarations that compile only while t has the layout that was translated.
func (s *scope) pin(b *strings.Builder, t types.Type, seen map[string]bool) {
	name := s.typeName(t)
	if seen[name] {
		return
	}
	seen[name] = true
	switch t.(type) {
	case *types.Named, *types.Alias:
		if !s.canSpell(t.Underlying()) {
			fmt.Fprintf(b, "_ [%d]struct{} = [%s.Sizeof([1]%s{})]struct{}{}\n", load.Sizes.Sizeof(t), s.use("unsafe"), name)
			return
		}
		fmt.Fprintf(b, "_ = (*%s)((*%s)(nil))\n", s.typeName(t.Underlying()), name)
	}
	switch u := t.Underlying().(type) {
	case interface{ Elem() types.Type }:
		s.pin(b, u.Elem(), seen)
	case *types.Struct:
		for f := range u.Fields() {
			s.pin(b, f.Type(), seen)
		}
	}
}

// pinVariable is pin for the type of a package variable.
func (s *scope) pinVariable(b *strings.Builder, v *types.Var, seen map[string]bool) {
	name := s.objectName(v)
	if seen["&"+name] {
		return
	}
	seen["&"+name] = true
	if s.canSpell(v.Type()) {
		fmt.Fprintf(b, "_ *%s = &%s\n", s.typeName(v.Type()), name)
		s.pin(b, v.Type(), seen)
		return
	}
	t := v.Type()
	switch u := t.Underlying().(type) {
	case *types.Slice:
		name, t = name+"[0]", u.Elem()
	case *types.Pointer:
		name, t = "*"+name, u.Elem()
	}
	fmt.Fprintf(b, "_ [%d]struct{} = [%s.Sizeof(%s)]struct{}{}\n", load.Sizes.Sizeof(t), s.use("unsafe"), name)
}

// canSpell reports whether the generated file can write t.
func (s *scope) canSpell(t types.Type) bool {
	visible := func(obj types.Object) bool {
		return obj.Pkg() == nil || obj.Pkg() == s.pkg.Types || obj.Exported()
	}
	type declared interface {
		Obj() *types.TypeName
		TypeArgs() *types.TypeList
	}
	switch t := t.(type) {
	case declared:
		home := t.Obj().Pkg()
		importable := home == nil || load.CanImport(s.pkg.Path, home.Path())
		return importable && visible(t.Obj()) &&
			!slices.ContainsFunc(slices.Collect(t.TypeArgs().Types()), func(arg types.Type) bool { return !s.canSpell(arg) })
	case interface{ Elem() types.Type }:
		return s.canSpell(t.Elem())
	case *types.Struct:
		return !slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return !visible(f) || !s.canSpell(f.Type()) })
	}
	return true
}

// stalenessTest returns a test that fails once a kernel's source has changed.
func stalenessTest(pkg *load.Package, kernels []*Kernel) string {
	s := newScope(pkg, kernels)
	stale, testing := s.use(module+"/abi/stale"), s.use("testing")
	var b strings.Builder
	test, t := fresh("TestTroikaKernelsAreCurrent", s.taken), fresh("t", s.taken)
	fmt.Fprintf(&b, "\nfunc %s(%s *%s.T) {\n%s.Check(%[2]s, []%[4]s.Kernel{\n", test, t, testing, stale)
	for _, instances := range byFunction(kernels) {
		k := instances[0]
		fmt.Fprintf(&b, "{Name: %q, Func: %s, Uses: %s.Origin.Uses},\n", k.src.Name, s.function(k), s.descriptors[k])
	}
	return s.file(b.String() + "})\n}\n")
}
