package lower

import (
	"go/types"
	"reflect"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/load"
)

// Kernel is a lowered kernel and what its constructor needs to know.
type Kernel struct {
	*ir.Kernel
	Func      *types.Func
	Signature *types.Signature // with the type arguments of an instance in place
	Params    []Param          // after the loop indices
	Scalars   *types.Struct    // the start of the scalar block, with a field for each of ScalarParams and for any abi.Numbering

	Inputs  []*abi.Input // the package variables that it reads
	passing Passing
	passed  []passed
}

// Kernel lowers src, in which load.Program.Reach has found no errors, by one of its Passings.
func (t *Translator) Kernel(src *load.Kernel, passing Passing) (k *Kernel, errs []error) {
	k = &Kernel{Kernel: &ir.Kernel{}, Func: t.info.Defs[src.Func.Name].(*types.Func), passing: passing}
	k.Signature = k.Func.Signature()
	targs := typeArguments(k.Signature.TypeParams(), src.TypeArgs)
	if src.TypeArgs != nil {
		instance, _ := types.Instantiate(nil, k.Signature, src.TypeArgs, false) // fails only when asked to validate
		k.Signature = instance.(*types.Signature)
	}
	l := &lowerer{
		Translator: t, src: src, k: k.Kernel, form: k, globals: map[*types.Var]value{}, pos: src.Func.Pos(),
		sites: map[abi.Site]int{}, columns: map[column]*ir.Table{}, errs: &errs,
		fn: &frame{decl: src.Decl, sig: k.Func.Signature(), vars: map[types.Object]value{}, targs: targs},
	}
	k.Desc.Name = src.Instance(l.typeName)
	defer func() {
		if r := recover(); r != nil && r != (giveUp{}) {
			panic(r)
		}
	}()
	l.try(func() {
		l.indices()
		l.parameters(k)
		l.try(l.reductions)
		l.defineResults(l.body(src.Func.Body))
	})
	k.Body = l.out
	l.describeBins()
	return k, errs
}

func (l *lowerer) indices() {
	params := l.fn.sig.Params()
	if params.Len() == 0 || !types.Identical(params.At(0).Type(), types.Typ[types.Int]) {
		l.fail(l.pos, "a kernel's first parameters are its loop indices, one to four ints, as in func %s(y, x int, ...)", l.src.Name)
	}
	rank := rankOf(l.src)
	if rank > abi.MaxAxes {
		l.fail(l.pos, "%s has %d loop indices and the most is %d; put the other ints in a group of their own, as in (y, x int, n int)", l.src.Name, rank, abi.MaxAxes)
	}
	l.k.Desc.Rank = rank
	for axis := range rank {
		l.declare(params.At(axis), &ir.Index{Axis: axis})
	}
}

// rankOf returns the number of a kernel's loop indices.
func rankOf(src *load.Kernel) int { return max(1, len(src.Func.Type.Params.List[0].Names)) }

func kindOf(t types.Type) reflect.Kind {
	switch u := t.Underlying().(type) {
	case *types.Struct:
		return reflect.Struct
	case *types.Array:
		return reflect.Array
	case *types.Basic:
		switch u.Kind() {
		case types.Int:
			return reflect.Int
		case types.Uint:
			return reflect.Uint
		case types.Complex64:
			return reflect.Complex64
		case types.Complex128:
			return reflect.Complex128
		}
	}
	return scalarType(t).Kind()
}
