//go:build cgo

package bins

/*
#cgo CFLAGS: -O2
#cgo nocallback troika_round_sums
#include <stdint.h>
int64_t troika_round_sums(uintptr_t threads, int64_t count, int64_t first, int64_t n, double unit, uintptr_t numbers, int size);
*/
import "C"

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/cpu"
)

var hasVectors = cpu.X86.HasAVX2

// round settles some of the n sums from first, and returns how many. It stops near
// one that needs the long form, and near the end.
func (w *windows) round(first, n int, numbers unsafe.Pointer) int {
	done := C.troika_round_sums(C.uintptr_t(uintptr(unsafe.Pointer(&w.data[0]))), C.int64_t(len(w.data)),
		C.int64_t(first), C.int64_t(n), C.double(w.unit), C.uintptr_t(uintptr(numbers)), C.int(w.size))
	runtime.KeepAlive(w)
	runtime.KeepAlive(numbers)
	return int(done)
}
