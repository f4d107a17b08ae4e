// Package cudatest tests CUDA code on a machine with no GPU.
//
// [Use] puts a stand-in for the driver and NVRTC under package cuda. It is
// compiled against the real headers, runs kernels on the CPU through g++, and is
// stricter than a GPU: fresh memory is poisoned, work runs only when waited for,
// and a broken rule or a leak fails the test. [PTX] runs the real NVRTC.
//
// Both find the toolkit under CUDA_PATH.
package cudatest
