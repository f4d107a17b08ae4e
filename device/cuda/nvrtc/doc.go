// Package nvrtc compiles CUDA source exactly as package cuda does. It needs no
// GPU, so it can show what code a kernel would become on one.
package nvrtc
