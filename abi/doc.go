// Package abi is the contract between the code that troikagen writes and the
// runtime that runs it. Programs do not use it directly.
//
// A [Kernel] describes one Go function: its parameters, the elements that it
// may touch, and its code for each back end. The runtime runs that code on a
// [Frame], which holds the arguments, over a [Span] of loop indices.
//
// Frame, View and Span have twins in C with the same layout. Troika supports
// 64-bit little-endian platforms only.
package abi

// Version1 is named by generated code. It is renamed whenever the contract
// changes, so that output from another troikagen fails to compile.
const Version1 = true
