package cgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troika/troika/internal/compiler/ir"
)

// The rows of a tile are short, so their masked first and last vectors would take a good part of
// a stencil's time. Where the arrays have padding round them, one body without masks serves the
// whole row: it reads past the ends, and only its stores are masked. See c/padded.h.

// harmless lists what a padded loop may do besides compute values and access rows.
var harmless = []instr{opSlide, opFirstSlide, opWindow, opAdvance, opCopy, opCopyVector, opAssign, opAssignVector, opIf}

// paddedStores gives the stores that mask a row's ends.
var paddedStores = map[*opcode]instr{opStore.opcode: opPut, opStream.opcode: opPutStream}

// mayOverrun reports whether the body for full vectors is safe in lanes that hold no point.
func (v *vectorLoop) mayOverrun() bool {
	if v.full == nil || v.k.Desc.Rank == 1 || len(v.k.Results) > 0 || v.inSmallLanes() != nil {
		return false
	}
	safe := true
	v.full.eachLive(func(n *node) {
		switch {
		case n.is(opLoad), n.is(opPeek), n.is(opStore), n.is(opStream):
			safe = safe && n.from.spacing == 1 && n.from.pointer.hoisted()
		case n.is(opDeref):
			safe = safe && n.args[0].hoisted()
		case n.is(opLookUp):
			safe = false
		case n.pinned:
			safe = safe && slices.ContainsFunc(harmless, n.is)
		}
	})
	return safe
}

// paddedLoop builds the padded loop of k that covers so many rows. It returns nil if there can be none.
func paddedLoop(k *ir.Kernel, rows int) *vectorLoop {
	v := builder{k: k, rows: rows, copies: 1, padded: true}.vectorise()
	if !v.mayOverrun() {
		return nil
	}
	v.full.eachLive(func(n *node) {
		if put, stores := paddedStores[n.opcode]; stores {
			n.instr, n.args[0] = put.of(n.elem).with(n.from.shift), n.from.pointer
			n.from.pointer.uses++
		}
	})
	return v
}

// writePaddedRow prints the loops from x to hi.
func (v *vectorLoop) writePaddedRow(p *printer) {
	v.openSegment(p)
	if !v.mayFault.equals(0) {
		last := v.k.Desc.Rank - 1
		ends := []string{fmt.Sprintf("part.lo[%d] = start, part.hi[%[1]d] = x = end", last), fmt.Sprintf("part.lo[0] = i0, part.hi[0] = i0 + %d", v.rows)}
		for axis := 1; axis < last; axis++ {
			ends = append(ends, fmt.Sprintf("part.lo[%d] = i%[1]d, part.hi[%[1]d] = i%[1]d + 1", axis))
		}
		p.open("if (TK_RARELY(%s))", p.spell(v.mayFault, 0).bare)
		p.line("TK_PLAIN_PART(%s)", strings.Join(ends, ", "))
		p.line("continue;")
		p.close("")
	}
	head := "0"
	if v.head != nil {
		head = p.spell(v.head, 0).bare
	}
	p.line("TK_PADDED_ROW(%s);", head)
	p.nodes(v.prologue.body)
	p.open("do")
	p.line(`__asm__("" : "+r"(x));`) // or gcc steps it early, and takes the step off every address
	p.nodes(v.full.body)
	p.close(" while ((x += TK_N) < end);")
	p.line("x = end;")
	p.close(" while (x < hi);")
}
