package cgen

import (
	"fmt"
	"strings"

	"github.com/troika/troika/internal/translate/ir"
)

// maxLocalBytes bounds one point's local arrays in a vector loop, which keeps a
// copy for each lane on the stack.
const maxLocalBytes = 4096

// plan is the choice of loops for one kernel.
type plan struct {
	plain  *vectorLoop // nil if the kernel stays scalar
	paired *vectorLoop // two rows in each pass, or nil
	why    string      // the reason for which the scalar loop comes first, if it does
}

func planFor(k *ir.Kernel) plan {
	locals := 0
	for _, l := range k.Locals {
		locals += l.Len * loadedType(l.T).Size()
	}
	if locals > maxLocalBytes {
		return plan{why: fmt.Sprintf("its local arrays take %d bytes, and the limit for vectors is %d", locals, maxLocalBytes)}
	}
	p := plan{plain: vectorise(k, 1)}
	switch v := p.plain; {
	case v.laneWise > 0 && 6*v.laneWise >= v.ops:
		p.why = "most of its work goes lane by lane"
	case k.Desc.Rank > 1 && len(k.Results)+len(k.Locals)+v.laneWise == 0 && v.ops <= maxLightOps/2 && v.late == nil:
		if two := vectorise(k, 2); two.loads < 2*v.loads {
			p.paired = two
		}
	}
	return p
}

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
		forms = append(forms, form{"", "k%d_plain"})
	}
	if p.paired != nil {
		t.line("#if TK_BLOCKS")
		p.paired.write(t, "rows2")
		t.line("#endif")
		forms = append(forms, form{"rows2", "TK_BLOCKED(k%d_rows2)"})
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
	if p.paired != nil {
		lines = append(lines, "a second form covers two rows at once and shares their loads")
	}
	if p.why != "" {
		lines = append(lines, "a scalar loop is tried first: "+p.why)
	}
	return strings.Join(lines, "\n") + "\n"
}
