package cgen

import (
	"fmt"
	"regexp"

	"github.com/troika/troika/internal/compiler/ir"
)

// printer writes live nodes as C.
type printer struct {
	*text
	spelt map[instance]string
	temps int

	copies  int            // vectors side by side
	differs map[*node]bool // the nodes that are written for each of them
}

// instance is a node as one of the vectors side by side has it.
type instance struct {
	*node
	nth int
}

func (p *printer) spell(n *node, nth int) string {
	if !p.differs[n] {
		nth = 0
	}
	return p.spelt[instance{n, nth}]
}

var (
	operand    = regexp.MustCompile(`[$@]\d`)
	identifier = regexp.MustCompile(`^\w+$`)
)

// maxNested is the length up to which a value used once is written inside its user.
const maxNested = 90

func vectorType(t ir.Type) string {
	if t == ir.Bool {
		return "vmask"
	}
	return "v" + suffix(t)
}

// expand returns n's code with its arguments filled in.
func (p *printer) expand(n instance) string {
	if n.code == "x" && n.nth > 0 {
		return fmt.Sprintf("(x + %d * TK_N)", n.nth)
	}
	if n.code == anyCode && p.differs[n.args[0]] {
		mask := p.spell(n.args[0], 0)
		for nth := 1; nth < p.copies; nth++ {
			mask = call("TK_OR", mask, p.spell(n.args[0], nth))
		}
		return call("TK_ANY", mask)
	}
	return operand.ReplaceAllStringFunc(n.code, func(ref string) string {
		a := n.args[ref[1]-'0']
		switch {
		case ref[0] == '$' || a.varying:
			return p.spell(a, n.nth)
		case a.is(1) && a.t == ir.Bool:
			return "TK_ALL"
		case a.t == ir.Bool:
			return call("TK_FILL", p.spell(a, n.nth))
		}
		return call("TK_SPLAT", suffix(a.t), p.spell(a, n.nth))
	})
}

// nodes writes the live nodes of one region or level.
func (p *printer) nodes(list []*node) {
	local := map[*node]bool{} // has a user in this list, which uses it once
	for _, n := range list {
		for _, ref := range operand.FindAllString(n.code, -1) {
			if a := n.args[ref[1]-'0']; n.live {
				_, repeated := local[a]
				local[a] = !repeated
			}
		}
	}
	for _, n := range list {
		for nth := 0; n.live && (nth == 0 || p.differs[n] && nth < p.copies); nth++ {
			p.node(instance{n, nth}, n.uses == 1 && local[n])
		}
	}
}

// node writes one node, or keeps its text for its user if it may nest.
func (p *printer) node(n instance, mayNest bool) {
	switch code := p.expand(n); {
	case n.region:
		p.line("%s {", code)
		p.nodes(n.body)
		p.line("}")
	case n.t == ir.Invalid:
		p.line("%s;", code)
	case n.constant != nil, !n.named && (identifier.MatchString(code) || mayNest && len(code) <= maxNested && code[0] != '*'):
		p.spelt[n] = code
	default:
		p.temps++
		p.spelt[n] = fmt.Sprintf("t%d", p.temps)
		typ := ctype(n.t)
		if n.varying {
			typ = vectorType(n.t)
		}
		p.line("%s %s = %s;", typ, p.spelt[n], unwrapped(code))
	}
}
