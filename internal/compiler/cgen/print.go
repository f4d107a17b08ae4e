package cgen

import (
	"fmt"
	"os"

	"github.com/troika/troika/internal/compiler/ir"
)

// printer writes live nodes as C.
type printer struct {
	*text
	spelt map[instance]cexpr
	temps int

	copies  int            // vectors side by side
	differs map[*node]bool // the nodes that are written for each of them
}

// instance is a node as one of the vectors side by side has it.
type instance struct {
	*node
	nth int
}

func (p *printer) spell(n *node, nth int) cexpr {
	if !p.differs[n] {
		nth = 0
	}
	return p.spelt[instance{n, nth}]
}

// maxNested is the length up to which a value used once is written inside its user.
const maxNested = 90

func vectorType(t ir.Type) string {
	if t == ir.Bool {
		return "vmask"
	}
	return "v" + suffix(t)
}

// expand returns the C of n, with its arguments filled in.
func (p *printer) expand(n instance) cexpr {
	args := make([]string, len(n.args))
	for i := range args {
		args[i] = p.argument(n, i).String()
	}
	switch {
	case n.is(opConstant):
		return literal(n.constant)
	case n.is(opScalar):
		return scalarOp(n.operator, n.t, n.args[0].t, args)
	case n.is(opSafeDivide):
		return scalarOp(ir.Select, n.t, ir.Bool, []string{args[2], scalarOp(n.operator, n.t, n.t, args[:2]).String(), "0"})
	case n.is(opCopy), n.is(opCopyVector):
		return p.argument(n, 0)
	case n.is(opVectorStart) && n.nth > 0:
		return cexprf(grouped, "x + %d * TK_N", n.nth)
	case n.is(opAny) && p.differs[n.args[0]]:
		for nth := 1; nth < p.copies; nth++ {
			args[0] = call("TK_OR", args[0], p.spell(n.args[0], nth).String())
		}
	}
	return cexpr{n.fill(args), n.traits}
}

// argument returns the C of an argument of n, broadcast if n needs a vector.
func (p *printer) argument(n instance, i int) cexpr {
	a := n.args[i]
	switch c := p.spell(a, n.nth); {
	case !n.takesVector(i) || a.varying:
		return c
	case a.t != ir.Bool:
		return cexpr{bare: call("TK_SPLAT", suffix(a.t), c.String())}
	case !a.equals(1):
		return cexpr{bare: call("TK_FILL", c.String())}
	}
	return cexpr{"TK_ALL", identifier}
}

// fill returns the C of n's opcode, given that of its arguments.
func (n *node) fill(args []string) string {
	return os.Expand(n.c, func(field string) string {
		switch field {
		case "a", "b", "c", "d":
			return fmt.Sprint(n.imm[field[0]-'a'])
		case "T":
			return suffix(n.t)
		case "T0", "T1", "T2", "T3":
			return suffix(n.args[field[1]-'0'].t)
		case "M":
			return suffix(n.elem)
		case "L":
			return suffix(laneType(n.elem))
		case "TRD":
			return laneTypesToLocate(n.elem)
		case "infix":
			return infix[n.operator]
		case "op":
			return opName(n.operator)
		case "OP":
			return macroName(n.operator)
		}
		return args[field[0]-'0']
	})
}

// nodes writes the live nodes of one region or level.
func (p *printer) nodes(list []*node) {
	usedHere := map[*node]bool{}
	for _, n := range list {
		for _, a := range n.args {
			usedHere[a] = usedHere[a] || n.live
		}
	}
	for _, n := range list {
		for nth := range p.copies {
			if n.live && (nth == 0 || p.differs[n]) {
				p.node(instance{n, nth}, n.uses == 1 && usedHere[n])
			}
		}
	}
}

// node writes one node, or keeps its text for its user if it may nest.
func (p *printer) node(n instance, mayNest bool) {
	code := p.expand(n)
	nests := mayNest && !n.is(opDeref) && len(code.String()) <= maxNested
	switch {
	case n.region:
		p.open("%s", code)
		p.nodes(n.body)
		p.close("")
	case n.t == ir.Invalid:
		p.line("%s;", code)
	case n.constant != nil, !n.pinned && (nests || code.traits&identifier != 0):
		p.spelt[n] = code
	default:
		p.temps++
		p.spelt[n] = cexprf(identifier, "t%d", p.temps)
		typ := ctype(n.t)
		if n.varying {
			typ = vectorType(n.t)
		}
		p.line("%s %s = %s;", typ, p.spelt[n], code.bare)
	}
}
