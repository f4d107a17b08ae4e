// Package opencl drives OpenCL 1.2 and later devices. It loads the system's
// OpenCL library at run time, or the one that TROIKA_OPENCL_LIBRARY names, so a
// program builds and starts without one.
//
// Programs get their devices from package hybrid, which calls [Find].
package opencl
