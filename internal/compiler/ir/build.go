package ir

// Apply returns an expression equal to the call of op, folded where that
// changes no bit. No Call that it returns has only constant arguments.
func Apply(op Op, t Type, args ...Expr) Expr {
	if op == Select {
		if c, ok := args[0].(*Const); ok {
			return args[2-c.Bits]
		}
		return &Call{op, t, args}
	}
	var consts []*Const
	for _, a := range args {
		if c, ok := a.(*Const); ok {
			consts = append(consts, c)
		}
	}
	var e Expr
	switch {
	case op == Convert && args[0].Type() == t:
		e = args[0]
	case len(consts) == len(args):
		e = fold(op, t, consts)
	case len(args) == 1:
		e = simplifyUnary(op, t, args[0])
	case len(consts) == 1 && !t.IsFloat() && !op.IsComparison():
		e = simplifyBinary(op, t, args[0], args[1])
	}
	if e == nil {
		e = &Call{op, t, args}
	}
	return e
}

func simplifyUnary(op Op, t Type, x Expr) Expr {
	inner, ok := x.(*Call)
	if !ok {
		return nil
	}
	if inner.Op == op && (op == Not || op == Neg || op == Bitcast) {
		return inner.Args[0]
	}
	// float32(math.Sqrt(float64(x))) is how Go spells the float32 operation.
	if op == Convert && t == F32 && Sqrt <= inner.Op && inner.Op <= RoundToEven {
		if wide, ok := inner.Args[0].(*Call); ok && wide.Op == Convert && wide.Args[0].Type() == F32 {
			return &Call{inner.Op, F32, wide.Args}
		}
	}
	return nil
}

// simplifyBinary handles an integer or Bool operation with one constant argument.
func simplifyBinary(op Op, t Type, x, y Expr) Expr {
	c, ok := y.(*Const)
	if !ok {
		if op == Add || op == Mul || op == And || op == Or || op == Xor {
			return Apply(op, t, y, x)
		}
		return nil
	}
	switch op {
	case Sub:
		if t.IsSigned() || c.Bits == 0 {
			return Apply(Add, t, x, Int(t, -c.Int()))
		}
	case Add:
		if c.Bits == 0 {
			return x
		}
		if sum, ok := x.(*Call); ok && sum.Op == Add {
			if d, ok := sum.Args[1].(*Const); ok {
				return Apply(Add, t, sum.Args[0], Int(t, c.Int()+d.Int()))
			}
		}
	case Mul, Div, And:
		if c.Bits == 0 {
			return c // a division by zero is never reached
		}
		if c.Bits == 1 && (op != And || t == Bool) {
			return x
		}
	case Rem:
		if c.Bits <= 1 {
			return Int(t, 0)
		}
	case Or, Xor:
		if c.Bits == 0 {
			return x
		}
		if t == Bool {
			return c
		}
	case Shl, Shr:
		switch {
		case c.Bits == 0:
			return x
		case c.Bits < uint64(t.Bits()):
		case op == Shr && t.IsSigned():
			return &Call{Shr, t, []Expr{x, Int(c.T, int64(t.Bits()-1))}}
		default:
			return Int(t, 0)
		}
	}
	return nil
}

// Rebuild returns e with f applied to each of its operands.
func Rebuild(e Expr, f func(Expr) Expr) Expr {
	all := func(list []Expr) []Expr {
		out := make([]Expr, len(list))
		for i, x := range list {
			out[i] = f(x)
		}
		return out
	}
	switch e := e.(type) {
	case *Call:
		return Apply(e.Op, e.T, all(e.Args)...)
	case *Elem:
		out := *e
		out.Index = all(e.Index)
		if e.Dyn != nil {
			out.Dyn = f(e.Dyn)
			if c, ok := out.Dyn.(*Const); ok {
				out.Offset, out.Dyn = e.Offset+int(c.Int()), nil
			}
		}
		return &out
	case *LocalElem:
		return &LocalElem{e.Local, f(e.Index)}
	case *TableElem:
		i := f(e.Index)
		if c, ok := i.(*Const); ok && c.Bits < uint64(len(e.Table.Elems)) {
			return e.Table.Elems[c.Bits]
		}
		return &TableElem{e.Table, i}
	}
	return e
}
