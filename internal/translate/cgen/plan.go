package cgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troika/troika/internal/translate/ir"
)

// maxLocalBytes bounds one point's local arrays in a vector loop, which keeps a
// copy for each lane on the stack.
const maxLocalBytes = 4096

// plan is the choice of loops for one kernel.
type plan struct {
	vector []*vectorLoop // best first; empty if the kernel stays scalar
	plain  *vectorLoop   // the one that covers a row at a time
	why    string        // the reason for which the scalar loop comes first, if it does
}

// maxBlockedOps bounds the body of a loop that covers several rows at once.
const maxBlockedOps = 1000

func planFor(k *ir.Kernel) plan {
	locals := 0
	for _, l := range k.Locals {
		locals += l.Len * loadedType(l.T).Size()
	}
	if locals > maxLocalBytes {
		return plan{why: fmt.Sprintf("its local arrays take %d bytes, and the limit for vectors is %d", locals, maxLocalBytes)}
	}
	v := vectorise(k, 1)
	p := plan{plain: v, vector: []*vectorLoop{v}}
	if v.laneWise > 0 && laneWiseCost*v.laneWise >= v.masked.total() {
		p.why = "most of its work goes lane by lane"
	}
	if k.Desc.Rank == 1 || k.Desc.Ordered() || len(k.Locals)+v.laneWise > 0 || v.late != nil {
		return p
	}
	// Several rows at once share the loads and the values that they have in
	// common. Sharing values is a sure gain; sharing only loads may not be.
	for last, rows := v, 2; rows <= 4 && rows*v.ops <= maxBlockedOps; rows *= 2 {
		blocked := vectorise(k, rows)
		cost, was := blocked.steady().total(), 2*last.steady().total()
		if v.ops > maxTinyOps && 100*cost <= 90*was {
			p.vector, last = slices.Insert(p.vector, 0, blocked), blocked
			continue
		}
		if v.ops <= maxTinyOps && cost < was {
			p.vector = append(p.vector, blocked)
		}
		break
	}
	return p
}

// laneWiseCost is how many vector operations must go with each gather or the
// like for vectors to beat the scalar loop.
const laneWiseCost = 10

// form is one loop of a kernel.
type form struct {
	name  string // abi.Loop.Form
	entry string // its entry in the C table, given the kernel's number
}

// writeLoops prints k's loops and lists them, best first.
func writeLoops(t *text, k *ir.Kernel) (forms []form) {
	p := planFor(k)
	if p.plain != nil {
		p.plain.write(t, "plain")
	}
	for _, v := range p.vector {
		if v == p.plain {
			forms = append(forms, form{"", "k%d_plain"})
			continue
		}
		name := fmt.Sprint("rows", v.rows)
		t.line("#if TK_BLOCKS")
		v.write(t, name)
		t.line("#endif")
		forms = append(forms, form{name, "TK_BLOCKED(k%d_" + name + ")"})
	}
	scalar := form{"scalar", "k%d_scalar"}
	switch {
	case p.why != "":
		forms = append([]form{scalar}, forms...)
	case p.plain.doubtful || p.plain.laneWise > 0:
		forms = append(forms, scalar)
	default:
		return forms
	}
	scalarLoop(t, k)
	return forms
}

// Explain says in a few lines how k runs on the CPU's vector units.
func Explain(k *ir.Kernel) string {
	p := planFor(k)
	if p.plain == nil {
		return "not vectorised: " + p.why + "\n"
	}
	v := p.plain
	lines := []string{fmt.Sprintf("vectorised along the last axis: %d lanes with AVX-512, %d with AVX2, %d with SSE2 or NEON",
		64/v.width, 32/v.width, 16/v.width)}
	lines = append(lines, v.remarks...)
	if v.whole != nil && slices.ContainsFunc(v.whole.body, func(n *node) bool { return n.live && strings.HasPrefix(n.code, "TK_SLIDE") }) {
		lines = append(lines, "values that neighbouring points have in common are computed once")
	}
	if len(p.vector) > 1 {
		lines = append(lines, "further forms cover several rows at once and share their work")
	}
	if p.why != "" {
		lines = append(lines, "a scalar loop is tried first: "+p.why)
	}
	return strings.Join(lines, "\n") + "\n"
}
