package memory

import (
	"unsafe"

	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/rowset"
)

// parallelCopy is the least bytes whose copy is shared among threads.
const parallelCopy = 1 << 20

// Copy copies between two blocks of host memory. A large copy is shared among the
// threads as a loop would be, so each page is first touched by the thread that will use it.
func (m *Manager) Copy(dst, src Block) {
	m.transfer(dst, src, func(to, from []byte) { copy(to, from) })
}

// transfer calls move with each pair of contiguous runs of two blocks.
func (m *Manager) transfer(dst, src Block, move func(to, from []byte)) {
	if dst == src {
		return
	}
	if dst.Bytes() < parallelCopy || footprint.Shares(&dst.Layout, &src.Layout) {
		moveRuns(dst, src, move)
		return
	}
	m.transferInParallel(dst, src, move)
}

func (m *Manager) transferInParallel(dst, src Block, move func(to, from []byte)) {
	rows := dst.Len[0]
	chunks := min(4*m.Pool.Cores(), rows)
	m.Pool.For(m.Pool.Cores(), chunks, func(chunk int) {
		part := rowset.Range{Lo: rows * chunk / chunks, Hi: rows * (chunk + 1) / chunks}
		moveRuns(dst.Rows(0, part), src.Rows(0, part), move)
	})
}

func moveRuns(dst, src Block, move func(to, from []byte)) {
	for r := range Rects(&dst, &src) {
		for row := range r.Rows {
			move(BytesAt(unsafe.Add(dst.Data, r.DstOffset+row*r.DstPitch), r.Width),
				BytesAt(unsafe.Add(src.Data, r.SrcOffset+row*r.SrcPitch), r.Width))
		}
	}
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
