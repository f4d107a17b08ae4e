//go:build cgo

package transpose

/*
#cgo CFLAGS: -O2
#cgo nocallback troika_transpose
#include <stdint.h>
void troika_transpose(uintptr_t a, int64_t a_pitch, uintptr_t b, int64_t b_pitch, int64_t rows, int64_t columns, int size, int back);
*/
import "C"

import "runtime"

func (p *Pair) copy(back int) {
	C.troika_transpose(C.uintptr_t(uintptr(p.A)), C.int64_t(p.APitch), C.uintptr_t(uintptr(p.B)), C.int64_t(p.BPitch),
		C.int64_t(p.Rows), C.int64_t(p.Columns), C.int(p.ElemSize), C.int(back))
	runtime.KeepAlive(p)
}
