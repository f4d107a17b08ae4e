//go:build cgo && (amd64 || (arm64 && unix))

package ceiling

/*
#cgo CFLAGS: -O2
#include "probes.h"
*/
import "C"

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/cpu"
)

const canMeasure = true

var canEvict = sync.OnceValue(func() bool { return C.tk_ceiling_can_evict() != 0 })

func vectorBytes() C.int {
	switch {
	case cpu.X86.HasAVX512F:
		return 64
	case cpu.X86.HasAVX2:
		return 32
	}
	return 16
}

// Each probe returns the bytes that it has read and written, or its operations.

func readAndEvict(data unsafe.Pointer, bytes int) float64   { return stream(data, bytes, 0) }
func updateAndEvict(data unsafe.Pointer, bytes int) float64 { return 2 * stream(data, bytes, 1) }

// stream does nothing on a processor that cannot evict lines quickly.
func stream(data unsafe.Pointer, bytes int, change C.int) float64 {
	if !canEvict() {
		return 0
	}
	C.tk_ceiling_memory((*C.char)(data), C.size_t(bytes), change)
	return float64(bytes)
}

func update(data unsafe.Pointer, bytes, passes int) float64 {
	C.tk_ceiling_cache(vectorBytes(), data, C.size_t(bytes), C.int(passes))
	return 2 * float64(bytes*passes)
}

func arithmetic(steps int) float64 {
	return float64(C.tk_ceiling_arithmetic(vectorBytes(), C.int(steps), 1))
}
