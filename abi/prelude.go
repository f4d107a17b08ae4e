package abi

import _ "embed" // for Prelude

// Prelude is the C that [Kernel.Source] builds on: the types tk_i8 to tk_u64,
// tk_f32 and tk_f64, the qualifiers TK_FN and TK_GLOBAL, and Go's arithmetic as
// functions such as tk_add_i32 and tk_min_f64. Define TK_CUDA or TK_OPENCL
// before it, or neither for the host's compiler. It includes no header.
//
//go:embed prelude.h
var Prelude string
