package footprint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troika/troika/abi"
)

// explain lists, for each array, its reads and its writes, axis by axis.
func (a *analysis) explain() string {
	var b strings.Builder
	for id, array := range a.k.Desc.Arrays {
		used := false
		for _, write := range []bool{false, true} {
			list := slices.DeleteFunc(slices.Clone(a.accesses), func(x *access) bool { return x.array.ID != id || x.write != write })
			if len(list) == 0 {
				continue
			}
			used = true
			verb, proof := "read", "proved before launch"
			if array.Bins {
				verb = "accumulated"
			} else if write {
				verb = "written"
			}
			if slices.ContainsFunc(list, func(x *access) bool { return !x.unchecked }) {
				proof = "checked as it runs"
			}
			fmt.Fprintf(&b, "  %s: %s, %s\n", array.Name, verb, proof)
			for axis := range array.Rank {
				fmt.Fprintf(&b, "    axis %d: %s\n", axis, explainAxis(list, axis))
			}
		}
		if !used {
			fmt.Fprintf(&b, "  %s: not touched\n", array.Name)
		}
	}
	return b.String()
}

// explainAxis joins the subscripts that differ only by a constant into ranges.
func explainAxis(list []*access, axis int) string {
	type reach struct {
		base form
		span
	}
	var reaches []reach
	for _, x := range list {
		f := x.index[axis]
		if f.unbounded() {
			return "whole axis"
		}
		offset := constant(f.c)
		base := form{terms: f.terms}.replace(func(x *atom) (form, bool) {
			return form{}, x.op == abi.Between && x.x.isConst() && x.y.isConst()
		})
		s := offset.plus(1, form{terms: f.terms}.minus(base)).span()
		i := slices.IndexFunc(reaches, func(r reach) bool { return r.base.String() == base.String() })
		if i < 0 {
			reaches = append(reaches, reach{base, s})
		} else {
			reaches[i].span = span{min(reaches[i].lo, s.lo), max(reaches[i].hi, s.hi)}
		}
	}
	var parts []string
	for _, r := range reaches {
		text := r.base.offset(r.lo).String()
		if r.hi != r.lo {
			text += " to " + r.base.offset(r.hi).String()
			if followsIndex(r.base) {
				text += " (halo)"
			}
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, ", ")
}

// unbounded reports whether nothing is known of f.
func (f form) unbounded() bool {
	return slices.ContainsFunc(f.terms, func(t term) bool {
		switch x := t.atom; {
		case x.name != "", x.op == abi.Mod, x.op == abi.Least, x.op == abi.Most:
			return false
		case x.op == abi.Add:
			return x.x.unbounded()
		default:
			return x.op == abi.Unknown || x.x.unbounded() || x.y.unbounded()
		}
	})
}

func (f form) String() string {
	var b strings.Builder
	for _, t := range f.terms {
		switch t.coef {
		case 1:
			fmt.Fprintf(&b, "+%s", t.atom)
		case -1:
			fmt.Fprintf(&b, "-%s", t.atom.form().operand())
		default:
			fmt.Fprintf(&b, "%+d*%s", t.coef, t.atom.form().operand())
		}
	}
	if f.c != 0 || f.isConst() {
		fmt.Fprintf(&b, "%+d", f.c)
	}
	return strings.TrimPrefix(b.String(), "+")
}

var symbols = map[abi.Op]string{abi.Mul: "*", abi.Div: "/", abi.Mod: "%", abi.Shl: "<<", abi.Shr: ">>"}

// operand is String, in parentheses if an operator beside it would need them.
func (f form) operand() string {
	if x := f.only(); f.isConst() || x != nil && symbols[x.op] == "" && (x.op != abi.Add || x.periodic != nil) {
		return f.String()
	}
	return "(" + f.String() + ")"
}

func (x *atom) String() string {
	switch {
	case x.name != "":
		return x.name
	case x.op == abi.Unknown:
		return "any"
	case x.op == abi.Add: // y is 0 in the calls that matter
		return x.x.String()
	case x.op == abi.Between:
		return fmt.Sprintf("{%s to %s}", x.x, x.y)
	case x.op == abi.Either:
		return fmt.Sprintf("{%s or %s}", x.x, x.y)
	case x.op == abi.Least:
		return fmt.Sprintf("min(%s, %s)", x.x, x.y)
	case x.op == abi.Most:
		return fmt.Sprintf("max(%s, %s)", x.x, x.y)
	}
	return x.x.operand() + symbols[x.op] + x.y.operand()
}
