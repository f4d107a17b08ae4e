#include "textflag.h"

// R0 is c and R1 its stride, R2 is a and R3 its stride, R4 is the panel, R5 counts
// down the depth, and R6 walks the rows of c. ROWS applies F to every row: its
// place in a, and its sums.
#define ROWS(F) \
	F(R7, V8, V9, V10, V11); \
	F(R8, V12, V13, V14, V15); \
	F(R9, V16, V17, V18, V19); \
	F(R10, V20, V21, V22, V23); \
	F(R11, V24, V25, V26, V27); \
	F(R12, V28, V29, V30, V31)
#define START(a, p, q, r, s) MOVD R2, a; ADD R3, R2; VMOVI $0, p.B16; VMOVI $0, q.B16; VMOVI $0, r.B16; VMOVI $0, s.B16
#define LOAD(a, p, q, r, s) VLD1 (R6), [p.B16, q.B16, r.B16, s.B16]; ADD R1, R6
#define SAVE(a, p, q, r, s) VST1 [p.B16, q.B16, r.B16, s.B16], (R0); ADD R1, R0
#define STEP(a, p, q, r, s) \
	VLD1R.P SIZE(a), [V4.LANES]; \
	VFMLA V0.LANES, V4.LANES, p.LANES; \
	VFMLA V1.LANES, V4.LANES, q.LANES; \
	VFMLA V2.LANES, V4.LANES, r.LANES; \
	VFMLA V3.LANES, V4.LANES, s.LANES

#define TILE \
	MOVD  c+0(FP), R0; \
	MOVD  cStride+8(FP), R1; \
	MOVD  a+16(FP), R2; \
	MOVD  aStride+24(FP), R3; \
	MOVD  panel+32(FP), R4; \
	MOVD  depth+40(FP), R5; \
	MOVBU fresh+48(FP), R6; \
	ROWS(START); \
	CBNZ  R6, loop; \
	MOVD  R0, R6; \
	ROWS(LOAD); \
loop: \
	VLD1.P 64(R4), [V0.B16, V1.B16, V2.B16, V3.B16]; \
	ROWS(STEP); \
	SUBS $1, R5; \
	BNE  loop; \
	ROWS(SAVE); \
	RET

#define SIZE 4
#define LANES S4

TEXT ·neonTile32(SB), NOSPLIT, $0-49
	TILE

#undef SIZE
#undef LANES
#define SIZE 8
#define LANES D2

TEXT ·neonTile64(SB), NOSPLIT, $0-49
	TILE
