package hybrid

import (
	"runtime"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/pool"
	"github.com/troika/troika/internal/runtime/rowset"
)

// block is strided memory. On a device, data is nil and the Address is an
// offset into a buffer.
type block struct {
	footprint.Layout
	data unsafe.Pointer
}

func hostBlock(data unsafe.Pointer, l footprint.Layout) block {
	l.Address = int(uintptr(data))
	return block{l, data}
}

// layOut gives an array row-major strides. If line is not 0, rows start on
// multiples of line bytes, and no stride is a multiple of 2 KiB, which would
// put neighbouring rows in the same few cache sets. Padding that would add
// more than 2% to an axis of a large array is left out.
func layOut(elemSize, rank int, shape footprint.Shape, line int) footprint.Layout {
	l := footprint.Layout{ElemSize: elemSize, Rank: rank, Len: shape}
	total := elemSize
	for _, n := range shape[:rank] {
		total *= n
	}
	unit := max(line/footprint.GCD(line, elemSize), 1)
	stride := 1
	for a := rank - 1; a >= 0; a-- {
		l.Stride[a] = stride
		stride *= max(shape[a], 1)
		padded := footprint.CeilDiv(stride, unit) * unit
		if bytes := padded * elemSize; line != 0 && bytes%2048 == 0 {
			padded += unit * min(1+2*(bytes>>15), 7)
		}
		if waste := padded - stride; waste*50 <= stride || waste*4 <= stride && total < 8<<20 {
			stride = padded
		}
	}
	return l
}

func (b *block) bytes() int { return b.End() - b.Address }

func (b *block) view() abi.View { return abi.View{Data: b.data, Len: b.Len, Stride: b.Stride} }

// rows returns the part of b that lies in a range of one axis.
func (b block) rows(axis int, r rowset.Range) block {
	skip := r.Lo * b.Stride[axis] * b.ElemSize
	b.Len[axis], b.Address = r.Hi-r.Lo, b.Address+skip
	if b.data != nil {
		b.data = unsafe.Add(b.data, skip)
	}
	return b
}

// eachRect cuts a copy between two blocks of one shape into as few rectangles
// as it can. Offsets count from each block's Address.
func eachRect(dst, src *block, f func(device.Rect) error) error {
	type dim struct{ n, dst, src int }
	var buf [abi.MaxRank + 2]dim
	dims := append(buf[:0], dim{dst.ElemSize, 1, 1}) // fastest first, in bytes
	for a := dst.Rank - 1; a >= 0; a-- {
		d, last := dim{dst.Len[a], dst.Stride[a] * dst.ElemSize, src.Stride[a] * src.ElemSize}, &dims[len(dims)-1]
		switch {
		case d.n == 0:
			return nil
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
		if err := f(r); err != nil {
			return err
		}
	}
	return nil
}

// copyBlock copies between two blocks of host memory or, if exchange is set,
// swaps their contents. A large copy is shared among the threads as a loop
// would be, so each page is first touched by the thread that will use it.
func (rt *Runtime) copyBlock(dst, src block, exchange bool) {
	if dst == src {
		return
	}
	c := blockCopy{dst: dst, src: src, exchange: exchange, chunks: 1}
	if dst.bytes() < 1<<20 || footprint.Shares(&dst.Layout, &src.Layout) {
		c.Chunk(0, 0)
		return
	}
	shared, cores := c, runtime.GOMAXPROCS(0)
	shared.chunks = min(4*cores, dst.Len[0])
	new(pool.Team).Run(&rt.pool, cores, cores, shared.chunks, &shared)
}

type blockCopy struct {
	dst, src block
	exchange bool
	chunks   int
}

func (c *blockCopy) Chunk(_, chunk int) {
	n := c.dst.Len[0]
	part := rowset.Range{Lo: n * chunk / c.chunks, Hi: n * (chunk + 1) / c.chunks}
	dst, src := c.dst.rows(0, part), c.src.rows(0, part)
	_ = eachRect(&dst, &src, func(r device.Rect) error {
		for row := range r.Rows {
			to := unsafe.Slice((*byte)(unsafe.Add(dst.data, r.DstOffset+row*r.DstPitch)), r.Width)
			from := unsafe.Slice((*byte)(unsafe.Add(src.data, r.SrcOffset+row*r.SrcPitch)), r.Width)
			if c.exchange {
				exchangeBytes(to, from)
			} else {
				copy(to, from)
			}
		}
		return nil
	})
}

func exchangeBytes(x, y []byte) {
	var held [4096]byte
	for len(x) > 0 {
		n := copy(held[:], x)
		copy(x, y[:n])
		copy(y, held[:n])
		x, y = x[n:], y[n:]
	}
}
