package cgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// maxStackBytes bounds one point's local arrays on the stack of a vector loop, which keeps
// a copy for each lane. Some systems give a thread only 128 KiB.
const maxStackBytes = 4096

// localBytes returns the size of one lane's local arrays, other than its scratch.
func localBytes(k *ir.Kernel) (bytes int) {
	for _, l := range k.Locals {
		bytes += l.Len * loadedType(l.T).Size()
	}
	return bytes
}

func localsOnHeap(k *ir.Kernel) bool { return localBytes(k) > maxStackBytes || len(k.Scratch()) > 0 }

// declareFallback declares the loop that runs if the heap has no room.
func declareFallback(t *text, k *ir.Kernel) {
	if localsOnHeap(k) {
		t.line("static void TK_NAME(%s)(const tk_frame *frame, tk_span *span);", scalarForm)
	}
}

// declareLocals gives a vector loop an array of vectors for each local array.
func declareLocals(t *text, k *ir.Kernel) {
	if !localsOnHeap(k) {
		for _, l := range k.Locals {
			t.line("%s local_%d[%d];", vectorType(loadedType(l.T)), l.ID, max(l.Len, 1))
		}
		return
	}
	declareScratchLengths(t, k)
	starts, fixed, scratch := []string{"0"}, 0, ""
	for _, l := range k.Locals {
		if l.Length == nil {
			fixed += max(l.Len, 1)
		} else { // an odd number of vectors keeps like elements of two arrays out of one set of the cache
			scratch += fmt.Sprintf(" + (length_%d | 1)", l.ID)
		}
		starts = append(starts, fmt.Sprint(fixed, scratch))
	}
	t.line("TK_ROOM(%s);", starts[len(k.Locals)])
	for i, l := range k.Locals {
		t.line("%s *const local_%d = TK_IN_ROOM(%s);", vectorType(loadedType(l.T)), l.ID, starts[i])
	}
}

// declareScratchLengths gives a loop on the CPU the length of each of a kernel's Scratch arrays.
func declareScratchLengths(t *text, k *ir.Kernel) {
	for _, l := range k.Scratch() {
		t.line("const tk_i64 length_%d = %s;", l.ID, pointWriter{k: k, host: true, inLoop: true}.expr(l.Length))
	}
}

// scratchView returns the view, after those of the arrays, by which a scalar loop lends scratch to its point function.
func scratchView(k *ir.Kernel, l *ir.Local) int { return len(k.Arrays) + slices.Index(k.Scratch(), l) }

// allocateScratch fills those views, until the loop returns.
func allocateScratch(t *text, k *ir.Kernel) {
	declareScratchLengths(t, k)
	for _, l := range k.Scratch() {
		t.line("void *room_%d __attribute__((cleanup(tk_release))) = __builtin_malloc(length_%[1]d * %d);", l.ID, l.T.Size())
		t.line("if (TK_RARELY(!room_%d)) TK_FAIL(%d);", l.ID, k.NoRoomSite())
		t.line("views[%d].data = room_%d;", scratchView(k, l), l.ID)
	}
}

// scratchCapacities declares those of a device's point function.
func (p pointWriter) scratchCapacities() {
	for n := range p.k.Scratch() {
		p.line("%s", abi.ScratchCapacity(n, 1))
	}
}

// locals declares a point function's own arrays.
func (p pointWriter) locals() {
	var tooLong []string
	for _, l := range p.k.Locals {
		switch {
		case l.Length == nil:
			p.line("%s local_%d[%d];", ctype(l.T), l.ID, max(l.Len, 1))
		case p.host:
			p.line("%s *const local_%d = (%[1]s *)views[%[3]d].data;", ctype(l.T), l.ID, scratchView(p.k, l))
		default:
			capacity := fmt.Sprintf("TK_NAME(scratch_%d)", len(tooLong))
			p.line("%s local_%d[%s];", ctype(l.T), l.ID, capacity)
			tooLong = append(tooLong, p.expr(l.Length)+" > "+capacity)
		}
	}
	if tooLong != nil {
		p.line("if (%s) { TK_FAULT(%d); return; }", strings.Join(tooLong, " || "), p.k.NoRoomSite())
	}
}
