package cgen

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/troika/troika/internal/translate/ir"
)

// printer writes live nodes as C.
type printer struct {
	*text
	spelt map[*node]string
	temps int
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
func (p *printer) expand(n *node) string {
	return operand.ReplaceAllStringFunc(n.code, func(ref string) string {
		a := n.args[ref[1]-'0']
		switch {
		case ref[0] == '$' || a.varying:
			return p.spelt[a]
		case a.is(1) && a.t == ir.Bool:
			return "TK_ALL"
		case a.t == ir.Bool:
			return call("TK_FILL", p.spelt[a])
		}
		return call("TK_SPLAT", suffix(a.t), p.spelt[a])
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
		if !n.live {
			continue
		}
		code := p.expand(n)
		switch {
		case n.region:
			p.line("%s {", code)
			p.nodes(n.body)
			p.line("}")
		case n.t == ir.Invalid:
			p.line("%s;", code)
		case n.constant != nil, !n.named && identifier.MatchString(code):
			p.spelt[n] = code
		case !n.named && n.uses == 1 && local[n] && len(code) <= maxNested && !strings.HasPrefix(code, "*"):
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
}
