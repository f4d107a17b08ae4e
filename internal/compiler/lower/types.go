package lower

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/load"
)

var basicTypes = map[types.BasicKind]ir.Type{
	types.Bool: ir.Bool, types.Float32: ir.F32, types.Float64: ir.F64,
	types.Int8: ir.I8, types.Int16: ir.I16, types.Int32: ir.I32, types.Int64: ir.I64, types.Int: ir.I64,
	types.Uint8: ir.U8, types.Uint16: ir.U16, types.Uint32: ir.U32, types.Uint64: ir.U64, types.Uint: ir.U64, types.Uintptr: ir.U64,
}

// scalarType returns ir.Invalid unless t is a number or bool.
func scalarType(t types.Type) ir.Type {
	if b, ok := types.Default(t).Underlying().(*types.Basic); ok {
		return basicTypes[b.Kind()]
	}
	return ir.Invalid
}

func sizeOf(t types.Type) int { return int(load.Sizes.Sizeof(t)) }

func (l *lowerer) typeName(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string {
		if p == l.src.Pkg.Types {
			return ""
		}
		return p.Name()
	})
}

// checkType fails unless t is made of numbers and bools and is not too large.
func (l *lowerer) checkType(t types.Type) {
	l.checkFields(t)
	if problem := unsupported(t); problem != "" {
		l.fail(l.pos, "type %s is not supported in a kernel: %s", l.typeName(types.Default(t)), problem)
	}
	if size := sizeOf(t); size < 0 || size > maxValueBytes {
		l.fail(l.pos, "type %s is over %d bytes; pass the data as a slice parameter", l.typeName(t), maxValueBytes)
	}
}

func (l *lowerer) checkFields(t types.Type) {
	if !simple(t, 0, new(int)) {
		l.fail(l.pos, "type %s has over %d fields in all, or structs nested over %d deep; use arrays, or several slices", l.typeName(t), maxFields, maxStructDepth)
	}
}

// simple reports whether t, inside depth structs, keeps to the limits. It adds to fields.
func simple(t types.Type, depth int, fields *int) bool {
	switch u := t.Underlying().(type) {
	case *types.Array:
		return simple(u.Elem(), depth, fields)
	case *types.Struct:
		if *fields += u.NumFields(); *fields > maxFields || depth == maxStructDepth {
			return false
		}
		for f := range u.Fields() {
			if !simple(f.Type(), depth+1, fields) {
				return false
			}
		}
	}
	return true
}

// unsupported says what a kernel could use instead of t, or "" if it can use t.
func unsupported(t types.Type) string {
	switch u := t.Underlying().(type) {
	case *types.Basic:
		switch {
		case scalarType(t) != ir.Invalid, isComplex(t):
			return ""
		case u.Info()&types.IsString != 0:
			return "a kernel has only constant strings, so use a slice or array of bytes instead of a string"
		}
	case *types.Array:
		if u.Len() > maxValueBytes {
			return "it is too long; pass the data as a slice parameter"
		}
		return unsupported(u.Elem())
	case *types.Struct:
		for f := range u.Fields() {
			if problem := unsupported(f.Type()); problem != "" {
				return "field " + f.Name() + ": " + problem
			}
		}
		return ""
	case *types.Slice:
		return "a slice cannot be stored or chosen at run time; pass it as a parameter or a field of one, or give an array another axis"
	case *types.Pointer:
		return "a pointer cannot be stored or chosen at run time; use the value, or an index"
	case *types.Map:
		return "use a slice or a fixed array instead of a map"
	case *types.Signature:
		return "a function value cannot be stored or chosen at run time; choose between calls with if or switch"
	case *types.Interface:
		return "use a concrete type or a generic helper instead of an interface"
	case *types.Chan:
		return "points cannot communicate, so return a reduction instead of using a channel"
	}
	return "use numbers, bools, fixed arrays and structs of them"
}

// typeOf returns the type of e in the current instance of a generic function.
func (l *lowerer) typeOf(e ast.Expr) types.Type { return l.subst(l.info.TypeOf(e)) }

func (l *lowerer) subst(t types.Type) types.Type {
	if len(l.fn.targs) == 0 {
		return t
	}
	switch t := types.Unalias(t).(type) {
	case *types.TypeParam:
		if arg := l.fn.targs[t]; arg != nil {
			return arg
		}
	case *types.Pointer:
		return types.NewPointer(l.subst(t.Elem()))
	case *types.Slice:
		return types.NewSlice(l.subst(t.Elem()))
	case *types.Array:
		return types.NewArray(l.subst(t.Elem()), t.Len())
	case *types.Struct:
		var fields []*types.Var
		for f := range t.Fields() {
			fields = append(fields, types.NewField(f.Pos(), f.Pkg(), f.Name(), l.subst(f.Type()), f.Embedded()))
		}
		return types.NewStruct(fields, nil)
	case *types.Named:
		if t.TypeArgs().Len() > 0 {
			instance, _ := types.Instantiate(nil, t.Origin(), l.substAll(t.TypeArgs()), false) // fails only when asked to validate
			return instance
		}
		// A type declared inside a generic function may use its type parameters.
		if obj := t.Obj(); obj.Pkg() != nil && obj.Parent() != obj.Pkg().Scope() && !refersToItself(t) {
			return l.subst(t.Underlying())
		}
	}
	return t
}

// refersToItself reports whether t has the indirection that a cycle needs.
func refersToItself(t types.Type) bool {
	switch u := t.Underlying().(type) {
	case *types.Array:
		return refersToItself(u.Elem())
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(u.Fields()), func(f *types.Var) bool { return refersToItself(f.Type()) })
	case *types.Pointer, *types.Slice:
		return true
	}
	return false
}

// typeArguments pairs type parameters with their arguments.
func typeArguments(params *types.TypeParamList, args []types.Type) map[*types.TypeParam]types.Type {
	targs := map[*types.TypeParam]types.Type{}
	for i, t := range args {
		targs[params.At(i)] = t
	}
	return targs
}

func (l *lowerer) substAll(list *types.TypeList) []types.Type {
	var out []types.Type
	for t := range list.Types() {
		out = append(out, l.subst(t))
	}
	return out
}

// constant returns v as a value of type t.
func (l *lowerer) constant(v constant.Value, t types.Type) value {
	switch {
	case isString(t):
		return constantString(constant.StringVal(v))
	case isComplex(t):
		return l.complex(t, l.scalarConstant(constant.Real(v), partOf(t)), l.scalarConstant(constant.Imag(v), partOf(t)))
	}
	return l.scalarConstant(v, t)
}

func (l *lowerer) scalarConstant(v constant.Value, t types.Type) *ir.Const {
	l.checkType(types.Default(t))
	switch t := scalarType(t); {
	case t == ir.Bool:
		return ir.Truth(constant.BoolVal(v))
	case t.IsFloat():
		f, _ := constant.Float64Val(constant.ToFloat(v))
		if t == ir.F32 {
			narrow, _ := constant.Float32Val(constant.ToFloat(v))
			f = float64(narrow)
		}
		if f == 0 {
			f = 0 // a constant that underflows is never -0
		}
		return ir.Float(t, f)
	case constant.Sign(v) < 0:
		i, _ := constant.Int64Val(constant.ToInt(v))
		return ir.Int(t, i)
	default:
		u, _ := constant.Uint64Val(constant.ToInt(v))
		return ir.Int(t, int64(u))
	}
}
