package memory

import (
	"iter"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/rowset"
)

// Block is strided memory. On a device, Data is nil and the Address is an offset into
// a buffer.
type Block struct {
	footprint.Layout
	Data unsafe.Pointer
}

// HostBlock places a layout at an address.
func HostBlock(data unsafe.Pointer, l footprint.Layout) Block {
	l.Address = int(uintptr(data))
	return Block{l, data}
}

// BytesAt returns n bytes of host memory.
func BytesAt(p unsafe.Pointer, n int) []byte { return unsafe.Slice((*byte)(p), n) }

// BytesOf returns the memory of a slice.
func BytesOf[T any](s []T) []byte {
	return BytesAt(unsafe.Pointer(unsafe.SliceData(s)), len(s)*int(unsafe.Sizeof(s[0])))
}

const (
	// A stride that is a multiple of conflictStride bytes puts neighbouring rows in the
	// same few cache sets.
	conflictStride = 2048
	// Padding may add a fiftieth to an axis, or a quarter if the array is under smallArray bytes.
	smallArray = 8 << 20
)

// LayOut gives an array row-major strides. If line is not 0, rows start on multiples
// of line bytes and avoid conflicts in the cache, where that wastes little.
func LayOut(elemSize, rank int, shape footprint.Shape, line int) footprint.Layout {
	l := footprint.Layout{ElemSize: elemSize, Rank: rank, Len: shape}
	total := elemSize
	for _, n := range shape[:rank] {
		total *= n
	}
	unit := max(line/footprint.GCD(line, elemSize), 1)
	stride := 1
	for axis := rank - 1; axis >= 0; axis-- {
		l.Stride[axis] = stride
		stride *= max(shape[axis], 1)
		padded := footprint.CeilDiv(stride, unit) * unit
		if bytes := padded * elemSize; line != 0 && bytes%conflictStride == 0 {
			padded += unit * min(1+2*(bytes>>15), 7)
		}
		if waste := padded - stride; waste*50 <= stride || waste*4 <= stride && total < smallArray {
			stride = padded
		}
	}
	return l
}

// Bytes returns the distance from the first element to the end of the last.
func (b *Block) Bytes() int { return b.End() - b.Address }

// Count returns the number of elements.
func (b *Block) Count() int {
	n := 1
	for _, length := range b.Len[:b.Rank] {
		n *= length
	}
	return n
}

// View describes the block to a kernel.
func (b *Block) View() abi.View { return abi.View{Data: b.Data, Len: b.Len, Stride: b.Stride} }

// Rows returns the part of b that lies in a range of one axis.
func (b Block) Rows(axis int, r rowset.Range) Block {
	skip := r.Lo * b.Stride[axis] * b.ElemSize
	b.Len[axis], b.Address = r.Hi-r.Lo, b.Address+skip
	if b.Data != nil {
		b.Data = unsafe.Add(b.Data, skip)
	}
	return b
}

// Offset returns the bytes from b's start to the element with a row-major index.
func (b *Block) Offset(index int) int {
	at := 0
	for axis := b.Rank - 1; axis >= 0; axis-- {
		at, index = at+index%b.Len[axis]*b.Stride[axis], index/b.Len[axis]
	}
	return at * b.ElemSize
}

// Rects cuts a copy between two blocks of one shape into as few rectangles as it can.
// Offsets count from each block's Address.
func Rects(dst, src *Block) iter.Seq[device.Rect] {
	type dim struct{ n, dst, src int }
	return func(yield func(device.Rect) bool) {
		var buf [abi.MaxRank + 2]dim
		dims := append(buf[:0], dim{dst.ElemSize, 1, 1}) // fastest first, in bytes
		for axis := dst.Rank - 1; axis >= 0; axis-- {
			d, last := dim{dst.Len[axis], dst.Stride[axis] * dst.ElemSize, src.Stride[axis] * src.ElemSize}, &dims[len(dims)-1]
			switch {
			case d.n == 0:
				return
			case d.n == 1 || d.dst == last.n*last.dst && d.src == last.n*last.src:
				last.n *= d.n
			default:
				dims = append(dims, d)
			}
		}
		width := dims[0].n
		dims = append(dims, dim{1, width, width})
		rects := 1
		for _, d := range dims[2:] {
			rects *= d.n
		}
		for i := range rects {
			r := device.Rect{Width: width, Rows: dims[1].n, DstPitch: dims[1].dst, SrcPitch: dims[1].src}
			for _, d := range dims[2:] {
				r.DstOffset, r.SrcOffset = r.DstOffset+i%d.n*d.dst, r.SrcOffset+i%d.n*d.src
				i /= d.n
			}
			if !yield(r) {
				return
			}
		}
	}
}

// RunFunc takes the bytes of consecutive elements, and the row-major index of the first.
type RunFunc = func(at int, run []byte) error

// EachRun calls f with each contiguous run of the elements whose row-major indices go
// from lo up to hi.
func (b *Block) EachRun(lo, hi int, f RunFunc) error {
	dense := 1
	for axis := b.Rank - 1; axis >= 0 && b.Stride[axis] == dense; axis-- {
		dense *= b.Len[axis]
	}
	for lo < hi {
		n := min(hi-lo, dense-lo%dense)
		if err := f(lo, BytesAt(unsafe.Add(b.Data, b.Offset(lo)), n*b.ElemSize)); err != nil {
			return err
		}
		lo += n
	}
	return nil
}

// Ranges yields, in order, each range of the row-major indices from lo up to hi that
// lies in some rows of an axis.
func (b *Block) Ranges(axis int, rows rowset.Set, lo, hi int) iter.Seq2[int, int] {
	return func(yield func(lo, hi int) bool) {
		if lo >= hi || len(rows) == 0 {
			return
		}
		row := 1
		for _, length := range b.Len[axis+1 : b.Rank] {
			row *= length
		}
		period := row * b.Len[axis]
		for start := lo - lo%period; start < hi; start += period {
			for _, r := range rows {
				if from, to := max(start+r.Lo*row, lo), min(start+r.Hi*row, hi); from < to && !yield(from, to) {
					return
				}
			}
		}
	}
}

// EachRunIn is EachRun for the elements that lie in some rows of an axis.
func (b *Block) EachRunIn(axis int, rows rowset.Set, lo, hi int, f RunFunc) error {
	for from, to := range b.Ranges(axis, rows, lo, hi) {
		if err := b.EachRun(from, to, f); err != nil {
			return err
		}
	}
	return nil
}
