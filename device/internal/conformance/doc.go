// Package conformance tests that every driver keeps the contract of package
// device. The same tests run on OpenCL, the CUDA stand-in and any real GPU.
package conformance
