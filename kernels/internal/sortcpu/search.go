package sortcpu

import (
	"context"
	"sync/atomic"

	"github.com/troika/troika/kernels/internal/sortkey"
)

// A search sets each at[i] to the number of keys that rank below what wanted[i]
// seeks. If the keys are out of order it is some number from 0 to their count.
//
// Searches advance in batches, a step at a time and with no branch on what they
// read, so that the processor waits for many cache misses at once.
const batch = 64

// A thread takes lookupChunk searches at a time.
const lookupChunk = 2048

// Lookups divides searches among threads, and gives search the chunks that cannot be merged with the keys.
func Lookups[W sortkey.Word](ctx context.Context, p Pool, keys []W, c sortkey.Code[W], wanted []W, at []int, search func(wanted []W, at []int)) error {
	var stopped atomic.Bool
	p.Parallel((len(wanted)+lookupChunk-1)/lookupChunk, func(i int) {
		if ctx.Err() != nil {
			stopped.Store(true)
			return
		}
		lo, hi := i*lookupChunk, min((i+1)*lookupChunk, len(wanted))
		if !merge(keys, c, wanted[lo:hi], at[lo:hi]) {
			search(wanted[lo:hi], at[lo:hi])
		}
	})
	if stopped.Load() {
		return ctx.Err()
	}
	return nil
}

// Binary is binary search on the caller's thread.
func Binary[W sortkey.Word](keys []W, c sortkey.Code[W], wanted []W, at []int) {
	var buffer [batch]W
	for len(wanted) > 0 {
		ranks := buffer[:min(len(wanted), batch)]
		for i := range ranks {
			ranks[i], at[i] = c.Sought(wanted[i]), 0
		}
		bisect(keys, c, len(keys), ranks, at)
		wanted, at = wanted[len(ranks):], at[len(ranks):]
	}
}

// bisect advances each at[i] past those of the next n keys that are below ranks[i].
func bisect[W sortkey.Word](keys []W, c sortkey.Code[W], n int, ranks []W, at []int) {
	at = at[:len(ranks)]
	var buffer [batch]W
	probed := buffer[:len(ranks)]
	for n > 0 {
		// Exact halves of a power of two would all fall in one set of the cache.
		step := (n+1)/2 - n/128
		for i, from := range at {
			probed[i] = keys[from+step-1]
		}
		for i, rank := range ranks {
			at[i] += step & -count(c.Rank(probed[i]) < rank)
		}
		n -= step
	}
}

// Interpolation is interpolation search on the caller's thread. A search that
// has not ended in half the steps of a binary one goes on by halving. It returns
// the number of keys that it probed.
func Interpolation[W sortkey.Word](keys []W, c sortkey.Code[W], wanted []W, at []int) (probes int) {
	if len(keys) == 0 {
		clear(at)
		return 0
	}
	// Side 0 of a bracket is below the rank sought, and side 1 is not.
	type bracket struct {
		query, probe int
		sought       W
		place        [2]int
		rank         [2]W
	}
	var buffer [batch]bracket
	var probed [batch]W
	whole := bracket{place: [2]int{0, len(keys) - 1}, rank: [2]W{c.Rank(keys[0]), c.Rank(keys[len(keys)-1])}}
	for next := 0; next < len(wanted); {
		open := buffer[:0]
		for ; next < len(wanted) && len(open) < batch; next++ {
			switch whole.query, whole.sought = next, c.Sought(wanted[next]); {
			case whole.sought <= whole.rank[0]:
				at[next] = 0
			case whole.sought > whole.rank[1]:
				at[next] = len(keys)
			default:
				open = append(open, whole)
			}
		}
		for guesses := sortkey.Guesses(len(keys)); len(open) > 0; guesses-- {
			for i := range open {
				b, fraction := &open[i], 0.5
				if guesses > 0 {
					fraction = distance(b.rank[0], b.sought) / distance(b.rank[0], b.rank[1])
				}
				width := b.place[1] - b.place[0]
				b.probe = b.place[0] + max(min(int(fraction*float64(width)), width-1), 1)
			}
			for i := range open {
				probed[i] = keys[open[i].probe]
			}
			probes += len(open)
			left := 0
			for i := range open {
				b, rank := &open[i], c.Rank(probed[i])
				side := count(rank >= b.sought)
				b.place[side], b.rank[side] = b.probe, rank
				at[b.query] = b.place[1]
				more := count(b.place[1]-b.place[0] > 1)
				open[left] = *b
				left += more
			}
			open = open[:left]
		}
	}
	return probes
}

// distance returns half of hi - lo.
func distance[W sortkey.Word](lo, hi W) float64 {
	gap := uint64(int64(hi) - int64(lo))
	return float64(int64(gap>>1)) + float64(int64(gap&1))/2
}
