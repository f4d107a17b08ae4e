package levels

import (
	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
)

const (
	// A block has about blockSeconds of work, which is also what it costs to start a level.
	blockSeconds = 1e-6
	maxBlocks    = 1 << 24
	// An array with more than maxSparseness elements for each operation of a call is not worth marking.
	maxSparseness = 4
)

// Schedule has the blocks of a box, level by level. It never changes.
type Schedule struct {
	Rows   int       // of a block, on the first axis
	Levels [][]int32 // the blocks' numbers, in rising order
}

// repays reports whether so many threads would be clearly faster than one.
func (s *Schedule) repays(threads int) bool {
	blocks, turns := 0, 0
	for _, level := range s.Levels {
		blocks, turns = blocks+len(level), turns+1+footprint.CeilDiv(len(level), threads)
	}
	return 3*turns < 2*blocks
}

// inspect schedules a piece that takes so long on one thread. It returns nil if the call would
// fault, or its arrays are too large to mark.
func inspect(p *work.Piece, seconds float64) *Schedule {
	trace := abi.Trace{Marks: make([][]abi.Mark, len(p.Arrays))}
	for arg, a := range p.Arrays {
		if !p.Facts.Writes[arg] || p.Kernel.Arrays[arg].Bins {
			continue
		}
		if float64(a.Len) > maxSparseness*float64(p.Part.Points())*float64(max(p.Kernel.Cost, 1)) {
			return nil
		}
		trace.Marks[arg] = make([]abi.Mark, a.Len)
	}
	box := &p.Part
	s := &Schedule{Rows: 1} // a power of two, since data often comes in such groups
	for s.Rows < box.Len(0) && (float64(s.Rows)*seconds < blockSeconds*float64(box.Len(0)) || box.Len(0)/s.Rows > maxBlocks) {
		s.Rows *= 2
	}
	for number := range footprint.CeilDiv(box.Len(0), s.Rows) {
		block := box.Turns(0, number*s.Rows, (number+1)*s.Rows)
		span := block.Span()
		trace.Level = 1
		for _, trace.Settled = range [...]bool{false, true} {
			p.Kernel.InOrder.Inspector.Trace(&p.Frame, &span, &trace)
		}
		if span.Fault != 0 {
			return nil
		}
		if int(trace.Level) > len(s.Levels) {
			s.Levels = append(s.Levels, nil)
		}
		s.Levels[trace.Level-1] = append(s.Levels[trace.Level-1], int32(number))
	}
	return s
}
