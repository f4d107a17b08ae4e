package ir

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/troika/troika/abi"
)

// Truth returns the Bool constant b.
func Truth(b bool) *Const {
	if b {
		return Int(Bool, 1)
	}
	return Int(Bool, 0)
}

// Range returns the least and greatest values of the integer type t.
func (t Type) Range() (lo int64, hi uint64) {
	if t.IsSigned() {
		return -1 << (t.Bits() - 1), 1<<(t.Bits()-1) - 1
	}
	return 0, math.MaxUint64 >> (64 - t.Bits())
}

// fold evaluates op on constants.
func fold(op Op, t Type, args []*Const) *Const {
	x, y := args[0], args[len(args)-1]
	switch {
	case op == Bitcast:
		return &Const{t, x.Bits}
	case op == Convert:
		return convert(t, x)
	case op.IsComparison():
		return Truth(compare(op, x, y))
	case op == DivWide:
		return &Const{t, abi.DivWide(x.Bits, args[1].Bits, y.Bits)}
	case op == RemWide:
		return &Const{t, abi.RemWide(x.Bits, args[1].Bits, y.Bits)}
	case t.IsFloat():
		return foldFloat(op, t, args)
	}
	return Int(t, foldInt(op, x, y))
}

func compare(op Op, x, y *Const) bool {
	var c int
	switch {
	case x.T.IsFloat():
		if math.IsNaN(x.Float()) || math.IsNaN(y.Float()) {
			return op == Ne
		}
		c = cmp.Compare(x.Float(), y.Float())
	case x.T.IsSigned():
		c = cmp.Compare(x.Int(), y.Int())
	default:
		c = cmp.Compare(x.Bits, y.Bits)
	}
	return [...]bool{c == 0, c != 0, c < 0, c <= 0, c > 0, c >= 0}[op-Eq]
}

func convert(t Type, x *Const) *Const {
	switch {
	case t.IsInt() && x.T.IsFloat():
		lo, hi := t.Range()
		if t.IsSigned() {
			return Int(t, min(max(int64(abi.ToInt(x.Float())), lo), int64(hi)))
		}
		return Int(t, int64(min(abi.ToUint64(x.Float()), hi)))
	case t.IsInt():
		return Int(t, x.Int())
	case x.T.IsFloat():
		return rounded(t, x.Float())
	case t == F32 && x.T == U64: // through float64 would round twice
		return Float(t, float64(float32(x.Bits)))
	case t == F32:
		return Float(t, float64(float32(x.Int())))
	case x.T == U64:
		return Float(t, float64(x.Bits))
	}
	return Float(t, float64(x.Int()))
}

// rounded is Float with one NaN for every host, so that output does not depend
// on where it was generated.
func rounded(t Type, v float64) *Const {
	switch {
	case !math.IsNaN(v):
		return Float(t, v)
	case t == F32:
		return &Const{t, 0x7fc00000}
	}
	return &Const{t, 0x7ff8 << 48}
}

// foldFloat computes in float64. For float32 that rounds twice, which is
// harmless in these operations because 53 >= 2*24 + 2.
func foldFloat(op Op, t Type, args []*Const) *Const {
	x, y := args[0].Float(), args[len(args)-1].Float()
	sign := uint64(1) << (t.Bits() - 1)
	var v float64
	switch op {
	case Neg:
		return &Const{t, args[0].Bits ^ sign}
	case Abs:
		return &Const{t, args[0].Bits &^ sign}
	case Add:
		v = x + y
	case Sub:
		v = x - y
	case Mul:
		v = x * y
	case Div:
		v = x / y
	case Min:
		v = min(x, y)
	case Max:
		v = max(x, y)
	case Sqrt:
		v = math.Sqrt(x)
	case Floor:
		v = math.Floor(x)
	case Ceil:
		v = math.Ceil(x)
	case Trunc:
		v = math.Trunc(x)
	case RoundToEven:
		v = math.RoundToEven(x)
	case FMA:
		v = math.FMA(x, args[1].Float(), y)
	}
	return rounded(t, v)
}

func foldInt(op Op, cx, cy *Const) int64 {
	x, y := cx.Int(), cy.Int()
	switch op {
	case Add:
		return x + y
	case Sub:
		return x - y
	case Mul:
		return x * y
	case Div, Rem:
		if y == 0 {
			return 0 // never reached: an Assert comes first
		}
		q := x / y
		if cx.T == U64 {
			q = int64(cx.Bits / cy.Bits)
		}
		if op == Rem {
			return x - q*y
		}
		return q
	case Neg:
		return -x
	case Min, Max:
		if compare(Lt, cx, cy) == (op == Min) {
			return x
		}
		return y
	case And:
		return x & y
	case Or:
		return x | y
	case Xor:
		return x ^ y
	case Not:
		if cx.T == Bool {
			return x ^ 1
		}
		return ^x
	case Shl:
		return x << cy.Bits
	case Shr:
		if cx.T == U64 {
			return int64(cx.Bits >> cy.Bits)
		}
		return x >> cy.Bits
	case OnesCount:
		return int64(bits.OnesCount64(cx.Bits))
	case LeadingZeros:
		return int64(bits.LeadingZeros64(cx.Bits))
	case TrailingZeros:
		return int64(bits.TrailingZeros64(cx.Bits))
	case MulHigh:
		hi, _ := bits.Mul64(cx.Bits, cy.Bits)
		return int64(hi)
	}
	panic("ir: cannot fold " + op.String())
}
