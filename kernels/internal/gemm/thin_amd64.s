#include "textflag.h"

// These go across c in strips: four vectors wide while they can be, then one, then half of one,
// then an element. So they need no masks. In a strip they take a row at a time, and the
// processor overlaps the chains of several rows.
//
// DI and R8 are the strip in c and b, and R12 the bytes of a row that are left. AX and BX are the
// row in c and a, DX is that in b, and R14 counts up to 0 from minus the bytes in a row of a.
#define STRIPS(bytes, ZERO, LOAD, STEP, SAVE, strip, row, step, done) \
strip: \
	CMPQ R12, $bytes; \
	JLT  done; \
	MOVQ DI, AX; \
	MOVQ SI, BX; \
	MOVQ rows+48(FP), CX; \
row: \
	MOVQ R8, DX; \
	MOVQ R13, R14; \
	ZERO; \
	TESTB R15, R15; \
	JNE  step; \
	LOAD; \
step: \
	STEP; \
	ADDQ R11, DX; \
	ADDQ $SIZE, R14; \
	JNE  step; \
	SAVE; \
	ADDQ R9, AX; \
	ADDQ R10, BX; \
	DECQ CX; \
	JNE  row; \
	ADDQ $bytes, DI; \
	ADDQ $bytes, R8; \
	SUBQ $bytes, R12; \
	JMP  strip; \
done:

#define ZERO1 VXORPS X0, X0, X0
#define ZERO4 ZERO1; VXORPS X1, X1, X1; VXORPS X2, X2, X2; VXORPS X3, X3, X3

#define LOAD4 VMOVUPS (AX), Y0; VMOVUPS 32(AX), Y1; VMOVUPS 64(AX), Y2; VMOVUPS 96(AX), Y3
#define STEP4 STEP1; FMA 32(DX), Y4, Y1; FMA 64(DX), Y4, Y2; FMA 96(DX), Y4, Y3
#define SAVE4 VMOVUPS Y0, (AX); VMOVUPS Y1, 32(AX); VMOVUPS Y2, 64(AX); VMOVUPS Y3, 96(AX)

#define LOAD1 VMOVUPS (AX), Y0
#define STEP1 BROADCAST (BX)(R14*1), Y4; FMA (DX), Y4, Y0
#define SAVE1 VMOVUPS Y0, (AX)

#define LOAD_HALF VMOVUPS (AX), X0
#define STEP_HALF BROADCAST (BX)(R14*1), Y4; FMA (DX), X4, X0
#define SAVE_HALF VMOVUPS X0, (AX)

#define LOAD_ONE MOVE_ONE (AX), X0
#define STEP_ONE MOVE_ONE (BX)(R14*1), X4; FMA_ONE (DX), X4, X0
#define SAVE_ONE MOVE_ONE X0, (AX)

#define THIN \
	MOVQ   c+0(FP), DI; \
	MOVQ   cStride+8(FP), R9; \
	MOVQ   a+16(FP), SI; \
	MOVQ   aStride+24(FP), R10; \
	MOVQ   b+32(FP), R8; \
	MOVQ   bStride+40(FP), R11; \
	MOVQ   columns+56(FP), R12; \
	MOVQ   depth+64(FP), R13; \
	MOVBQZX fresh+72(FP), R15; \
	IMULQ  $SIZE, R12; \
	IMULQ  $SIZE, R13; \
	ADDQ   R13, SI; \
	NEGQ   R13; \
	STRIPS(128, ZERO4, LOAD4, STEP4, SAVE4, strip4, row4, step4, done4); \
	STRIPS(32, ZERO1, LOAD1, STEP1, SAVE1, strip1, row1, step1, done1); \
	STRIPS(16, ZERO1, LOAD_HALF, STEP_HALF, SAVE_HALF, stripHalf, rowHalf, stepHalf, doneHalf); \
	STRIPS(SIZE, ZERO1, LOAD_ONE, STEP_ONE, SAVE_ONE, stripOne, rowOne, stepOne, doneOne); \
	VZEROUPPER; \
	RET

#define SIZE 4
#define BROADCAST VBROADCASTSS
#define FMA VFMADD231PS
#define FMA_ONE VFMADD231SS
#define MOVE_ONE VMOVSS

TEXT ·avx2Thin32(SB), NOSPLIT, $0-73
	THIN

#undef SIZE
#undef BROADCAST
#undef FMA
#undef FMA_ONE
#undef MOVE_ONE
#define SIZE 8
#define BROADCAST VBROADCASTSD
#define FMA VFMADD231PD
#define FMA_ONE VFMADD231SD
#define MOVE_ONE VMOVSD

TEXT ·avx2Thin64(SB), NOSPLIT, $0-73
	THIN
