package lower

import (
	"go/token"
	"go/types"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/load"
)

const (
	// maxInScalars is the size of the largest variable that joins the scalar block.
	maxInScalars = 1 << 10

	// maxUnranged is the longest table whose entries a footprint lists one by one.
	maxUnranged = 27
)

// Passing says how one form of a kernel gets each of the variables that generated code can name.
type Passing struct {
	variables []*types.Var
	ways      []abi.Way
}

// assumption is what a form takes for granted about the variables that their own
// package never changes. Each assumes less than the one before.
type assumption int

const (
	allValues   assumption = iota
	tableValues            // so that changing a setting does not slow a table down
	lengths
	nothing
)

// Passings returns a Passing for each form that a kernel needs, and describes its variables.
func (t *Translator) Passings(src *load.Kernel, variables []*types.Var) (passings []Passing, described []abi.Variable) {
	ways := make([][]abi.Way, nothing+1)
	for _, v := range variables {
		start := t.initialise(src, v, v.Pos())
		d := abi.Variable{Name: t.prog.QualifiedName(v, src.Pkg), Len: 1}
		_, isSlice := v.Type().Underlying().(*types.Slice)
		_, isArray := v.Type().Underlying().(*types.Array)
		folds := start.value != nil && !t.prog.ChangedAtHome(v, src).IsValid()
		if isSlice {
			d.Len = start.len
		}
		if folds {
			d.Sum = abi.Checksum(start.data)
		}
		elem := load.ElementsOf(v)
		small := d.Len > 0 && unsupported(elem) == "" && simple(elem, 0, new(int)) && d.Len*sizeOf(elem) <= maxInScalars
		for a := range nothing + 1 {
			way := abi.InArray
			switch {
			case folds && (a == allValues || a == tableValues && (isSlice || isArray)):
				way = abi.Folded
			case small && (a < nothing || !isSlice):
				way = abi.InScalars
			}
			ways[a] = append(ways[a], way)
		}
		described = append(described, d)
	}
	for _, w := range slices.CompactFunc(ways, slices.Equal) {
		passings = append(passings, Passing{variables, w})
	}
	return passings, described
}

// FoldsOnlyFloats reports whether single floats are all that p folds and next does not.
func (p Passing) FoldsOnlyFloats(next Passing) bool {
	for i, v := range p.variables {
		if p.ways[i] != next.ways[i] && !scalarType(v.Type()).IsFloat() && !isComplex(v.Type()) {
			return false
		}
	}
	return true
}

func (l *lowerer) tableElements(v *types.Var, pos token.Pos) types.Type {
	elem := load.ElementsOf(v)
	if _, nested := elem.Underlying().(*types.Slice); nested {
		l.fail(pos, "table %s is a slice of slices; give its rows a fixed length, as in [3][3]float32", v.Name())
	}
	return elem
}

func readOnly(v *types.Var) string {
	return v.Name() + " is a package variable, which a kernel may only read; for a total, return each term and add reduce=sum, or else write to a slice parameter"
}

// global returns the value of a package-level variable that is used at pos.
func (l *lowerer) global(v *types.Var, pos token.Pos) value {
	if decl, _ := l.prog.DeclOf(v); decl.Pkg.Std {
		l.fail(pos, "variable %s.%s of the standard library cannot be used in a kernel; pass its value as a parameter", decl.Pkg.Name, v.Name())
	}
	if l.table != nil {
		return l.folded(v, pos)
	}
	if l.globals[v] == nil {
		if i := slices.Index(l.form.passing.variables, v); i >= 0 {
			l.globals[v] = l.input(i, pos)
		} else if why := l.prog.MayChange(v, l.src); why != "" {
			l.fail(pos, "package variable %s %s, and the code generated for package %s cannot read it; export it from a package that can be imported there, or pass it as a parameter",
				v.Name(), why, l.src.Pkg.Name)
		} else {
			l.globals[v] = l.folded(v, pos)
		}
	}
	return l.globals[v]
}

// folded returns the value that v's initialiser gives it.
func (l *lowerer) folded(v *types.Var, pos token.Pos) value {
	start := l.initialise(l.src, v, pos)
	if start.value == nil {
		*l.errs = append(*l.errs, start.errs...)
		panic(abandon{})
	}
	return start.value
}

// input is a variable that the runtime passes in.
type input struct {
	*abi.Input
	name  string
	depth int       // subscripts that lead to an innermost element
	array *ir.Array // of those, unless they are in the scalar block
}

// passed is a part of the scalar block that follows the kernel's own parameters.
type passed struct {
	name   string
	typ    types.Type
	offset int
}

// pass adds a value to the scalar block, and returns its offset.
func (l *lowerer) pass(name string, t types.Type) int {
	offset := (l.k.Desc.ScalarBytes + 7) &^ 7
	l.form.passed = append(l.form.passed, passed{name, t, offset})
	if l.k.Desc.ScalarBytes = offset + sizeOf(t); l.k.Desc.ScalarBytes > maxScalarBytes {
		l.fail(l.pos, "the parameters and package variables of %s take over %d bytes; pass the large ones as slices", l.src.Name, maxScalarBytes)
	}
	return offset
}

