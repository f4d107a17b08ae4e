package gogen

import (
	"fmt"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

var binOps = [...]string{abi.BinAdd: "BinAdd", abi.BinMin: "BinMin", abi.BinMax: "BinMax", abi.BinOr: "BinOr"}

// binFields returns the end of an abi.Array's literal.
func binFields(fields []abi.Field) string {
	if fields == nil {
		return ""
	}
	var items []string
	for _, f := range fields {
		items = append(items, fmt.Sprintf("{Count: %d, Kind: %s, Op: abi.%s%s}", f.Count, kind(f.Kind), binOps[f.Op], field("Offset", f.Offset)))
	}
	return ", Fields: []abi.Field{" + strings.Join(items, ", ") + "}"
}

// takeIn returns the statement by which a number or a word takes in a term.
func takeIn(op abi.BinOp, to, term string) string {
	formats := [...]string{abi.BinAdd: "%s += %s\n", abi.BinMin: "%s = min(%[1]s, %s)\n", abi.BinMax: "%s = max(%[1]s, %s)\n", abi.BinOr: "%s |= %s\n"}
	return fmt.Sprintf(formats[op], to, term)
}

// inPlaceLoops returns the declaration of the function for abi.Kernel.InPlace.
func inPlaceLoops(k *ir.Kernel, name string) string {
	w := newWriter(k, name)
	w.inPlace = true
	return w.loops()
}

func (w *writer) accumulateInPlace(s *ir.Accumulate) string {
	number, term := "(*"+typeName(s.To.T)+")("+w.address(s.To, s.To.Array.Size)+")", w.typed(s.Value)
	if s.To.T.IsFloat() {
		return fmt.Sprintf(floatExtreme, number, takeIn(s.Op, "extreme", term), w.typed(s.ExtremeNaN()))
	}
	return fmt.Sprintf("{\nnumber := %s\n%s}\n", number, takeIn(s.Op, "*number", term))
}

// floatExtreme leaves a NaN with the bits that a bin would give it, which Go's min and max do not promise.
const floatExtreme = `{
number := %s
extreme := *number
%sif !math.IsNaN(float64(extreme)) {
*number = extreme
} else if !math.IsNaN(float64(*number)) {
*number = %s
}
}
`

func (w *writer) accumulate(s *ir.Accumulate) string {
	if w.inPlace {
		return w.accumulateInPlace(s)
	}
	format, first := s.To.Array.BinFormat(), w.view(s.To.Array, "data", -1)
	bin := "(*uint64)(" + w.address(s.Bin(format.ThreadWords), 8*format.Bins*format.ThreadWords) + ")"
	if s.IsFloatSum() {
		return fmt.Sprintf("abi.AddTerm%d(%s, %s, %s)\n", s.To.T.Bits(), first, bin, w.expr(s.Value))
	}
	op, lists := s.Op, w.entry.name(fmt.Sprint("lists", s.To.Array.ID), "abi.Lists("+first+")")
	if op == abi.BinMin { // its keys fall as its values rise
		op = abi.BinMax
	}
	return fmt.Sprintf("if bin, word := %s, %s; !%s || !abi.List(%s, bin, word) {\n%s}\n",
		bin, w.typed(ir.Apply(ir.Convert, ir.U64, s.Word())), lists, first, takeIn(op, "*bin", "word"))
}
