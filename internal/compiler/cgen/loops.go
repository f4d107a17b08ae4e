package cgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troika/troika/internal/compiler/ir"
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

// maxBlockedOps bounds the body of a loop that covers several rows or vectors at once.
const maxBlockedOps = 1400

// maxBranchy bounds a vector loop's branches times its accesses. Each access is
// looked for under every mask in force, so that product is the time to build it.
const maxBranchy = 250_000

// maxNesting bounds the regions round a statement of a vector loop, where each early
// exit encloses all that follows it. Clang stops at 256 braces.
const maxNesting = 200

// census counts a kernel's branches and its accesses to arrays.
func census(k *ir.Kernel) (branches, accesses int) {
	ir.Walk(k.Body, func(s ir.Stmt) {
		if _, ok := s.(*ir.If); ok {
			branches++
		}
		for _, e := range ir.Exprs(s) {
			ir.Inspect(e, func(e ir.Expr) {
				if _, ok := e.(*ir.Elem); ok {
					accesses++
				}
			})
		}
	})
	return branches, accesses
}

func planFor(k *ir.Kernel) plan {
	locals := 0
	for _, l := range k.Locals {
		locals += l.Len * loadedType(l.T).Size()
	}
	if locals > maxLocalBytes {
		return plan{why: fmt.Sprintf("its local arrays take %d bytes, and the limit for vectors is %d", locals, maxLocalBytes)}
	}
	if branches, accesses := census(k); branches*accesses > maxBranchy {
		return plan{why: fmt.Sprintf("it has %d branches and %d accesses, and the limit for vectors is a product of %d", branches, accesses, maxBranchy)}
	}
	v := vectorise(k, 1, 1)
	if n := v.masked.nesting(); n > maxNesting {
		return plan{why: fmt.Sprintf("its branches and early exits nest %d deep, and the limit for vectors is %d", n, maxNesting)}
	}
	p := plan{plain: v, vector: []*vectorLoop{v}}
	if v.laneWise > 0 && v.laneWise >= v.work {
		p.why = "most of its work goes lane by lane"
	}
	if p.why == "" && len(k.Locals) == 0 && v.late == nil && !p.addRows() {
		p.addVectors()
	}
	return p
}

// addRows adds a form for several rows at once, if they have loads or values in
// common.
func (p *plan) addRows() bool {
	v := p.plain
	if v.k.Desc.Rank == 1 || v.k.Desc.Ordered() || v.laneWise > 0 || v.nested {
		return false
	}
	if rows := v.room(); rows > 1 && v.chain() >= longChain {
		if blocked := vectorise(v.k, rows, 1); gains(blocked.steady().total(), rows*v.steady().total()) {
			p.vector = slices.Insert(p.vector, 0, blocked)
			return true
		}
	}
	if v.ops <= maxLightOps/2 {
		rows := 2
		if v.tiny() && v.k.Desc.Rank == 2 {
			rows = 4
		}
		if blocked := vectorise(v.k, rows, 1); blocked.rowsTouched() < rows*v.rowsTouched() {
			p.vector = slices.Insert(p.vector, 0, blocked)
			return true
		}
	}
	return false
}

// longChain is the latency, in cycles, of a body that a CPU cannot overlap with the next.
const longChain = 64

// addVectors adds a form for several vectors side by side, if one would leave
// the CPU waiting for its own results.
func (p *plan) addVectors() {
	v, copies := p.plain, p.plain.room()
	// A plain float sum waits too: for its ring of totals to turn.
	long := v.chain() >= longChain || v.tiny() && v.k.Desc.Ordered() && v.k.Desc.Rank == 1 && v.ahead == 0
	if copies == 1 || v.slides() || !v.nested && !long {
		return
	}
	switch side := vectorise(v.k, 1, copies); {
	case side == nil:
	case long:
		p.vector = slices.Insert(p.vector, 0, side)
	default:
		p.vector = append(p.vector, side)
	}
}

// room returns how many rows or vectors one body can hold.
func (v *vectorLoop) room() int {
	n := 4
	for n > 1 && n*v.ops > maxBlockedOps {
		n /= 2
	}
	return n
}

// chain returns the longest latency of the steady body, or of a region in it.
func (v *vectorLoop) chain() int {
	_, longest := v.steady().timetable(true)
	v.steady().eachLive(func(n *node) {
		if n.region {
			_, end := n.timetable(true)
			longest = max(longest, end)
		}
	})
	return longest
}

// rowsTouched counts the rows of arrays from which the body loads vectors.
func (v *vectorLoop) rowsTouched() int {
	rows := map[*node]bool{}
	v.masked.eachLive(func(n *node) {
		if n.varying && n.from.pointer != nil {
			rows[n.from.pointer] = true
		}
	})
	return len(rows)
}

func (v *vectorLoop) slides() bool {
	return slices.ContainsFunc(v.steady().body, func(n *node) bool { return n.live && n.slid })
}

// form names one loop of a kernel, as abi.Loop.Form does.
type form string

const plainForm, scalarForm form = "", "scalar"

// entry returns the loop's entry in the C table, given the kernel's number.
func (f form) entry(kernel int) string {
	if f == plainForm || f == scalarForm {
		return fmt.Sprintf("k%d_%s", kernel, cmp.Or(f, "plain"))
	}
	return fmt.Sprintf("TK_BLOCKED(k%d_%s)", kernel, f)
}

// writeLoops prints k's loops and lists them, best first.
func writeLoops(t *text, k *ir.Kernel) (forms []form) {
	p := planFor(k)
	if p.plain != nil {
		p.plain.write(t)
	}
	for _, v := range p.vector {
		if v == p.plain {
			forms = append(forms, plainForm)
			continue
		}
		t.directive("#if TK_BLOCKS")
		v.write(t)
		t.directive("#endif")
		forms = append(forms, form(v.name()))
	}
	switch {
	case p.why != "":
		forms = append([]form{scalarForm}, forms...)
	case p.plain.doubtful || p.plain.laneWise > 0:
		forms = append(forms, scalarForm)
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
	if v.halved() != nil {
		lines = append(lines, "16 bits suffice for its values, so it has twice the lanes with AVX-512 and AVX2")
	}
	if v.slides() {
		lines = append(lines, "values that neighbouring points have in common are computed once")
	}
	for _, other := range p.vector {
		if other.rows > 1 {
			lines = append(lines, fmt.Sprintf("form %s covers %d rows at once and shares their work", other.name(), other.rows))
		} else if other.copies > 1 {
			lines = append(lines, fmt.Sprintf("form %s runs %d vectors side by side", other.name(), other.copies))
		}
	}
	if p.why != "" {
		lines = append(lines, "a scalar loop is tried first: "+p.why)
	}
	return strings.Join(lines, "\n") + "\n"
}
