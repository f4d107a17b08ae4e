package cgen

import "github.com/troika/troika/internal/compiler/ir"

// opcode is a kind of node. Passes ask which opcode a node has, and only the
// printer reads the C, in which it fills in:
//
//	$0 to $5    the node's arguments
//	$a to $d    its immediates
//	$T, $T0...  its type, and those of its arguments
//	$M, $L      the element type, and the lane that holds it
//	$TRD        the three types that c/position.h needs for the element type
//	$infix      its operator; $op and $OP are the operator's name
type opcode struct {
	c       string
	scalars int // the arguments after so many are vectors, so a uniform one is broadcast
	traits
}

type traits uint8

const (
	free       traits = 1 << iota // it takes no time of its own
	identifier                    // its C is an identifier
	grouped                       // its C needs parentheses inside an expression
)

const maxArgs = 6

// instr is what a node does to its arguments. Equal instrs do the same.
type instr struct {
	*opcode
	operator ir.Op
	elem     ir.Type
	imm      [4]int64
}

func (i instr) is(other instr) bool      { return i.opcode == other.opcode }
func (i instr) takesVector(arg int) bool { return arg >= i.scalars }
func (i instr) doing(op ir.Op) instr     { i.operator = op; return i }
func (i instr) of(elem ir.Type) instr    { i.elem = elem; return i }
func (i instr) with(imm ...int64) instr  { copy(i.imm[:], imm); return i }

func scalarCode(c string, t traits) instr { return vectorCode(c, maxArgs, t) }

func vectorCode(c string, scalars int, t traits) instr { return instr{opcode: &opcode{c, scalars, t}} }

// What the C round the loop provides.
var (
	opLanes        = scalarCode("TK_N", identifier)
	opActiveLanes  = scalarCode("n", identifier)
	opMask         = scalarCode("m", identifier|free)
	opLane         = scalarCode("lane", identifier)
	opOuterIndex   = scalarCode("i$a", identifier)
	opAhead        = scalarCode("ahead$a", identifier)
	opVectorStart  = scalarCode("x", identifier)
	opSegmentStart = scalarCode("start", identifier)
	opParam        = scalarCode("TK_PARAM($M, $a)", 0)
	opLen          = scalarCode("frame->views[$a].len[$b]", 0)
	opStride       = scalarCode("frame->views[$a].stride[$b]", 0)
	opOrigin       = scalarCode("TK_ORIGIN($a, $b)", 0)
	opLocalBase    = scalarCode("(tk_i64)local_$a", 0)
	opTableBase    = scalarCode("(tk_i64)table_$a", 0)
	opConstBase    = scalarCode("(tk_i64)TK_NAME(table_$a)", 0)
	opParamBase    = scalarCode("(tk_i64)(scalars + $a)", 0)
)

// Scalars. The C of the first three is that of the point function.
var (
	opConstant     = scalarCode("", 0)
	opScalar       = scalarCode("", 0)
	opSafeDivide   = scalarCode("", 0) // gives 0 if a third argument, the divisor again, is 0
	opAny          = scalarCode("TK_ANY($0)", 0)
	opAndAny       = vectorCode("$0 && TK_ANY($1)", 1, grouped)
	opAndAllLanes  = scalarCode("$0 && $1 <= $2 && $3 $infix $4", grouped)
	opHead         = scalarCode("TK_HEAD($0, $a)", 0)
	opCut          = scalarCode("TK_CUT($0, $1)", 0)
	opSameLess     = scalarCode("tk_same_less($0, $a, $1)", 0)
	opSameQuotient = scalarCode("tk_same_quotient_$T0($0, $a, $1)", 0)
	opSameHighBits = scalarCode("tk_same_high_bits($0, $a, $1)", 0)
)

