package abi

// Kernel.Source is C that is valid in every dialect once the prelude has been
// included and these macros defined. The code around it decides where arrays
// live, so one program can hold several kernels and keep tiles in shared memory.
//
//	TK_NAME(x)        makes the file-level name x unique in the program
//	TK_ENV, TK_PASS   the first parameter of each function, and its argument
//	TK_AT_n(i, j, …)  an lvalue: the element of array n, of type TK_NAME(elem_n)
//	TK_LEN_n(axis)    the length of array n, a tk_i64; axis is a literal
//	TK_WORD(w)        word w of the scalar block, a tk_u64; w is a literal
//	TK_FAULT(site)    a statement that records a fault at Sites[site]
//
// For a Bins array TK_AT_n is the first tk_i64 word of the element's bins; see BinFormat.
//
// The text has two parts, divided by SourceBreak. The first uses TK_NAME alone
// and declares the types, TK_NAME(elem_n) and TK_NAME(result_n) among them. The
// second defines
//
//	TK_FN void TK_NAME(point)(TK_ENV, tk_i64 i0, … , TK_NAME(result_0) *r0, …)
//
// with one index for each loop axis and one pointer for each result.

// SourceBreak divides the types in Kernel.Source from the functions.
const SourceBreak = "/* functions */\n"
