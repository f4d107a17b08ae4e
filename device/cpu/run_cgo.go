//go:build cgo

package cpu

/*
#include <stdint.h>

typedef void (*loop)(const void *frame, void *span);

// A job is a loop, a frame and a span, in that order.
static void run_jobs(uintptr_t at, uintptr_t end, uintptr_t size) {
	for (; at < end; at += size) {
		void **job = (void **)at;
		((loop)job[0])(job[1], job + 2);
	}
}

#cgo nocallback run_jobs
*/
import "C"

import (
	"runtime"
	"unsafe"
)

const haveC = true

// Run does jobs in order, with one crossing into C. They must be on the heap.
func Run(jobs []Job) {
	// Addresses go as integers: the frames hold Go pointers, which C reads only
	// until it returns, and pinning each would cost more than a small loop.
	const size = unsafe.Sizeof(Job{})
	at := uintptr(unsafe.Pointer(unsafe.SliceData(jobs)))
	C.run_jobs(C.uintptr_t(at), C.uintptr_t(at+size*uintptr(len(jobs))), C.uintptr_t(size))
	runtime.KeepAlive(jobs)
}
