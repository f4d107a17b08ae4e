// Package troika runs a loop, written once in Go, on the CPU's vector units,
// CUDA and OpenCL together, with the same bits whatever it chose.
//
// This package holds no code. Programs import
// [github.com/troika/troika/hybrid] and run the generator,
// [github.com/troika/troika/cmd/troikagen].
package troika
