// Package kmath is the mathematics library for kernels.
//
// math.Exp and its kin give different bits on different CPUs. The functions here
// are written in kernel Go from operations that IEEE 754 defines exactly, so they
// give the same bits in plain Go, on the CPU's vector units, in CUDA and in OpenCL.
// A NaN result may differ in sign and payload.
//
// Special values follow package math. Errors are stated in ulps, the spacing of the
// floating-point numbers at the true result.
package kmath

//go:generate go run ./internal/fit

// Go may fuse a product with a later sum, even across statements and inlined calls.
// Every product here that can reach a sum is therefore either an explicit math.FMA
// or wrapped in a conversion, which forbids that.
//
// The functions compute the usual case for every argument and then correct the
// unusual ones, so that a vector of usual arguments runs straight through.
//
// A function whose name starts with "rough" computes in float64, but only as accurately as a float32 result needs.
