package compiler

import (
	"fmt"
	"go/scanner"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/troika/troika/internal/compiler/load"
	"github.com/troika/troika/internal/compiler/lower"
)

// constructors returns the file that declares each kernel's Over function.
func constructors(prog *load.Program, pkg *load.Package, kernels []*Kernel) string {
	s := newScope(pkg)
	var b, links strings.Builder
	for i, k := range kernels {
		s.link(&links, prog, k, i)
	}
	for _, k := range kernels {
		s.constructor(&b, k)
	}
	b.WriteString("\n// If this fails to compile, a kernel or something that it uses has changed: run 'go generate'.\nvar (\n" + links.String() + "\n")
	seen := map[string]bool{}
	for _, k := range kernels {
		fmt.Fprintf(&b, "_ %s = %s\n", s.typeName(k.Func.Signature()), k.Desc.Name)
	}
	for _, k := range kernels {
		for _, p := range k.Params {
			s.pin(&b, p.Elem, seen)
		}
		for r := range k.Func.Signature().Results().Variables() {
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

func (s *scope) constructor(b *strings.Builder, k *Kernel) {
	hybrid, unsafe := s.use(module+"/hybrid"), func() string { return s.use("unsafe") }
	descriptor := s.descriptors[k.Desc.Name]
	block := ""
	if k.Scalars.NumFields() > 0 {
		block = s.typeName(k.Scalars)
	}

	// A parameter keeps its name unless that would hide something that the body uses.
	taken := identifiers(descriptor + " " + block)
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
	for _, p := range k.Params {
		n, t := name(p.Name, "unused"), s.typeName(p.Elem)
		switch p.Kind {
		case lower.ByArray:
			t, arrays = fmt.Sprintf("*%s.Array[%s]", hybrid, t), append(arrays, n)
		case lower.ByPointer:
			t, pointers = "*"+t, fmt.Sprintf("%s, %s.Pointer(%s)", pointers, unsafe(), n)
			field++
		default:
			fields = append(fields, k.Scalars.Field(field).Name()+": "+n)
			field++
		}
		params = append(params, n+" "+t)
	}
	for i, r := range slices.Collect(k.Func.Signature().Results().Variables()) {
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
	fmt.Fprintf(b, "\n// %sOver returns a call of %[1]s on each point of %s.\n", k.Desc.Name, box)
	fmt.Fprintf(b, "func %sOver(%s) %s.Call {\n", k.Desc.Name, strings.Join(params, ", "), hybrid)
	fmt.Fprintf(b, "return %s.Bind(%s, %s, %s, []%[1]s.Operand{%[5]s}%s)\n}\n", hybrid, descriptor, box, scalars, strings.Join(arrays, ", "), pointers)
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
	s := newScope(pkg)
	stale, testing := s.use(module+"/abi/stale"), s.use("testing")
	var b strings.Builder
	test, t := fresh("TestTroikaKernelsAreCurrent", s.taken), fresh("t", s.taken)
	fmt.Fprintf(&b, "\nfunc %s(%s *%s.T) {\n%s.Check(%[2]s, []%[4]s.Kernel{\n", test, t, testing, stale)
	for _, k := range kernels {
		fmt.Fprintf(&b, "{Name: %q, Func: %[1]s, Uses: %s.Origin.Uses},\n", k.Desc.Name, s.descriptors[k.Desc.Name])
	}
	return s.file(b.String() + "})\n}\n")
}
