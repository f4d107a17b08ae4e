package lower

import (
	"fmt"
	"go/types"
	"reflect"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/load"
)

// Kernel is a lowered kernel and what its constructor needs to know.
type Kernel struct {
	*ir.Kernel
	Func    *types.Func
	Params  []Param       // after the loop indices
	Scalars *types.Struct // the start of the scalar block, with a field for each of ScalarParams and for any abi.Numbering

	Inputs  []*abi.Input // the package variables that it reads
	passing Passing
	passed  []passed
}

// ScalarParams returns the parameters that are not slices.
func (k *Kernel) ScalarParams() []Param {
	return slices.DeleteFunc(slices.Clone(k.Params), func(p Param) bool { return p.Kind == ByArray })
}

// Param is a parameter that the constructor takes.
type Param struct {
	Name string
	Kind ParamKind
	Elem types.Type // of the value, the pointer's target or the array's elements
}

// ParamKind says how a parameter is passed.
type ParamKind uint8

// The kinds of parameter. The first two are fields of the scalar block, in order.
const (
	ByValue ParamKind = iota
	ByPointer
	ByArray
)

// Kernel lowers src, in which load.Program.Reach has found no errors, by one of its Passings.
func (t *Translator) Kernel(src *load.Kernel, passing Passing) (k *Kernel, errs []error) {
	k = &Kernel{Kernel: &ir.Kernel{}, Func: t.info.Defs[src.Func.Name].(*types.Func), passing: passing}
	k.Desc.Name = src.Name
	l := &lowerer{
		Translator: t, src: src, k: k.Kernel, form: k, globals: map[*types.Var]value{}, pos: src.Func.Pos(),
		sites: map[abi.Site]int{}, columns: map[column]*ir.Table{}, errs: &errs,
		fn: &frame{decl: src.Decl, sig: k.Func.Signature(), vars: map[types.Object]value{}},
	}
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
		l.fail(l.pos, "a kernel's first parameters are its loop indices, one to three ints, as in func %s(y, x int, ...)", l.src.Name)
	}
	rank := max(1, len(l.src.Func.Type.Params.List[0].Names))
	if rank > 3 {
		l.fail(l.pos, "%s has %d loop indices and the most is 3; put the other ints in a group of their own, as in (y, x int, n int)", l.src.Name, rank)
	}
	l.k.Desc.Rank = rank
	for axis := range rank {
		l.declare(params.At(axis), &ir.Index{Axis: axis})
	}
}

func (l *lowerer) parameters(k *Kernel) {
	for _, v := range slices.Collect(l.fn.sig.Params().Variables())[k.Desc.Rank:] {
		l.try(func() { l.parameter(k, v) })
	}
	var fields []*types.Var
	for i, p := range k.ScalarParams() {
		fields = append(fields, types.NewField(0, nil, fmt.Sprint("P", i), p.Elem, false))
	}
	if locates(l.src) {
		fields = append(fields, types.NewField(0, nil, "Numbering", numberingType, false))
		k.Desc.NumberingAt = int(load.Sizes.Offsetsof(fields)[len(fields)-1])
	}
	k.Scalars = types.NewStruct(fields, nil)
	k.Desc.ScalarBytes = sizeOf(k.Scalars)
	if k.Desc.ScalarBytes > maxScalarBytes {
		l.report(l.src.Func.Pos(), "the parameters of %s take %d bytes and the most is %d; pass the large ones as slices", k.Desc.Name, k.Desc.ScalarBytes, maxScalarBytes)
	}
	if l.src.Ordered {
		l.k.Desc.InOrder = &abi.InOrder{}
	}
	for _, name := range l.src.Accumulate {
		if !slices.ContainsFunc(k.Desc.Arrays, func(a abi.Array) bool { return a.Name == name }) {
			l.report(l.src.Directive, "accumulate=%s names no slice parameter of %s", name, k.Desc.Name)
		}
	}
}

// parameter lays v out. Desc.ScalarBytes is the end of the block so far.
func (l *lowerer) parameter(k *Kernel, v *types.Var) {
	l.pos = v.Pos()
	p, rank := Param{Name: v.Name(), Elem: v.Type()}, 0
	for s, ok := p.Elem.Underlying().(*types.Slice); ok && rank <= abi.MaxRank; s, ok = p.Elem.Underlying().(*types.Slice) {
		p.Kind, p.Elem = ByArray, s.Elem()
		rank++
	}
	if ptr, ok := v.Type().Underlying().(*types.Pointer); ok {
		p.Kind, p.Elem = ByPointer, ptr.Elem()
	}
	if rank > abi.MaxRank {
		l.fail(v.Pos(), "%s has more than %d axes; flatten some", p.Name, abi.MaxRank)
	}
	l.checkType(p.Elem)
	k.Params = append(k.Params, p)
	size, align := sizeOf(p.Elem), int(load.Sizes.Alignof(p.Elem))
	if p.Kind == ByArray {
		a := &ir.Array{ID: len(k.Arrays), Rank: rank, Size: size, Align: align, Type: scalarType(p.Elem), Bins: slices.Contains(l.src.Accumulate, p.Name)}
		k.Arrays = append(k.Arrays, a)
		k.Desc.Arrays = append(k.Desc.Arrays, abi.Array{Name: p.Name, Rank: rank, ElemSize: size, Elem: kindOf(p.Elem), Bins: a.Bins})
		if size == 0 {
			l.fail(v.Pos(), "the elements of %s are empty; remove the parameter", p.Name)
		}
		l.declare(v, wholeAxis(a, nil, p.Elem))
		return
	}
	offset := (k.Desc.ScalarBytes + align - 1) / align * align
	k.Desc.ScalarBytes = offset + size
	at := place{typ: p.Elem, mem: &fixed{
		why:  p.Name + " is a read-only parameter; return a reduction, or write to a slice",
		leaf: func(off int, t ir.Type) ir.Expr { return &ir.Param{T: t, Offset: offset + off} },
	}}
	if p.Kind == ByPointer {
		k.Desc.Pointers = append(k.Desc.Pointers, abi.Pointer{Name: p.Name, Offset: offset, Size: size})
		l.declare(v, pointer{at})
	} else {
		l.declare(v, at)
	}
}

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
		}
	}
	return scalarType(t).Kind()
}
