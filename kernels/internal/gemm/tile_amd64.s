#include "textflag.h"

// DI is c and DX its stride, SI is a and BX its stride, AX is the panel, and CX
// counts down the depth. R8 and R9 are the fourth rows of c and a.
// Each ROWS macro applies F to every row: its place in c, its place in a, its sums.
#define ROWS512(F) \
	F((DI), (SI), Z8, Z9, Z10, Z11); \
	F((DI)(DX*1), (SI)(BX*1), Z12, Z13, Z14, Z15); \
	F((DI)(DX*2), (SI)(BX*2), Z16, Z17, Z18, Z19); \
	F((R8), (R9), Z20, Z21, Z22, Z23); \
	F((R8)(DX*1), (R9)(BX*1), Z24, Z25, Z26, Z27); \
	F((R8)(DX*2), (R9)(BX*2), Z28, Z29, Z30, Z31)
#define ZERO512(c, a, p, q, r, s) VPXORQ p, p, p; VPXORQ q, q, q; VPXORQ r, r, r; VPXORQ s, s, s
#define LOAD512(c, a, p, q, r, s) VMOVUPS c, p; VMOVUPS 64 c, q; VMOVUPS 128 c, r; VMOVUPS 192 c, s
#define SAVE512(c, a, p, q, r, s) VMOVUPS p, c; VMOVUPS q, 64 c; VMOVUPS r, 128 c; VMOVUPS s, 192 c
#define STEP512(c, a, p, q, r, s) SPLAT a, Z4; FMA Z0, Z4, p; FMA Z1, Z4, q; FMA Z2, Z4, r; FMA Z3, Z4, s
#define NEXT512(c, a, p, q, r, s) PREFETCHT0 256 c; PREFETCHT0 320 c; PREFETCHT0 384 c; PREFETCHT0 448 c
#define PANEL512 LOAD512((AX), (AX), Z0, Z1, Z2, Z3); ADDQ $256, AX

#define ROWS256(F) \
	F((DI), (SI), Y3, Y4); \
	F((DI)(DX*1), (SI)(BX*1), Y5, Y6); \
	F((DI)(DX*2), (SI)(BX*2), Y7, Y8); \
	F((R8), (R9), Y9, Y10); \
	F((R8)(DX*1), (R9)(BX*1), Y11, Y12); \
	F((R8)(DX*2), (R9)(BX*2), Y13, Y14)
#define ZERO256(c, a, p, q) VPXOR p, p, p; VPXOR q, q, q
#define LOAD256(c, a, p, q) VMOVUPS c, p; VMOVUPS 32 c, q
#define SAVE256(c, a, p, q) VMOVUPS p, c; VMOVUPS q, 32 c
#define STEP256(c, a, p, q) SPLAT a, Y2; FMA Y0, Y2, p; FMA Y1, Y2, q
#define NEXT256(c, a, p, q) PREFETCHT0 64 c
#define PANEL256 LOAD256((AX), (AX), Y0, Y1); ADDQ $64, AX

#define TILE(ROWS, ZERO, LOAD, NEXT, PANEL, STEP, SAVE, size) \
	MOVQ c+0(FP), DI; \
	MOVQ cStride+8(FP), DX; \
	MOVQ a+16(FP), SI; \
	MOVQ aStride+24(FP), BX; \
	MOVQ panel+32(FP), AX; \
	MOVQ depth+40(FP), CX; \
	LEAQ (DI)(DX*2), R8; \
	ADDQ DX, R8; \
	LEAQ (SI)(BX*2), R9; \
	ADDQ BX, R9; \
	ROWS(ZERO); \
	CMPB fresh+48(FP), $0; \
	JNE  loaded; \
	ROWS(LOAD); \
loaded: \
	ROWS(NEXT); \
	PCALIGN $64; \
loop: \
	PANEL; \
	ROWS(STEP); \
	ADDQ $size, SI; \
	ADDQ $size, R9; \
	DECQ CX; \
	JNE  loop; \
	ROWS(SAVE); \
	VZEROUPPER; \
	RET

#define SPLAT VBROADCASTSS
#define FMA VFMADD231PS

TEXT ·avx512Tile32(SB), NOSPLIT, $0-49
	TILE(ROWS512, ZERO512, LOAD512, NEXT512, PANEL512, STEP512, SAVE512, 4)

TEXT ·avx2Tile32(SB), NOSPLIT, $0-49
	TILE(ROWS256, ZERO256, LOAD256, NEXT256, PANEL256, STEP256, SAVE256, 4)

#undef SPLAT
#undef FMA
#define SPLAT VBROADCASTSD
#define FMA VFMADD231PD

TEXT ·avx512Tile64(SB), NOSPLIT, $0-49
	TILE(ROWS512, ZERO512, LOAD512, NEXT512, PANEL512, STEP512, SAVE512, 8)

TEXT ·avx2Tile64(SB), NOSPLIT, $0-49
	TILE(ROWS256, ZERO256, LOAD256, NEXT256, PANEL256, STEP256, SAVE256, 8)
