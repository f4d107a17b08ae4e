package cgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/diagonal"
	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/opt"
)

const (
	// maxBlockedOps bounds the body of a loop that covers several rows or vectors at once.
	maxBlockedOps = 1400
	// maxBranchy bounds a vector loop's branches times its accesses. Each access is
	// looked for under every mask in force, so that product is the time to build it.
	maxBranchy = 250_000
	// maxNesting bounds the regions round a statement of a vector loop, where each early
	// exit encloses all that follows it. Clang stops at 256 braces.
	maxNesting = 200
	// longPath is the latency, in cycles, of a body that a CPU cannot overlap with the next.
	longPath = 64
)

// loopSet is the choice of loops for one kernel.
type loopSet struct {
	vector     []*vectorLoop // best first; empty if the kernel stays scalar
	plain      *vectorLoop   // the one that covers a row at a time
	whyScalar  string        // the reason for which the scalar loop comes first, if it does
	recurrence recurrence
}

// countBranches counts a kernel's branches and its accesses to arrays.
func countBranches(k *ir.Kernel) (branches, accesses int) {
	ir.Walk(k.Body, func(s ir.Stmt) {
		if _, ok := s.(*ir.If); ok {
			branches++
		}
	})
	ir.InspectAll(k.Body, func(e ir.Expr) {
		if _, ok := e.(*ir.Elem); ok {
			accesses++
		}
	})
	return branches, accesses
}

func chooseLoops(k *ir.Kernel) loopSet {
	if k.Desc.InOrder != nil && len(k.Scratch()) > 0 {
		return loopSet{whyScalar: "it is ordered, and makes scratch whose size is not a small constant"}
	}
	if k.Desc.InOrder != nil && localsOnHeap(k) {
		return loopSet{whyScalar: fmt.Sprintf("its local arrays take %d bytes, and the limit for vectors in an ordered kernel is %d", localBytes(k), maxStackBytes)}
	}
	if branches, accesses := countBranches(k); branches*accesses > maxBranchy {
		return loopSet{whyScalar: fmt.Sprintf("it has %d branches and %d accesses, and the limit for vectors is a product of %d", branches, accesses, maxBranchy)}
	}
	v := vectorise(k, 1, 1)
	if n := v.masked.nesting(); n > maxNesting {
		return loopSet{whyScalar: fmt.Sprintf("its branches and early exits nest %d deep, and the limit for vectors is %d", n, maxNesting)}
	}
	s := loopSet{plain: v, vector: []*vectorLoop{v}, recurrence: findRecurrence(v)}
	if v.laneWise > 0 && v.laneWise >= v.work {
		s.whyScalar = "most of its work goes lane by lane"
	} else if v.laneWise > 0 && loopsAreBlocks(k) {
		s.whyScalar = "it clears, copies or compares long arrays"
	}
	mayBlock := s.whyScalar == "" && len(k.Locals) == 0 && v.late == nil && s.recurrence.carried == nil
	if mayBlock && !s.addPadded() && !s.addRows() {
		s.addVectors()
	}
	return s
}

// lightRows returns how many rows of a light body fit in the registers.
func (v *vectorLoop) lightRows() int {
	if v.tiny() && v.k.Desc.Rank == 2 {
		return 4
	}
	return 2
}

// addPadded adds a padded form for several rows at once, if the kernel is a light stencil.
func (s *loopSet) addPadded() bool {
	v := s.plain
	if v.ops > maxLightOps || hasFourthAxis(v.k) || v.criticalPath() >= longPath || !v.mayOverrun() {
		return false
	}
	padded := paddedLoop(v.k, v.lightRows())
	if padded == nil || padded.rowsTouched() == padded.rows*v.rowsTouched() {
		return false
	}
	s.vector = slices.Insert(s.vector, 0, padded)
	return true
}

// addRows adds a form for several rows at once, if they have loads or values in
// common, or would otherwise leave the CPU waiting.
func (s *loopSet) addRows() bool {
	v := s.plain
	if v.k.Desc.Rank == 1 || hasFourthAxis(v.k) || v.k.Desc.SumsFloats() || v.laneWise > 0 || v.nested {
		return false
	}
	if rows := v.maxCopies(); rows > 1 && v.criticalPath() >= longPath {
		// Vectors that share values cannot run side by side, but rows can.
		if blocked := vectorise(v.k, rows, 1); v.slides() || gains(blocked.hotBody().totalCost(), rows*v.hotBody().totalCost()) {
			s.vector = slices.Insert(s.vector, 0, blocked)
			return true
		}
	}
	if rows := v.lightRows(); v.ops <= maxLightOps/2 {
		if blocked := vectorise(v.k, rows, 1); blocked.rowsTouched() < rows*v.rowsTouched() {
			s.vector = slices.Insert(s.vector, 0, blocked)
			return true
		}
	}
	return false
}

// addVectors adds a form for several vectors side by side, if one would leave
// the CPU waiting for its own results.
func (s *loopSet) addVectors() {
	v, copies := s.plain, s.plain.maxCopies()
	// A plain float sum waits too: for its ring of totals to turn.
	plainSum := v.tiny() && v.k.Desc.SumsFloats() && v.k.Desc.Rank == 1 && v.ahead == 0
	long := plainSum || v.criticalPath() >= longPath
	if waits := long || v.nested; !waits || copies == 1 || v.slides() || v.inSmallLanes() != nil {
		return
	}
	switch side := vectorise(v.k, 1, copies); {
	case side == nil:
	case long:
		s.vector = slices.Insert(s.vector, 0, side)
	default:
		s.vector = append(s.vector, side)
	}
}

