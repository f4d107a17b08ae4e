package lower

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/load"
)

// Param is one thing that a call is given: a parameter, or a field of one that is a struct of slices.
type Param struct {
	Name string // such as "u" or "s.U"
	Kind ParamKind
	Elem types.Type // of the value, the pointer's target or the array's elements
	rank int
}

// ParamKind says how a parameter is passed.
type ParamKind uint8

// The kinds of parameter. The first two are fields of the scalar block, in order.
const (
	ByValue ParamKind = iota
	ByPointer
	ByArray
)

// PassedAs returns the type of what a call is given for a parameter of type t. That is t, unless t points
// to a struct of slices. Such a struct is read-only, so the pointer makes no difference.
func PassedAs(t types.Type) types.Type {
	if p, ok := t.Underlying().(*types.Pointer); ok && IsRecord(p.Elem()) {
		return p.Elem()
	}
	return t
}

// ParamsOf returns what a call is given for a parameter that is passed as a t.
func ParamsOf(name string, t types.Type) (list []Param) {
	if IsRecord(t) {
		for f := range t.Underlying().(*types.Struct).Fields() {
			if f.Name() != "_" {
				list = append(list, ParamsOf(name+"."+f.Name(), f.Type())...)
			}
		}
		return list
	}
	p := Param{Name: name, Elem: t}
	for s, ok := t.Underlying().(*types.Slice); ok && p.rank <= abi.MaxRank; s, ok = p.Elem.Underlying().(*types.Slice) {
		p.Kind, p.Elem, p.rank = ByArray, s.Elem(), p.rank+1
	}
	if ptr, ok := t.Underlying().(*types.Pointer); ok {
		p.Kind, p.Elem = ByPointer, ptr.Elem()
	}
	return []Param{p}
}

// ScalarBlock returns the start of a kernel's scalar block. It has a field for each of the
// parameters that are not slices, and then any abi.Numbering.
func ScalarBlock(src *load.Kernel, params []Param) *types.Struct {
	var fields []*types.Var
	for _, p := range params {
		if p.Kind != ByArray {
			fields = append(fields, types.NewField(0, nil, fmt.Sprint("P", len(fields)), p.Elem, false))
		}
	}
	if locates(src) {
		fields = append(fields, types.NewField(0, nil, "Numbering", numberingType(rankOf(src)), false))
	}
	return types.NewStruct(fields, nil)
}

// ScalarParams returns the parameters that are not slices.
func (k *Kernel) ScalarParams() []Param {
	return slices.DeleteFunc(slices.Clone(k.Params), func(p Param) bool { return p.Kind == ByArray })
}

func (l *lowerer) parameters(k *Kernel) {
	for _, v := range slices.Collect(l.fn.sig.Params().Variables())[k.Desc.Rank:] {
		l.try(func() {
			l.pos = v.Pos()
			t := l.subst(v.Type())
			given := l.argument(k, v.Name(), PassedAs(t))
			if PassedAs(t) != t {
				given = pointer{given}
			}
			l.declare(v, given)
		})
	}
	k.Scalars = ScalarBlock(l.src, k.Params)
	if offsets := load.Sizes.Offsetsof(slices.Collect(k.Scalars.Fields())); locates(l.src) {
		k.Desc.NumberingAt = int(offsets[len(offsets)-1])
	}
	k.Desc.ScalarBytes = sizeOf(k.Scalars)
	if k.Desc.ScalarBytes > maxScalarBytes {
		l.report(l.src.Func.Pos(), "the parameters of %s take %d bytes and the most is %d; pass the large ones as slices", k.Desc.Name, k.Desc.ScalarBytes, maxScalarBytes)
	}
	if l.src.Ordered {
		l.k.Desc.InOrder = &abi.InOrder{}
	}
	for _, name := range l.src.Accumulate {
		if !slices.ContainsFunc(k.Desc.Arrays, func(a abi.Array) bool { return a.Name == name }) {
			l.report(l.src.Directive, "accumulate=%s names no slice parameter of %s; name a struct's field as in s.Field", name, l.src.Name)
		}
	}
}

// argument lays out a parameter or a field of one, and returns its value.
func (l *lowerer) argument(k *Kernel, name string, t types.Type) value {
	if !IsRecord(t) {
		return l.parameter(k, ParamsOf(name, t)[0])
	}
	l.checkFields(t)
	var r record
	for f := range t.Underlying().(*types.Struct).Fields() {
		if r = append(r, nil); f.Name() != "_" {
			r[len(r)-1] = l.argument(k, name+"."+f.Name(), f.Type())
		}
	}
	return r
}

// parameter lays p out, and returns its value. Desc.ScalarBytes is the end of the block so far.
func (l *lowerer) parameter(k *Kernel, p Param) value {
	switch {
	case p.rank > abi.MaxRank:
		l.fail(l.pos, "%s has more than %d axes; flatten some", p.Name, abi.MaxRank)
	case p.Kind == ByPointer && IsRecord(p.Elem):
		l.fail(l.pos, "%s points to a struct of slices or pointers, and a call cannot follow changes in those; make the field the struct itself, with a pointer field for a number that changes", p.Name)
	}
	l.checkFields(p.Elem)
	if problem := unsupported(p.Elem); problem != "" {
		l.fail(l.pos, "type %s of %s is not supported in a kernel: %s", l.typeName(p.Elem), p.Name, problem)
	}
	l.checkType(p.Elem)
	k.Params = append(k.Params, p)
	size, align := sizeOf(p.Elem), int(load.Sizes.Alignof(p.Elem))

	if p.Kind == ByArray {
		a := &ir.Array{ID: len(k.Arrays), Rank: p.rank, Size: size, Align: align, Type: scalarType(p.Elem), Bins: slices.Contains(l.src.Accumulate, p.Name)}
		k.Arrays = append(k.Arrays, a)
		k.Desc.Arrays = append(k.Desc.Arrays, abi.Array{Name: p.Name, Rank: p.rank, ElemSize: size, Elem: kindOf(p.Elem), Bins: a.Bins})
		if size == 0 {
			l.fail(l.pos, "the elements of %s are empty; remove the parameter", p.Name)
		}
		return wholeAxis(a, nil, p.Elem)
	}

	offset := (k.Desc.ScalarBytes + align - 1) / align * align
	k.Desc.ScalarBytes = offset + size
	at := place{typ: p.Elem, mem: &fixed{
		why:  p.Name + " is a read-only parameter; return a reduction, or write to a slice",
		leaf: func(off int, t ir.Type) ir.Expr { return &ir.Param{T: t, Offset: offset + off} },
	}}
	if p.Kind == ByValue {
		return at
	}
	k.Desc.Pointers = append(k.Desc.Pointers, abi.Pointer{Name: p.Name, Offset: offset, Size: size})
	return pointer{at}
}