// ScalarAt returns the parameter or variable that holds an offset of the scalar block, and where it starts.
func (k *Kernel) ScalarAt(offset int) (name string, t types.Type, start int) {
	for _, p := range slices.Backward(k.passed) {
		if p.offset <= offset {
			return p.name, p.typ, p.offset
		}
	}
	offsets := load.Sizes.Offsetsof(slices.Collect(k.Scalars.Fields()))
	i, _ := slices.BinarySearch(offsets, int64(offset+1))
	if i > len(k.ScalarParams()) {
		return "numbering", numberingType(k.Desc.Rank), k.Desc.NumberingAt
	}
	p := k.ScalarParams()[i-1]
	return p.Name, p.Elem, int(offsets[i-1])
}

// input returns the value of the form's variable number i.
func (l *lowerer) input(i int, pos token.Pos) value {
	v := l.form.passing.variables[i]
	in := &input{Input: &abi.Input{Variable: i, Way: l.form.passing.ways[i]}, name: l.prog.QualifiedName(v, l.src.Pkg)}
	l.form.Inputs = append(l.form.Inputs, in.Input)
	if in.Way == abi.Folded {
		return l.folded(v, pos)
	}
	data := place{typ: l.tableElements(v, pos), mem: &fixed{
		why: readOnly(v), input: in,
		leaf: func(off int, t ir.Type) ir.Expr { return &ir.Param{T: t, Offset: in.Offset + off} },
	}}
	elem := data.typ
	_, isSlice := v.Type().Underlying().(*types.Slice)
	if isSlice && in.Way == abi.InScalars {
		data.typ = types.NewArray(elem, int64(l.initialise(l.src, v, pos).len))
	} else if isSlice {
		data.typ = types.NewArray(elem, endless)
	}
	inner := data.typ
	for a, ok := inner.Underlying().(*types.Array); ok; a, ok = inner.Underlying().(*types.Array) {
		inner, in.depth = a.Elem(), in.depth+1
	}
	l.checkType(inner)
	if in.ElemSize = sizeOf(inner); in.Way == abi.InScalars {
		in.Offset = l.pass(in.name, data.typ)
	} else if sizeOf(elem) == 0 {
		l.fail(pos, "the elements of %s are empty; pass its length as a parameter", v.Name())
	} else {
		in.Offset = l.pass("", types.Typ[types.Uint64])
		in.array = &ir.Array{ID: len(l.k.Arrays), Rank: 1, Size: in.ElemSize, Align: int(load.Sizes.Alignof(inner)), Type: scalarType(inner)}
		l.k.Arrays = append(l.k.Arrays, in.array)
		l.k.Desc.Arrays = append(l.k.Desc.Arrays, abi.Array{Name: in.name, Rank: 1, ElemSize: in.ElemSize, Elem: kindOf(inner)})
	}
	switch v.Type().Underlying().(type) {
	case *types.Pointer:
		return pointer{data}
	case *types.Slice:
		s := sliceOf(data)
		if in.array != nil {
			s.len = binary(ir.Div, &ir.Len{Array: in.array}, integer(sizeOf(elem)/in.ElemSize))
			s.cap = s.len
		}
		return s
	}
	return data
}

// inputCell returns the scalar p of a variable that the runtime passes in.
func (l *lowerer) inputCell(m *fixed, p place) ir.Expr {
	in, t := m.input, scalarType(p.typ)
	index, entries := place{subs: p.subs[:in.depth]}.flat()
	field, dyn := place{base: p.base, subs: p.subs[in.depth:]}.offset()
	var e ir.Expr
	if in.array == nil {
		e = l.fixedCell(m, p)
	} else {
		e = &ir.Elem{T: t, Array: in.array, Index: []ir.Expr{index}, Offset: field, Dyn: dyn, Site: l.site(l.pos, "index out of range in "+in.name)}
	}
	if _, known := index.(*ir.Const); dyn != nil || !t.IsInt() || t == ir.U64 || in.array == nil && (known || entries <= maxUnranged) {
		return e
	}
	// Clamping an entry to the range of all of them changes nothing, but gives it a footprint.
	at := slices.IndexFunc(in.Ranges, func(r abi.Range) bool { return r.Field == field })
	if at < 0 {
		r := abi.Range{Field: field, Size: t.Size(), Offset: l.pass("min("+in.name+")", types.Typ[types.Int])}
		l.pass("max("+in.name+")", types.Typ[types.Int])
		if t.IsSigned() {
			r.Size = -r.Size
		}
		at, in.Ranges = len(in.Ranges), append(in.Ranges, r)
	}
	least, most := &ir.Param{T: t, Offset: in.Ranges[at].Offset}, &ir.Param{T: t, Offset: in.Ranges[at].Offset + 8}
	return binary(ir.Min, binary(ir.Max, e, least), most)
}