// Vectors and masks.
var (
	opInfix       = vectorCode("$0 $infix $1", 0, grouped)
	opFloatInfix  = scalarCode("$0 $infix $1", grouped) // C broadcasts a scalar operand
	opSignedInfix = vectorCode("TK_SIGNED($T, $0, $infix, $1)", 0, 0)
	opShift       = vectorCode("$1 $infix $0", 1, grouped)
	opNegate      = vectorCode("-$0", 0, grouped)
	opComplement  = vectorCode("~$0", 0, grouped)
	opUnary       = vectorCode("TK_$OP($T, $0)", 0, 0)
	opMinMax      = vectorCode("TK_$OP($T, $0, $1)", 0, 0)
	opFloatMinMax = vectorCode("TK_F$OP($T, $0, $1)", 0, 0)
	opAtMost      = vectorCode("TK_LESSER($T, $0, $1)", 0, 0)
	opAtLeast     = vectorCode("TK_GREATER($T, $0, $1)", 0, 0)
	opTernary     = vectorCode("TK_$OP($T, $0, $1, $2)", 0, 0)
	opChoose      = vectorCode("$0 ? $1 : $2", 1, grouped)
	opRound       = vectorCode("TK_ROUND($T, $op, $0)", 0, 0)
	opDivide      = vectorCode("TK_DIVIDE($T, $op, $0, $1)", 0, 0)
	opDivideWide  = vectorCode("TK_DIVIDE_LANES($op, $0, $1, $2)", 0, 0)
	opMulLow      = vectorCode("TK_MUL_LOW($0, $1)", 0, 0)
	opMulHigh     = vectorCode("TK_MUL_HIGH($0, $1)", 0, 0)
	opBitcast     = vectorCode("(v$T)$0", 0, 0)
	opConvert     = vectorCode("TK_CONVERT($T, $T0, $0)", 0, 0)
	opSignedToF64 = vectorCode("TK_SIGNED_TO_F64($0)", 0, 0)
	opF64ToSigned = vectorCode("TK_F64_TO_SIGNED($0)", 0, 0)
	opCompare     = vectorCode("TK_COMPARE($T0, $op, $0, $1)", 0, 0)
	opMaskNot     = vectorCode("TK_NOT($0)", 0, 0)
	opMaskAndNot  = vectorCode("TK_AND_NOT($0, $1)", 0, 0)
	opMaskLogic   = vectorCode("TK_$OP($0, $1)", 0, 0)
	opOneLane     = scalarCode("TK_MASK(tk_shl_u32(1, (tk_u64)$1 - $0) & TK_EVERY)", 0)
	opOtherLanes  = scalarCode("TK_MASK(~tk_shl_u32(1, (tk_u64)$1 - $0) & TK_EVERY)", 0)
	opIota        = scalarCode("TK_RAMP(i32, 0, 1)", 0)
	opRamp        = scalarCode("TK_RAMP($M, $0, $1)", 0)
	opRampFloat   = scalarCode("TK_RAMP_FLOAT($T, $0, $1)", 0)
	opRampOrder   = scalarCode("TK_RAMP_ORDER($0, $a, $1, $b)", 0)
	opSlide       = scalarCode("TK_SLIDE($T, $0, $1, $a)", 0)
	opFirstSlide  = scalarCode("TK_SLIDE($T, $0, $0, TK_N - $a)", 0)
)

