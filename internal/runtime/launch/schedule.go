package launch

import (
	"iter"
	"math"

	"github.com/troika/troika/internal/runtime/footprint"
)

const (
	// EnoughThreads is the fewest threads at once that may be worth a GPU.
	EnoughThreads = 1024

	// A launch gives a thread about launchCost operations, which keeps it far from a
	// watchdog's limit. A point waits for memory, and so counts for at least leastCost.
	launchCost, leastCost = 1 << 18, 16
)

// schedule shares out points that depend on each other, for c/ordered.c.
//
// There is a thread for each index of the threaded axes. It takes the points along the other
// axes in loop order, a run of them in each round. A block's threads wait for each other after
// a round, but blocks do so only between launches.
type schedule struct {
	threaded        int  // a bit for each axis
	threads, points int  // points for each thread
	run             int  // points in a round
	skew            int  // rounds by which a thread trails the one before
	width           int  // threads that can work at once
	linked          bool // threads depend on each other

	// Set by divide.
	blockSize, blocks int
	rounds            int // in a launch
	delay             int // further rounds by which a block trails the one before
}

// Width returns how many of a device's threads can work at once on an ordered call.
// Cost is its kernel's.
func Width(order *footprint.Order, box *footprint.Box, cost int) int {
	return newSchedule(order, box, cost).width
}

// longestRun returns the most points that a thread takes in a launch.
func longestRun(cost int) int { return max(launchCost/max(cost, leastCost), 1) }

// newSchedule tries lines, steps and a wavefront, in that order, until it has enough threads.
func newSchedule(order *footprint.Order, box *footprint.Box, cost int) schedule {
	longest := longestRun(cost)
	if way := order.Way(box); way != footprint.Lines && way != footprint.Wavefront && way != footprint.Steps {
		return threadedOn(box, longest, func(int) bool { return false })
	}
	best := threadedOn(box, longest, func(axis int) bool { return !order.Crosses[axis] })
	consider := func(s schedule) {
		if s.linked = true; best.width < EnoughThreads && s.width > best.width {
			best = s
		}
	}
	consider(threadedOn(box, 1, func(axis int) bool { return axis > order.LastCarrier(box.Rank) }))

	// In a wavefront, a round is one index of the second axis.
	if lag := order.Lag[0]; box.Rank > 1 && lag != footprint.NoLag {
		s := threadedOn(box, 1, func(axis int) bool { return axis == 0 })
		s.run, s.skew = s.points/box.Len(1), lag+1
		if s.width = min(s.threads, ceilDiv(box.Len(1), s.skew)); s.run <= longest {
			consider(s)
		}
	}
	return best
}

func threadedOn(box *footprint.Box, run int, threaded func(axis int) bool) schedule {
	s := schedule{threads: 1, points: 1, run: run}
	for axis := range box.Rank {
		if threaded(axis) {
			s.threaded, s.threads = s.threaded|1<<axis, s.threads*box.Len(axis)
		} else {
			s.points *= box.Len(axis)
		}
	}
	s.width = s.threads
	return s
}

// divide groups the threads in blocks, and the rounds in launches.
func (s *schedule) divide(blockSize, cost int) {
	s.blockSize, s.blocks, s.rounds = blockSize, ceilDiv(s.threads, blockSize), 1
	most := max(longestRun(cost)/s.run, 1)
	switch {
	case s.linked && s.blocks == 1:
		s.rounds = min(most, s.ends(0))
	case s.skew > 0:
		// A block depends only on those before it, so it is enough to stay a launch behind them.
		s.rounds = min(most, blockSize)
		s.delay = s.rounds
	}
}

// begins returns the first round in which a block has work.
func (s *schedule) begins(block int) int { return (s.delay + s.skew*s.blockSize) * block }

// ends returns the round after its last.
func (s *schedule) ends(block int) int {
	lastThread := min((block+1)*s.blockSize, s.threads) - 1
	return s.delay*block + s.skew*lastThread + ceilDiv(s.points, s.run)
}

// launches yields the first round of each launch, and the blocks that have work in it.
func (s *schedule) launches() iter.Seq2[int, span] {
	most := math.MaxInt32 / s.blockSize // some devices count a launch's threads in 32 bits
	return func(yield func(int, span) bool) {
		var busy span
		for round := 0; round < s.ends(s.blocks-1); round += s.rounds {
			for s.ends(busy.Lo) <= round {
				busy.Lo++
			}
			for busy.Hi < s.blocks && s.begins(busy.Hi) < round+s.rounds {
				busy.Hi++
			}
			for first := busy.Lo; first < busy.Hi; first += most {
				if !yield(round, span{first, min(first+most, busy.Hi)}) {
					return
				}
			}
		}
	}
}

func (s *schedule) appendTo(a args) args {
	return a.i64(s.threaded, s.threads, s.points, s.run, s.rounds, s.skew, s.delay)
}
