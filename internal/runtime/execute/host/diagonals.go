package host

import (
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/transpose"
)

const (
	// A band that runs along its diagonals has diagonalRows, one for each lane of a few vectors.
	// So many diagonals at a time are copied to scratch memory, which stays in the cache.
	diagonalRows, diagonalsAtOnce = 64, 128
	// A row of that memory has padBytes before its first lane, for the halo and the later sweeps.
	padBytes, lineBytes = 128, 64
)

// fitsDiagonals reports whether a wavefront over a box can use the kernel's abi.Diagonals.
func (w *walk) fitsDiagonals(box *footprint.Box) bool {
	s := w.stage
	if s.Diagonals == nil || box.Reverse != 0 || box.Checker != 0 || w.host.chain.Aliased || passesWrittenArrayTwice(s) {
		return false
	}
	lag := s.Kernel.InOrder.Diagonals.Lag
	return w.order.Lag[0] < lag && box.Len(0) >= diagonalRows && box.Len(1) >= 2*lag*diagonalRows
}

// wholeDiagonals returns the values of t at which a band has a point in every row, and every
// halo lies within its array.
func (w *walk) wholeDiagonals(top, bottom int) (from, to int) {
	d := w.stage.Kernel.InOrder.Diagonals
	if top < w.box.Lo[0] || bottom >= w.box.Hi[0] {
		return 0, 0
	}
	from, to = w.box.Lo[1]+d.Lag*bottom, w.box.Hi[1]+d.Lag*top
	for i, a := range d.Arrays {
		switch length := w.stage.Views[i].Len; a.Layout {
		case abi.Skewed:
			if top+a.Lo[1] < 0 || bottom+a.Hi[1] >= length[0] {
				return 0, 0
			}
			from, to = max(from, d.Lag*(bottom+a.Hi[1])-a.Lo[0]), min(to, length[1]+d.Lag*(top+a.Lo[1])-a.Hi[0])
		case abi.Mirrored:
			from, to = max(from, bottom-a.Lo[0]), min(to, length[0]+top-a.Hi[0])
		}
	}
	return from, to
}

// runDiagonals is runSweeps with vectors, but for the ragged ends of the band.
func (w *walk) runDiagonals(t *thread, top, from, to int) {
	later, y := w.sweeps-1, w.box.Lo[0]+top
	origin := w.box.Lo[1] + w.lag*w.box.Lo[0] // t at position 0
	first, end := w.wholeDiagonals(y-later*w.rise, y+w.rows-1)
	if first, end = max(first-origin+later*w.shift(), from), min(end-origin, to); first >= end {
		first, end = to, to
	}
	w.runSweeps(t, top, from, first)
	for at := first; at < end; at += diagonalsAtOnce {
		w.runPacked(t, footprint.Box{Rank: 2, Lo: footprint.PerAxis{origin + at, y}, Hi: footprint.PerAxis{origin + min(at+diagonalsAtOnce, end), y + w.rows}})
	}
	w.runSweeps(t, top, end, to)
}

// packed is a thread's copies of the elements that a tile touches, laid out as abi.Diagonals wants.
type packed struct {
	views   []abi.View
	buffers [][]byte // by array
	frame   abi.Frame
}

// runPacked takes a tile, whose axes are t and y, through each sweep.
func (w *walk) runPacked(t *thread, tile footprint.Box) {
	s, d, p := w.stage, w.stage.Kernel.InOrder.Diagonals, &t.packed
	all := tile
	all.Lo[0], all.Lo[1] = all.Lo[0]-(w.sweeps-1)*w.shift(), all.Lo[1]-(w.sweeps-1)*w.rise
	t.flush()
	p.views = append(p.views[:0], s.Views...)
	p.buffers = slices.Grow(p.buffers[:0], len(p.views))[:len(p.views)]
	for i := range d.Arrays {
		switch a, size := &d.Arrays[i], s.Arrays[i].ElemSize; a.Layout {
		case abi.Skewed:
			stride := diagonalRows + (padBytes+lineBytes)/size
			p.place(i, (all.Len(0)+a.Hi[0]-a.Lo[0])*stride*size, padBytes/size-tile.Lo[1]-(all.Lo[0]+a.Lo[0])*stride)
			p.views[i].Stride[0] = stride
			p.pair(w, i, &all, a.Lo, a.Hi).ToB()
		case abi.Mirrored:
			lo, hi := all.Lo[0]-(all.Hi[1]-1)+a.Lo[0], all.Hi[0]-all.Lo[1]+a.Hi[0]
			mirror(p.place(i, (hi-lo)*size, hi-1), memory.BytesAt(unsafe.Add(s.Views[i].Data, lo*size), (hi-lo)*size), size)
		}
	}
	p.frame = abi.Frame{Views: &p.views[0], Scalars: s.Frame.Scalars}
	for range w.sweeps {
		job := t.queue(s, &tile, 0)
		job.Func, job.Frame, job.Span.Stream = s.Diagonals, &p.frame, 0
		tile.Lo[0], tile.Hi[0], tile.Lo[1], tile.Hi[1] = tile.Lo[0]-w.shift(), tile.Hi[0]-w.shift(), tile.Lo[1]-w.rise, tile.Hi[1]-w.rise
	}
	t.flush()
	for i := range d.Arrays {
		if a := &d.Arrays[i]; a.Written {
			p.pair(w, i, &all, a.WrittenAt, a.WrittenAt).ToA()
		}
	}
}

// place points an array's view at so many bytes that start on a cache line, and returns them.
func (p *packed) place(array, bytes, offset int) []byte {
	if len(p.buffers[array]) < bytes+lineBytes {
		p.buffers[array] = make([]byte, bytes+lineBytes)
	}
	buffer := p.buffers[array]
	buffer = buffer[-uintptr(unsafe.Pointer(&buffer[0]))%lineBytes:][:bytes]
	p.views[array].Data, p.views[array].Offset = unsafe.Pointer(&buffer[0]), offset
	return buffer
}

// pair joins the elements at some offsets from a tile's points to their copies.
func (p *packed) pair(w *walk, array int, tile *footprint.Box, lo, hi [2]int) *transpose.Pair {
	own, copied, size := &w.stage.Views[array], &p.views[array], w.stage.Arrays[array].ElemSize
	t, y := tile.Lo[0]+lo[0], tile.Lo[1]+lo[1]
	skewedStride := own.Stride[0] - w.lag
	return &transpose.Pair{
		A: unsafe.Add(own.Data, (y*skewedStride+t)*size), APitch: skewedStride * size,
		B: unsafe.Add(copied.Data, (copied.Offset+t*copied.Stride[0]+y)*size), BPitch: copied.Stride[0] * size,
		Rows: tile.Len(1) + hi[1] - lo[1], Columns: tile.Len(0) + hi[0] - lo[0], ElemSize: size,
	}
}

// mirror copies elements of some size in the opposite order.
func mirror(to, from []byte, size int) {
	if size == 1 {
		copy(to, from)
		slices.Reverse(to)
		return
	}
	for at := 0; at < len(from); at += size {
		copy(to[len(to)-at-size:], from[at:at+size])
	}
}
