package cgen

import "github.com/troika/troika/internal/compiler/ir"

// maxStackBytes bounds one point's local arrays on the stack of a vector loop, which keeps
// a copy for each lane. Some systems give a thread only 128 KiB.
const maxStackBytes = 4096

// localBytes returns the size of one lane's local arrays.
func localBytes(k *ir.Kernel) (bytes int) {
	for _, l := range k.Locals {
		bytes += l.Len * loadedType(l.T).Size()
	}
	return bytes
}

func localsOnHeap(k *ir.Kernel) bool { return localBytes(k) > maxStackBytes }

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
	starts := []int{0}
	for i, l := range k.Locals {
		starts = append(starts, starts[i]+max(l.Len, 1))
	}
	t.line("TK_ROOM(%d);", starts[len(k.Locals)])
	for i, l := range k.Locals {
		t.line("%s *const local_%d = TK_IN_ROOM(%d);", vectorType(loadedType(l.T)), l.ID, starts[i])
	}
}
