package simdev

import (
	"unsafe"

	"github.com/troika/troika/internal/runtime/launch"
)

// settle adds a job's sums to their arrays and clears them, if it asks for that.
func settle(job *launch.Job) {
	for n, elems := range job.Settle {
		array, sums := &job.Kernel.Arrays[n], &job.Views[n]
		if !array.Bins {
			continue
		}
		format := array.BinFormat()
		count, words := 1, format.ElemWords()
		for _, length := range sums.Len[:array.Rank] {
			count *= length
		}
		for bin := range count {
			from, to := 8*words*place(sums, array.Rank, bin), array.ElemSize*place(&elems, array.Rank, bin)
			sum := unsafe.Slice((*int64)(unsafe.Pointer(&sums.Buffer.(*buffer).bytes[from])), words)
			format.Settle(unsafe.Pointer(&elems.Buffer.(*buffer).bytes[to]), sum)
			clear(sum)
		}
	}
}

// place returns where a view has its nth element in row-major order.
func place(v *launch.View, rank, n int) int {
	at := v.Offset
	for axis := rank - 1; axis >= 0; axis-- {
		at, n = at+n%v.Len[axis]*v.Stride[axis], n/v.Len[axis]
	}
	return at
}
