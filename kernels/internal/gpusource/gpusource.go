// Package gpusource lets one C source serve as a kernel for both CUDA and OpenCL.
package gpusource

import (
	_ "embed"
	"fmt"
	"unsafe"

	"github.com/troika/troika/device"
)

//go:embed c/dialect.c
var dialect string

// Dialect returns the definitions that such a source begins with. Its blocks have so many
// threads, and CUDA limits their registers so that a multiprocessor holds residentBlocks.
func Dialect(threads, residentBlocks int) string {
	return fmt.Sprintf("#define THREADS %d\n#define RESIDENT_BLOCKS %d\n%s", threads, residentBlocks, dialect)
}

// Value returns the argument for a kernel's parameter of the same size as v.
func Value[T any](v T) device.Arg {
	return device.Arg{Value: unsafe.Slice((*byte)(unsafe.Pointer(&v)), unsafe.Sizeof(v))}
}
