// Package levels schedules an ordered call whose dependences are set by index arrays. It cuts
// the first axis into blocks, and inspects which of those touch each other's elements. The
// blocks of one level can then run side by side, for as long as the index arrays stay the same.
package levels

import (
	"hash/maphash"
	"slices"
	"sync"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
)

const (
	// A box is cut into up to maxBlocks, of at least minPoints.
	maxBlocks, minPoints = 1024, 32
	// An inspection costs about as much as runsToRepay runs, so it waits until a call has been
	// made so often with the same index arrays.
	runsToRepay = 3
	// After a look that was of no use, up to maxSkips calls go by without one.
	maxSkips = 64
	// maxRecords is the most calls that are remembered for one index array.
	maxRecords = 16
	// An array with more than maxSparseness elements for each operation of a call is not worth marking.
	maxSparseness = 4
)

// Schedule has, level by level, the blocks of a box. It never changes.
type Schedule [][]footprint.Box

// Repays reports whether so many threads would be clearly faster than one.
func (s Schedule) Repays(threads int) bool {
	blocks, turns := 0, 0
	for _, level := range s {
		blocks, turns = blocks+len(level), turns+footprint.CeilDiv(len(level), threads)
	}
	return 3*turns < 2*blocks
}

// Cache keeps the schedules of a runtime, by the first index array of their calls. It keeps
// no array alive. The zero value is ready, and it is safe for concurrent use.
type Cache struct {
	mu      sync.Mutex
	records memory.Table[[]*record]
}

// record is what is known of the calls of one kernel over one box.
type record struct {
	kernel *abi.Kernel
	box    footprint.Box

	mu       sync.Mutex
	inputs   []uint64 // all else that the schedule depends on
	runs     int      // with those
	schedule Schedule

	skips, nextSkips int
}

// Schedule returns one for a piece, whose arrays are current on the host, or nil if it is best
// run on one of so many threads.
func (c *Cache) Schedule(p *work.Piece, threads int) Schedule {
	r := c.recordOf(p)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.skips > 0 {
		r.skips--
		return nil
	}
	if inputs := inputsOf(p); !slices.Equal(inputs, r.inputs) {
		if r.inputs != nil && r.runs <= runsToRepay {
			r.backOff()
		}
		r.inputs, r.runs, r.schedule = inputs, 0, nil
	}
	if r.runs++; r.runs < runsToRepay {
		return nil
	}
	if r.runs == runsToRepay {
		r.schedule = inspect(p)
	}
	if !r.schedule.Repays(threads) {
		r.backOff()
		return nil
	}
	r.nextSkips = 0
	return r.schedule
}

func (r *record) backOff() { r.skips, r.nextSkips = r.nextSkips, min(2*r.nextSkips+1, maxSkips) }

func (c *Cache) recordOf(p *work.Piece) *record {
	c.mu.Lock()
	defer c.mu.Unlock()
	records := c.records.At(p.Arrays[p.Kernel.InOrder.Inspector.Arrays[0]])
	at := slices.IndexFunc(*records, func(r *record) bool { return r.kernel == p.Kernel && r.box == p.Part })
	if at < 0 {
		*records = append((*records)[max(len(*records)+1-maxRecords, 0):], &record{kernel: p.Kernel, box: p.Part})
		at = len(*records) - 1
	}
	return (*records)[at]
}

var seed = maphash.MakeSeed()

// inputsOf returns numbers that differ whenever an inspection's outcome may.
func inputsOf(p *work.Piece) (inputs []uint64) {
	inspector := p.Kernel.InOrder.Inspector
	for _, word := range inspector.Words {
		inputs = append(inputs, p.Loaded[word])
	}
	for _, a := range p.Arrays {
		for _, n := range a.Dims() {
			inputs = append(inputs, uint64(n))
		}
	}
	for _, arg := range inspector.Arrays {
		a, s := p.Arrays[arg], p.Stores[arg]
		if !s.Wrapped() && s.Spread.Everywhere() {
			inputs = append(inputs, a.ID(), a.Writes())
			continue
		}
		var digest maphash.Hash // its owner edits it, or other ranks send rows, with no lock for writing
		digest.SetSeed(seed)
		_ = s.EachRun(0, a.Len, func(_ int, run []byte) error {
			_, err := digest.Write(run)
			return err
		})
		inputs = append(inputs, 0, digest.Sum64())
	}
	return inputs
}

// inspect returns nil if the call would fault, or its arrays are too large to mark.
func inspect(p *work.Piece) (s Schedule) {
	trace := abi.Trace{Marks: make([][]abi.Mark, len(p.Arrays))}
	for arg, a := range p.Arrays {
		if !p.Facts.Writes[arg] || p.Kernel.Arrays[arg].Bins {
			continue
		}
		if float64(a.Len) > maxSparseness*p.Work() {
			return nil
		}
		trace.Marks[arg] = make([]abi.Mark, a.Len)
	}
	box := &p.Part
	rows := max(footprint.CeilDiv(box.Len(0), maxBlocks), minPoints*box.Len(0)/box.Points(), 1)
	for first := 0; first < box.Len(0); first += rows {
		block := box.Turns(0, first, first+rows)
		span := abi.Span{Lo: block.Lo, Hi: block.Hi, Checker: block.Checker}
		trace.Level = 1
		for _, trace.Settled = range []bool{false, true} {
			p.Kernel.InOrder.Inspector.Trace(&p.Frame, &span, &trace)
		}
		if span.Fault != 0 {
			return nil
		}
		if int(trace.Level) > len(s) {
			s = append(s, nil)
		}
		s[trace.Level-1] = append(s[trace.Level-1], block)
	}
	return s
}