// Memory. The last argument of a masked access is its mask.
var (
	opDeref         = scalarCode("*(const tk_$M *)$0", 0)
	opDerefToLane   = scalarCode("$1[lane] = *(const tk_$M *)$0", 0)
	opLoad          = vectorCode("TK_LOAD($L, $M, $0, $1)", 1, 0)
	opLoadSpaced    = vectorCode("TK_LOAD_SPACED($L, $M, $0, $a, $b, $c, $1)", 1, 0)
	opLoadStrided   = vectorCode("TK_LOAD_STRIDED($L, $M, $0, $1, $2)", 2, 0)
	opLoadBackward  = vectorCode("TK_LOAD_BACKWARD($L, $M, $0, $1)", 1, 0)
	opLoadRepeated  = vectorCode("TK_LOAD_REPEATED($L, $M, $0, $1, $a, $2)", 2, 0)
	opGather        = vectorCode("TK_GATHER($L, $M, $0, $T1, $1, $a, $2)", 1, 0)
	opGatherLanes   = vectorCode("TK_GATHER_LANES($L, $M, $0, $T1, $1, $a, $2)", 1, 0)
	opLookUp        = vectorCode("TK_LOOK_UP($T, $0, $a, $1)", 1, 0)
	opStore         = vectorCode("TK_STORE($L, $M, $0, $1, $2)", 1, 0)
	opStoreLate     = vectorCode("TK_STORE_LATE($L, $M, $0, $1, $2)", 1, 0)
	opStream        = vectorCode("TK_STREAM($L, $M, $0, $1, $2)", 1, 0)
	opPut           = vectorCode("TK_PUT(TK_STORE, $L, $M, $0, $a, $1, $2)", 1, 0)
	opPutStream     = vectorCode("TK_PUT(TK_STREAM, $L, $M, $0, $a, $1, $2)", 1, 0)
	opStoreSpaced   = vectorCode("TK_STORE_SPACED($L, $M, $0, $a, $b, $1, $2)", 1, 0)
	opStoreStrided  = vectorCode("TK_STORE_STRIDED($L, $M, $0, $1, $2, $3)", 2, 0)
	opStoreBackward = vectorCode("TK_STORE_BACKWARD($L, $M, $0, $1, $2)", 1, 0)
	opScatter       = vectorCode("TK_SCATTER($L, $M, $0, $T1, $1, $a, $2, $3)", 1, 0)
	opTouch         = scalarCode("TK_TOUCH($0)", free)
	opTouchRows     = scalarCode("TK_TOUCH_ROWS($0, $1, $a)", free)
	opTouchNext     = scalarCode("TK_TOUCH_NEXT($0, $1, $a)", free)
	opLoadLocal     = scalarCode("local_$a[$0]", free)
	opStoreLocal    = vectorCode("local_$a[$0] = $1", 1, free)
	opWindow        = scalarCode("TK_WINDOW($M, w$a, $0, $b, $c, $d)", 0)
	opAdvance       = scalarCode("TK_ADVANCE($M, w$a, $0, $b, $c, $d)", 0)
	opPeek          = scalarCode("TK_PEEK($T, w$a, $0, $b)", 0)
)

// Variables, control flow and the running totals of reductions.
var (
	opCopy         = scalarCode("$0", free)
	opCopyVector   = vectorCode("$0", 0, free)
	opAssign       = scalarCode("$0 = $1", free)
	opAssignVector = vectorCode("$0 = $1", 1, free)
	opIf           = scalarCode("if ($0)", 0)
	opIfLikely     = scalarCode("if (!TK_RARELY(!$0))", 0)
	opIfRarely     = scalarCode("if (TK_RARELY($0))", 0)
	opIfRarelyNot  = scalarCode("if (TK_RARELY(!$0))", 0)
	opLoop         = scalarCode("for (;;)", 0)
	opBreakUnless  = scalarCode("if (!$0) break", 0)
	opEachLane     = vectorCode("TK_EACH($0)", 0, 0)
	opFail         = scalarCode("if (TK_RARELY($0)) TK_FAIL($a)", 0)
	opSumInt       = vectorCode("total$a += $0", 0, free)
	opSumFloat     = vectorCode("TK_SUM($T1, total$a, $1, $0)", 1, 0)
	opExtremeInt   = vectorCode("total$a = TK_$OP($T0, total$a, $0)", 0, 0)
	opExtremeFloat = vectorCode("TK_EXTREME($T0, $OP, total$a, $0)", 0, 0)
	opLocate       = vectorCode("TK_LOCATE_LANES($TRD, $OP, total$a, total$b, $0, $1, $2, $3)", 2, 0)
)

// Vectors of small lanes; see small.go.
var (
	opSmallLoad       = vectorCode("TK_SMALL_LOAD($M, $0)", 1, 0)
	opSmallStore      = vectorCode("TK_SMALL_STORE($M, $0, $1, 0)", 1, 0)
	opSmallStream     = vectorCode("TK_SMALL_STORE($M, $0, $1, stream)", 1, 0)
	opSmallAndNot     = vectorCode("$0 & ~$1", 0, 0)
	opSmallSelect     = vectorCode("TK_SMALL_SELECT($0, $1, $2)", 0, 0)
	opSmallShiftLeft  = vectorCode("$0 << $a", 0, 0)
	opSmallShiftRight = vectorCode("TK_SMALL_SHIFT($M, $0, $a)", 0, 0)
	opSmallMulHigh    = vectorCode("TK_SMALL_HIGH($0, $a) >> $b", 0, 0)
	opSmallInfix      = vectorCode("TK_SMALL_INFIX($M, $0, $infix, $1)", 0, 0)
	opSmallMinMax     = vectorCode("TK_SMALL_$OP($M, $0, $1)", 0, 0)
)
