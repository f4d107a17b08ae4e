package gogen

import (
	"fmt"
	"strings"

	"github.com/troika/troika/internal/compiler/ir"
)

// maxProbedScratch is more elements than a probe lets a point clear, so a longer array is of no use to one.
const maxProbedScratch = 1 << 17

// locals returns the declarations of a point's own arrays. It may add to the function's preamble.
func (w *writer) locals() (code string) {
	for _, l := range w.k.Locals {
		switch {
		case l.Length == nil:
			code += fmt.Sprintf("var local%d [%d]%s\n", l.ID, l.Len, typeName(l.T))
		case w.probing:
			code += fmt.Sprintf("local%d := make([]%s, min(%s, %d))\n", l.ID, typeName(l.T), w.expr(l.Length), maxProbedScratch)
		default:
			code += fmt.Sprintf("local%d := make([]%s, %s)\n", l.ID, typeName(l.T), w.expr(l.Length))
		}
		if w.slice != nil {
			code += fmt.Sprintf("_ = &local%d\n", l.ID)
		}
	}
	return code
}

// scratch returns the entry of a kernel's descriptor for abi.Scratch, or "".
func scratch(k *ir.Kernel) string {
	w := newWriter(k, "")
	var sizes []int
	var lengths []string
	for _, l := range k.Scratch() {
		sizes, lengths = append(sizes, l.T.Size()), append(lengths, w.expr(l.Length))
	}
	if sizes == nil {
		return ""
	}
	return fmt.Sprintf("Scratch: &abi.Scratch{Sizes: %#v, Lengths: func(f *abi.Frame) []int {\n%sreturn []int{%s}\n}},\n",
		sizes, strings.Join(w.entry.lines, ""), strings.Join(lengths, ", "))
}
