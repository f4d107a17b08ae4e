package host

import (
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
)

// gather is what a group of tiles needs for a stage that has a chain.Op.Gather. The elements that
// its kernel will read are listed ahead, each tile saves those that fall in it, and the kernel runs
// after the tiles, with the saved values put back for the while.
type gather struct {
	elements [][]int // by array of the kernel, in rising order; they may be an earlier stage's
	own      [][]int
	saved    [][]byte // by array of the pass
}

// gathers reports whether a piece is run that way.
func (h *Runner) gathers(p *work.Piece) bool { return p.Gather != nil && h.Settles }

// listReads prepares a stage's gather. It fails if the kernel may fault.
func (h *Runner) listReads(stage int) bool {
	s := &h.scatters
	p, g := &s.pieces[stage], &s.gathers[stage]
	if last := s.lastWithSameReads(stage); last >= 0 {
		g.elements = s.gathers[last].elements
	} else if !g.inspect(p) {
		return false
	}
	for i, arg := range p.Gather.Arrays {
		if i == len(g.saved) {
			g.saved = append(g.saved, nil)
		}
		bytes := len(g.elements[arg]) * p.Stores[arg].ElemSize
		g.saved[i] = slices.Grow(g.saved[i][:0], bytes)[:bytes]
	}
	return true
}

// lastWithSameReads returns the call's stage before a given one, if that reads the same elements, or -1.
func (s *scatters) lastWithSameReads(stage int) int {
	p := &s.pieces[stage]
	for last := stage - 1; last >= 0; last-- {
		if q := &s.pieces[last]; q.Op == p.Op {
			changed := func(word int) bool { return p.Loaded[word] != q.Loaded[word] }
			if !p.Part.Equal(&q.Part) || slices.ContainsFunc(p.Kernel.Reads.Words, changed) {
				break
			}
			return last
		}
	}
	return -1
}

func (g *gather) inspect(p *work.Piece) bool {
	g.own = slices.Grow(g.own[:0], len(p.IDs))[:len(p.IDs)]
	for arg := range g.own {
		g.own[arg] = g.own[arg][:0]
	}
	span := p.Part.Span()
	p.Kernel.Reads.Trace(&p.Frame, &span, &abi.Trace{Listed: g.own})
	for _, arg := range p.Gather.Arrays {
		slices.Sort(g.own[arg])
		g.own[arg] = slices.Compact(g.own[arg])
	}
	g.elements = g.own
	return span.Fault == 0
}

// gather saves those of a stage's elements that fall in a box.
func (t *thread) gather(stage int, box *footprint.Box) {
	p, g := &t.host.pieces[stage], &t.host.scatters.gathers[stage]
	for i, arg := range p.Gather.Arrays {
		from, elements := &p.Stores[arg].Block, g.elements[arg]
		row := p.Arrays[arg].Len / from.Len[0]
		n, _ := slices.BinarySearch(elements, box.Lo[0]*row)
		for ; n < len(elements) && elements[n] < box.Hi[0]*row; n++ {
			if holds(box, &from.Layout, elements[n]) {
				t.flush()
				copy(g.saved[i][n*from.ElemSize:], bytesOf(from, elements[n]))
			}
		}
	}
}

// holds reports whether an element is in a box on every axis but the first.
func holds(box *footprint.Box, l *footprint.Layout, element int) bool {
	for axis := box.Rank - 1; axis > 0; axis-- {
		if i := element % l.Len[axis]; i < box.Lo[axis] || i >= box.Hi[axis] {
			return false
		}
		element /= l.Len[axis]
	}
	return true
}

func bytesOf(b *memory.Block, element int) []byte {
	return memory.BytesAt(unsafe.Add(b.Data, b.Offset(element)), b.ElemSize)
}

// runBehind runs the gathers among the first n stages, once the tiles are done.
func (h *Runner) runBehind(n int) {
	s, t := &h.scatters, h.threads[0]
	for stage := 0; stage < n && !h.failed.Load(); stage++ {
		p, g := &s.pieces[stage], &s.gathers[stage]
		if !h.gathers(p) {
			continue
		}
		for i := range p.Gather.Arrays {
			g.exchange(p, i)
		}
		t.emit(p.Stage, &p.Part)
		t.flush()
		for i := range slices.Backward(p.Gather.Arrays) { // an array may be passed twice
			g.exchange(p, i)
		}
	}
}

// exchange swaps the saved values of the pass's ith array with those that it holds.
func (g *gather) exchange(p *work.Piece, i int) {
	arg := p.Gather.Arrays[i]
	block := &p.Stores[arg].Block
	for n, element := range g.elements[arg] {
		now, saved := bytesOf(block, element), g.saved[i][n*block.ElemSize:]
		for at := range now {
			now[at], saved[at] = saved[at], now[at]
		}
	}
}
