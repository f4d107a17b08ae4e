package cgen

import (
	"fmt"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// wordOps names what a bin's word does with a term, as the C has it.
var wordOps = [...]string{abi.BinAdd: "add", abi.BinMin: "max", abi.BinMax: "max", abi.BinOr: "or"}

// Their arguments are the first bin, an address, the lanes' indices from it, their terms and a mask.
var (
	opAccumulateFloat  = vectorCode("TK_ACCUMULATE_FLOAT($b, $0, $1, $T2, $2, $a, $3, $4)", 2, 0)
	opAccumulateFloats = vectorCode("TK_ACCUMULATE_FLOATS($b, $0, $1, $T2, $2, $a, $3, $4, $5)", 2, 0)
	opAccumulateWord   = func() (ops [len(wordOps)]instr) {
		for op, name := range wordOps {
			ops[op] = vectorCode("TK_ACCUMULATE_WORD("+name+", $T3, $0, $1, $T2, $2, $a, $3, $4)", 2, 0)
		}
		return ops
	}()
)

func (n *node) accumulates() bool {
	return n.is(opAccumulateFloat) || n.is(opAccumulateFloats) || slices.ContainsFunc(opAccumulateWord[:], n.is)
}

// Additions to distant float bins crowd out the processor's own fetches, so a loop that
// makes them asks for what lies termsAhead bytes on in its inputs.
const termsAhead = 1024

// fetchTerms does that for a contiguous load, once.
func (b *builder) fetchTerms(at *node) {
	if !b.k.SumsFloatsInBins() || !b.allLanes || b.loops > 0 {
		return
	}
	ahead := b.with(ir.Add, at.args[0], termsAhead)
	if !slices.ContainsFunc(b.effects, func(n *node) bool { return n.is(opTouch) && n.args[0] == ahead }) {
		b.effect(opTouch, ahead)
	}
}

// floatSum is a statement that adds to a float bin. The next may join it, if that adds to the bin after.
type floatSum struct {
	effect *node
	bin    binPlace
	epoch  int
}

// binPlace is a bin of a known number from a place that is known only at run time.
type binPlace struct {
	array  *ir.Array
	t      ir.Type
	index  [abi.MaxRank]*node // the last without its constant
	dyn    *node
	number int64
}

func (b *builder) placeOf(e *ir.Elem) binPlace {
	format, last := e.Array.BinFormat(), len(e.Index)-1
	p := binPlace{array: e.Array, t: e.T}
	for axis, i := range e.Index {
		p.index[axis] = b.expr(i)
	}
	if c, ok := p.index[last].integer(); ok {
		p.index[last], p.number = nil, c
	} else {
		p.index[last], p.number = splitConstant(p.index[last])
	}
	if p.number = p.number*int64(format.Bins) + int64(e.Offset/format.Grain); e.Dyn != nil {
		p.dyn = b.expr(e.Dyn)
	}
	return p
}

func (b *builder) accumulate(s *ir.Accumulate) {
	array, term := s.To.Array, b.expr(s.Word())
	a := b.indexed(b.element(s.Bin(array.BinFormat().ThreadWords)))
	remark := a.what + " is added to lane by lane"
	if !s.IsFloatSum() {
		b.effect(opAccumulateWord[s.Op].with(a.scale), b.origin(array), a.base, a.index, term, b.mask()).remark = remark
		return
	}
	term, bin, wide := b.convert(ir.F64, term), b.placeOf(s.To), bit(s.To.T == ir.F64)
	before := bin
	before.number--
	if last := b.lastSum; last != nil && last.bin == before && last.epoch == b.epoch {
		b.effects, b.lastSum = slices.DeleteFunc(b.effects, func(n *node) bool { return n == last.effect }), nil
		args := last.effect.args
		b.effect(opAccumulateFloats.with(last.effect.imm[:]...), args[0], args[1], args[2], args[3], term, b.mask()).remark = remark
		return
	}
	effect := b.effect(opAccumulateFloat.with(a.scale, wide), b.origin(array), a.base, a.index, term, b.mask())
	effect.remark, b.lastSum = remark, &floatSum{effect, bin, b.epoch}
}

// writeInPlace writes the loop for abi.InPlace.Scalar.
func writeInPlace(t *text, k *ir.Kernel) {
	p := pointWriter{text: t, k: k, host: true, inPlace: true}
	p.tables()
	p.withLoops(func(t *text, k *ir.Kernel) {
		openScalar(t, k, scalarForm, p.elemBytes)
		scalarNest(t, k, "TK_LANES").write(t)
		t.close("")
	})
}

func (p pointWriter) accumulateInPlace(s *ir.Accumulate) {
	t, number, term := s.To.T, p.expr(s.To), p.expr(s.Value)
	if t.IsFloat() {
		op := map[abi.BinOp]string{abi.BinMin: "min", abi.BinMax: "max"}[s.Op]
		p.line("TK_TAKE_EXTREME(%s, %s, %s, %s, %s, %s)", op, suffix(t), suffix(t.Unsigned()), number, term, literal(s.ExtremeNaN()))
		return
	}
	op := [...]ir.Op{abi.BinAdd: ir.Add, abi.BinMin: ir.Min, abi.BinMax: ir.Max, abi.BinOr: ir.Or}[s.Op]
	p.line("%s = %s;", number, scalarOp(op, t, t, []string{number, term}))
}

func (p pointWriter) accumulate(s *ir.Accumulate) {
	if p.inPlace {
		p.accumulateInPlace(s)
		return
	}
	format := s.To.Array.BinFormat()
	words := format.DeviceWords
	if p.host {
		words = format.ThreadWords
	}
	to := s.Bin(words)
	bin := "&" + call(fmt.Sprintf("TK_AT_%d", to.Array.ID), mapped(to.Index, p.expr)...)
	if to.Offset != 0 {
		bin += fmt.Sprintf(" + %d", to.Offset/8)
	}
	if s.To.Dyn != nil {
		bin += fmt.Sprintf(" + (tk_u64)%s / %d * %d", p.expr(s.To.Dyn), format.Grain, words)
	}
	first, term := fmt.Sprintf("views[%d].data", to.Array.ID), p.expr(s.Word())
	switch {
	case p.host && s.IsFloatSum():
		p.line("tk_term_float(TK_BINS(%s), %s, %s, %d);", first, bin, term, bit(to.T == ir.F64))
	case p.host:
		p.line("TK_TERM_WORD(%s, %s, %s, (tk_u64)%s)", wordOps[s.Op], first, bin, term)
	case s.IsFloatSum():
		p.line("tk_bin_%s(%s, %s);", suffix(to.T), bin, term)
	case s.Op == abi.BinAdd:
		p.line("tk_bin_int(%s, (tk_i64)%s);", bin, term)
	default:
		p.line("tk_bin_%s(%s, (tk_u64)%s);", wordOps[s.Op], bin, term)
	}
}
