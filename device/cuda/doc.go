// Package cuda drives NVIDIA GPUs. It loads the CUDA driver and the NVRTC
// compiler at run time, so a program builds and starts without either.
// TROIKA_CUDA_LIBRARY and TROIKA_NVRTC_LIBRARY name files to load in place of
// the usual ones.
//
// Programs get their devices from package hybrid, which calls [Find].
package cuda