// maxCopies returns how many rows or vectors one body can hold.
func (v *vectorLoop) maxCopies() int {
	n := 4
	for n > 1 && n*v.ops > maxBlockedOps {
		n /= 2
	}
	return n
}

// criticalPath returns the longest latency of the hot body, or of a region in it.
func (v *vectorLoop) criticalPath() int {
	_, longest := v.hotBody().startTimes(true)
	v.hotBody().eachLive(func(n *node) {
		if n.region {
			_, end := n.startTimes(true)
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
	return slices.ContainsFunc(v.hotBody().body, func(n *node) bool { return n.live && n.is(opSlide) })
}

// form names one loop of a kernel, as abi.Loop.Form does.
type form string

const plainForm, scalarForm, inOrderForm, inPlaceForm form = "", abi.ScalarForm, abi.InOrderForm, abi.InPlaceForm

// entry returns the loop's entry in the C table, given the kernel's number.
func (f form) entry(kernel int) string {
	if f == scalarForm {
		return fmt.Sprintf("TK_BELOW_AVX512(TK_ISA(k%d_%s))", kernel, f)
	}
	if f == inPlaceForm {
		return fmt.Sprintf("TK_ONCE(TK_ISA(k%d_%s_%s))", kernel, f, scalarForm)
	}
	if f == shortForm {
		return fmt.Sprintf("TK_ONCE(TK_ISA(k%d_%s))", kernel, f)
	}
	if f == plainForm || f == joinedForm || f == inOrderForm || f == abi.DiagonalForm {
		return fmt.Sprintf("TK_ISA(k%d_%s)", kernel, cmp.Or(f, "plain"))
	}
	return fmt.Sprintf("TK_BLOCKED(TK_ISA(k%d_%s))", kernel, f)
}

// writeLoops prints k's loops and lists them, best first.
func writeLoops(t *text, k *ir.Kernel, s loopSet) (forms []form) {
	if s.plain != nil {
		declareFallback(t, k)
		s.plain.write(t)
	}
	first := s.recurrence.write(t)
	for _, v := range s.vector {
		if v == s.plain {
			forms = append(forms, plainForm)
			continue
		}
		t.directive("#if TK_BLOCKS")
		v.write(t)
		t.directive("#endif")
		forms = append(forms, form(v.name()))
	}
	var scalar []func(*text, *ir.Kernel)
	switch {
	case s.whyScalar != "":
		forms, scalar = append([]form{scalarForm}, forms...), append(scalar, scalarLoop)
	case s.plain.mayLose():
		forms, scalar = append(forms, scalarForm), append(scalar, scalarLoop)
	}
	if s.needsShort(len(scalar) > 0) {
		forms, scalar = append(forms, shortForm), append(scalar, shortLoop)
	}
	if interior := s.writeInterior(t); interior != nil {
		edges := forms[len(forms)-1]
		forms, scalar = append(forms, joinedForm), append(scalar, func(t *text, k *ir.Kernel) { joinedLoop(t, k, interior, edges) })
	}
	if k.Desc.InOrder != nil {
		writeInnerAxis(t, k)
		asVectors := s.writeVectorRows(t)
		forms, scalar = append(forms, inOrderForm), append(scalar, func(t *text, k *ir.Kernel) { inOrderLoop(t, k, asVectors) })
	}
	if rewritten, _ := diagonal.Of(k); rewritten != nil && s.whyScalar == "" {
		builder{k: rewritten, rows: 1, copies: 1, label: abi.DiagonalForm, rowsInOrder: true}.vectorise().write(t)
		forms = append(forms, abi.DiagonalForm)
	}
	if len(scalar) > 0 {
		withPoint(t, k, scalar...)
	}
	return append(first, forms...)
}

// notVectorised returns the first reason for which all or part of the kernel takes one point at a time, or "".
func (s *loopSet) notVectorised() string {
	switch {
	case s.plain == nil || len(s.plain.remarks) == 0:
		return s.whyScalar
	case s.recurrence.carried != nil: // its own forms have no such part
		return ""
	}
	return s.plain.remarks[0]
}

// Explain says in a few lines how k runs on the CPU's vector units.
func Explain(k *ir.Kernel) string {
	s := chooseLoops(opt.JoinWords(k))
	if s.plain == nil {
		return "not vectorised: " + s.whyScalar + "\n"
	}
	v := s.plain
	lines := []string{fmt.Sprintf("vectorised along the last axis: %d lanes with AVX-512, %d with AVX2, %d with SSE2 or NEON",
		64/v.width, 32/v.width, 16/v.width)}
	lines = append(lines, v.remarks...)
	if small := v.inSmallLanes(); small != nil {
		lanes := 512 / small.laneBits()
		lines = append(lines, fmt.Sprintf("%d bits suffice for its values, so it has %d lanes with AVX-512 and %d with AVX2", small.laneBits(), lanes, lanes/2))
	}
	if v.slides() {
		lines = append(lines, "values that neighbouring points have in common are computed once")
	}
	for _, other := range s.vector {
		if other.rows > 1 {
			lines = append(lines, fmt.Sprintf("form %s covers %d rows at once and shares their work", other.name(), other.rows))
		} else if other.copies > 1 {
			lines = append(lines, fmt.Sprintf("form %s runs %d vectors side by side", other.name(), other.copies))
		}
	}
	lines = append(lines, s.recurrence.explain()...)
	if s.interior() != nil {
		lines = append(lines, "short rows run as one, between the edges")
	}
	if s.whyScalar != "" && s.recurrence.carried == nil {
		lines = append(lines, "a scalar loop is tried first: "+s.whyScalar)
	}
	return strings.Join(lines, "\n") + "\n"
}
