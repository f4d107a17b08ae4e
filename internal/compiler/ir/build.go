package ir

// Apply returns an expression equal to the call of op, folded where that
// changes no bit. No Call that it returns has only constant arguments.
func Apply(op Op, t Type, args ...Expr) Expr {
	if e := Simplify(trees{}, op, t, args); e != nil {
		return e
	}
	return &Call{op, t, args}
}

// trees is the Algebra of expressions.
type trees struct{}

func (trees) Apply(op Op, t Type, args ...Expr) Expr { return Apply(op, t, args...) }
func (trees) Constant(c *Const) Expr                 { return c }

func (trees) Parts(e Expr) (*Const, Op, []Expr) {
	if call, ok := e.(*Call); ok {
		return nil, call.Op, call.Args
	}
	c, _ := e.(*Const)
	return c, 0, nil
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
	case *Reserve:
		return &Reserve{e.Part, f(e.Len)}
	case *TableElem:
		i := f(e.Index)
		if c, ok := i.(*Const); ok && c.Bits < uint64(len(e.Table.Elems)) {
			return e.Table.Elems[c.Bits]
		}
		return &TableElem{e.Table, i}
	}
	return e
}
