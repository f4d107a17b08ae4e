package policy

import "sync/atomic"

// tally counts the work that one site has done for a loop.
type tally struct{ points, rows int64 }

// briefTally counts the host's steps, rows and points in rounds that are not timed. They
// share one word, since each atomic operation is some 4% of the briefest round.
type briefTally struct{ word atomic.Uint64 }

// The widths of a briefTally's fields, from the highest.
const stepBits, rowBits, pointBits = 14, 24, 26

func unpack(word uint64) (steps, rows, points int) {
	return int(word >> (rowBits + pointBits)), int(word >> pointBits % (1 << rowBits)), int(word % (1 << pointBits))
}

// add reports whether it could count a round. If not, the caller must.
func (b *briefTally) add(steps, rows, points int) bool {
	before := b.word.Load()
	s, r, p := unpack(before)
	s, r, p = s+steps, r+rows, p+points
	fits := s < 1<<stepBits && r < 1<<rowBits && p < 1<<pointBits
	return fits && b.word.CompareAndSwap(before, (uint64(s)<<rowBits|uint64(r))<<pointBits|uint64(p))
}

// emptyBrief empties the brief tally into the others. The caller holds mu.
func (l *Loop) emptyBrief() {
	steps, rows, points := unpack(l.brief.word.Swap(0))
	l.steps += int64(steps)
	l.host.rows += int64(rows)
	l.host.points += int64(points)
}
