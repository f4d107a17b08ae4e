package compiler

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/troika/troika/internal/compiler/load"
	"github.com/troika/troika/internal/compiler/lower"
)

// A kernel's parameter may be a struct of slices, such as State. Its constructor then takes a
// StateArrays, which has the same fields with an array for each slice.

func arraysName(t *types.Named) string { return t.Obj().Name() + "Arrays" }

// structsOfSlices returns the declared types, not instantiated, that need such a counterpart.
func structsOfSlices(kernels []*Kernel) (list []*types.Named) {
	var visit func(t types.Type)
	visit = func(t types.Type) {
		if !lower.IsRecord(t) {
			return
		}
		if named, ok := types.Unalias(t).(*types.Named); ok {
			if slices.Contains(list, named.Origin()) {
				return
			}
			t, list = named.Origin(), append(list, named.Origin())
		}
		for f := range t.Underlying().(*types.Struct).Fields() {
			visit(f.Type())
		}
	}
	for _, k := range kernels {
		for p := range k.forms[0].Func.Signature().Params().Variables() {
			visit(lower.PassedAs(p.Type()))
		}
	}
	return list
}

// checkArraysTypes returns an error for each counterpart that cannot be declared.
func checkArraysTypes(prog *load.Program, root *load.Package, kernels []*Kernel) (errs []error) {
	s, declared := newScope(root, nil), map[string]bool{}
	for _, t := range structsOfSlices(kernels) {
		name, fields := arraysName(t), slices.Collect(t.Underlying().(*types.Struct).Fields())
		switch at := t.Obj().Pos(); {
		case root.ByName[name] != nil:
			errs = append(errs, prog.Errorf(root.ByName[name].Node.Pos(), "troikagen declares %s for the kernels that take a %s; rename one of them", name, t.Obj().Name()))
		case declared[name]:
			errs = append(errs, prog.Errorf(at, "kernels of package %s take two structs of slices named %s, and troikagen can declare only one %s; rename one of them", root.Name, t.Obj().Name(), name))
		case slices.ContainsFunc(fields, func(f *types.Var) bool { return !s.canSpell(f.Type()) }):
			errs = append(errs, prog.Errorf(at, "package %s cannot name the type of each field of %s, so troikagen cannot declare %s there; export those types", root.Name, t.Obj().Name(), name))
		}
		declared[name] = true
	}
	return errs
}

// declareArrays writes the counterpart of t.
func (s *scope) declareArrays(b *strings.Builder, t *types.Named) {
	fmt.Fprintf(b, "\n// %s is what a call is given for a %s: its fields, with an array for each slice.\n", arraysName(t), t.Obj().Name())
	fmt.Fprintf(b, "type %s%s %s\n", arraysName(t), s.typeParams(t.TypeParams()), s.argumentType(t.Underlying()))
}

// argumentType returns the type that a constructor takes for a kernel's parameter of type t.
func (s *scope) argumentType(t types.Type) string {
	if !lower.IsRecord(t) {
		if p := lower.ParamsOf("", t)[0]; p.Kind == lower.ByArray {
			return fmt.Sprintf("*%s.Array[%s]", s.use(module+"/hybrid"), s.typeName(p.Elem))
		} else if p.Kind == lower.ByPointer {
			return "*" + s.typeName(p.Elem)
		}
		return s.typeName(t)
	}
	if named, ok := types.Unalias(t).(*types.Named); ok {
		var args []string
		for arg := range named.TypeArgs().Types() {
			args = append(args, s.typeName(arg))
		}
		return arraysName(named) + bracketed(args)
	}
	var fields strings.Builder
	for f := range t.Underlying().(*types.Struct).Fields() {
		if f.Embedded() && !load.HoldsReferences(f.Type()) {
			fmt.Fprintln(&fields, s.typeName(f.Type()))
		} else if f.Name() != "_" {
			fmt.Fprintln(&fields, f.Name(), s.argumentType(f.Type()))
		}
	}
	return "struct {\n" + fields.String() + "}"
}
