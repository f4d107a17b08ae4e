package pipeline

import (
	"runtime"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/rowset"
)

const (
	cacheLine = 64
	// An arena past smallArena bytes takes huge pages. Small ones fall in the cache's sets at
	// random, so that rows evict each other long before it is full.
	smallArena, hugeArena = 256 << 10, 2 << 20
)

// arena hands out memory for buffers, one after another. The zero value is ready.
type arena struct {
	room *room
	used int
}

// room is memory that is freed once no arena or buffer has it.
type room struct {
	cpu.Memory
	bytes int
}

// buffer holds consecutive rows of a life. The zero value has none.
type buffer struct {
	memory.Block
	first int // row
	room  *room
}

// take returns a buffer for so many rows of a life.
func (a *arena) take(l *life, rows int) (buffer, error) {
	shape := l.Len
	shape[l.axis] = rows
	layout := memory.LayOut(l.ElemSize, l.Rank, shape, cacheLine)
	bytes := footprint.CeilDiv(layout.End(), cacheLine) * cacheLine
	if a.room == nil || a.used+bytes > a.room.bytes {
		size := 2 * (a.used + bytes) // so that next time all will fit
		if size > smallArena {
			size = footprint.CeilDiv(size, hugeArena) * hugeArena
		}
		m, err := cpu.Alloc(size)
		if err != nil {
			return buffer{}, err
		}
		if a.room = (&room{m, size}); m.Mapped() {
			runtime.AddCleanup(a.room, func(m cpu.Memory) { m.Free() }, m)
		}
	}
	b := buffer{Block: memory.HostBlock(unsafe.Add(a.room.Data, a.used), layout), room: a.room}
	a.used += bytes
	return b, nil
}

// wholeIn returns the whole array of a life, as some pieces see it.
func (l *life) wholeIn(pieces []work.Piece) buffer {
	view, layout := &pieces[l.uses[0].stage].Views[l.uses[0].args[0]], l.Layout
	layout.Stride = view.Stride
	return buffer{Block: memory.HostBlock(view.Data, layout)}
}

// view shows the buffer to a kernel as the whole array.
func (b *buffer) view(l *life) abi.View {
	return abi.View{Data: b.Data, Offset: -b.first * b.Stride[l.axis], Len: l.Len, Stride: b.Stride}
}

// copyRows copies rows that both buffers hold. They may be one memory, if the rows move down.
func copyRows(l *life, dst, src *buffer, rows rowset.Range) {
	if rows.Lo >= rows.Hi {
		return
	}
	to, from := dst.Rows(l.axis, rows.From(dst.first)), src.Rows(l.axis, rows.From(src.first))
	copyBlock(&to, &from, to.Data, from.Data, 0)
}

// copyBlock copies from an axis on.
func copyBlock(dst, src *memory.Block, to, from unsafe.Pointer, axis int) {
	size := dst.ElemSize
	if elements, ok := span(dst, src, axis); ok {
		copy(memory.BytesAt(to, elements*size), memory.BytesAt(from, elements*size))
		return
	}
	for i := range dst.Len[axis] {
		copyBlock(dst, src, unsafe.Add(to, i*dst.Stride[axis]*size), unsafe.Add(from, i*src.Stride[axis]*size), axis+1)
	}
}

// span returns the elements that the axes from one on cover, if they are dense in both blocks.
func span(dst, src *memory.Block, axis int) (elements int, dense bool) {
	elements = 1
	for a := dst.Rank - 1; a >= axis; a-- {
		if dst.Stride[a] != elements || src.Stride[a] != elements {
			return 0, false
		}
		elements *= dst.Len[a]
	}
	return elements, true
}

// Seams holds the rows of each seam of one plan at a time. The zero value is ready.
type Seams struct {
	plan    *Plan
	arena   arena
	buffers [][]buffer // by seam and life
}

// Prepare makes room for a plan.
func (s *Seams) Prepare(p *Plan) error {
	if s.plan == p {
		return nil
	}
	for _, buffers := range s.buffers {
		clear(buffers)
	}
	s.plan, s.arena.used, s.buffers = nil, 0, grown(s.buffers, len(p.seams))
	for seam, touched := range p.seams {
		s.buffers[seam] = grown(s.buffers[seam], len(p.lives))
		for i := range p.lives {
			rows := touched[i].Hull()
			b, err := s.arena.take(&p.lives[i], max(rows.Hi-rows.Lo, 1))
			if err != nil {
				return err
			}
			b.first = rows.Lo
			s.buffers[seam][i] = b
		}
	}
	s.plan = p
	return nil
}

// grown returns s with at least n elements.
func grown[T any](s []T, n int) []T {
	if len(s) >= n {
		return s
	}
	return append(s, make([]T, n-len(s))...)
}
