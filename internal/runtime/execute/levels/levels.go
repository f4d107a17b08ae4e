// Package levels schedules an ordered call whose dependences are set by index arrays. It cuts
// the first axis into blocks, and inspects which of those touch each other's elements. The
// blocks of one level can then run side by side, for as long as the index arrays stay the same.
package levels

import (
	"cmp"
	"hash/maphash"
	"math"
	"slices"
	"sync"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/timeline"
)

const (
	// An inspection costs about as much as runsToRepay runs of a light kernel, so it waits until
	// a call has been made so often with the same index arrays.
	runsToRepay = 3
	// A call that takes heavyRatio times as long as its inspection is inspected at once.
	heavyRatio = 8
	// Until an inspection has been timed, these are its seconds for a point and for an element's
	// mark. operationSeconds is likewise for a kernel's operation.
	pointSeconds, markSeconds, operationSeconds = 10e-9, 0.5e-9, 0.25e-9
	// After a look that was of no use, up to maxSkips calls go by without one.
	maxSkips = 64
	// maxRecords is the most calls that are remembered for one index array.
	maxRecords = 16
)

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

	mu        sync.Mutex
	inputs    []uint64 // all else that the schedule depends on
	runs      int      // with those
	inspected bool     // likewise
	schedule  *Schedule
	seconds   float64 // of an inspection

	skips, nextSkips int
}

// Schedule returns one for a piece, whose arrays are current on the host, or nil if it is best
// run on one of so many threads. rewritten says that the piece's chain writes an index array.
func (c *Cache) Schedule(p *work.Piece, threads int, rewritten bool) *Schedule {
	r := c.recordOf(p)
	r.mu.Lock()
	defer r.mu.Unlock()
	seconds := float64(p.Part.Points()) * cmp.Or(p.Speed.Pace(), operationSeconds*float64(max(p.Kernel.Cost, 1)))
	heavy := (p.Speed.Pace() > 0 || p.Kernel.Work == abi.WorkFixed) && seconds >= heavyRatio*r.seconds
	if rewritten && !heavy {
		return nil
	}
	if r.skips > 0 {
		r.skips--
		return nil
	}
	if rewritten {
		r.inputs, r.runs, r.inspected = nil, 0, false
	} else if inputs := inputsOf(p); !slices.Equal(inputs, r.inputs) {
		if r.inputs != nil && r.runs <= runsToRepay && !heavy {
			r.backOff()
		}
		r.inputs, r.runs, r.inspected = inputs, 0, false
	}
	if r.runs++; !r.inspected {
		if r.runs < runsToRepay && !heavy {
			return nil
		}
		began := timeline.Seconds()
		r.schedule, r.inspected = inspect(p, seconds), true
		r.seconds = timeline.Seconds() - began
	}
	if r.schedule == nil || !r.schedule.repays(threads) {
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
		*records = append((*records)[max(len(*records)+1-maxRecords, 0):], &record{kernel: p.Kernel, box: p.Part, seconds: guessInspection(p)})
		at = len(*records) - 1
	}
	return (*records)[at]
}

// guessInspection returns the seconds that one may take.
func guessInspection(p *work.Piece) float64 {
	if p.Kernel.InOrder.Inspector.HasLoop {
		return math.Inf(1)
	}
	seconds := pointSeconds * float64(p.Part.Points())
	for arg, a := range p.Arrays {
		if p.Facts.Writes[arg] {
			seconds += markSeconds * float64(a.Len)
		}
	}
	return seconds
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
