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

typedef struct { intptr_t axis, lo, hi, lag; } cut;

// A span starts with its lower ends, and its upper ends follow after so many axes.
static void run_blocks(uintptr_t jobs, uintptr_t size, uintptr_t cuts, intptr_t count, intptr_t axes,
		intptr_t from, intptr_t to, intptr_t width) {
	for (; from < to; from += width) {
		for (intptr_t i = 0; i < count; i++) {
			const cut *c = (const cut *)cuts + i;
			const intptr_t lo = c->lo > from ? c->lo : from, hi = c->hi < from + width ? c->hi : from + width;
			if (lo >= hi) continue;
			void **job = (void **)(jobs + i * size);
			intptr_t *span = (intptr_t *)(job + 2);
			if (c->axis >= 0) span[c->axis] = lo - c->lag, span[axes + c->axis] = hi - c->lag;
			((loop)job[0])(job[1], span);
		}
	}
}

#cgo nocallback run_jobs
#cgo nocallback run_blocks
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

// RunBlocks does the part of every job that lies in one block, in order, and then goes on to
// the next block. It overwrites the ends of their spans. Jobs and cuts must be on the heap.
func RunBlocks(jobs []Job, cuts []Cut, b Blocks) {
	C.run_blocks(C.uintptr_t(uintptr(unsafe.Pointer(&jobs[0]))), C.uintptr_t(unsafe.Sizeof(Job{})),
		C.uintptr_t(uintptr(unsafe.Pointer(&cuts[0]))), C.intptr_t(len(jobs)), C.intptr_t(len(jobs[0].Span.Lo)),
		C.intptr_t(b.From), C.intptr_t(b.To), C.intptr_t(b.Width))
	runtime.KeepAlive(jobs)
	runtime.KeepAlive(cuts)
}
