package bins

import (
	"cmp"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/speed"
)

const (
	// Until they have been timed, the loops that accumulate in place are taken to need
	// operationSeconds for each operation, and the usual loops to be vectorGain times as fast.
	operationSeconds, vectorGain = 40e-12, 4
	// With bins of their own, a term takes listSeconds to be listed and settled, and a call startSeconds to ready them.
	listSeconds, startSeconds = 15e-9, 300e-9
	// The way that has lost is timed again after retryFactor times as long as it took.
	retryFactor = 100
)

// InPlace decides whether a call accumulates straight in its arrays, on one thread. That spares
// it the bins of each thread, and wins unless there are several terms for each bin.
type InPlace struct {
	Speed      speed.Estimate // of a point
	sinceRetry float64        // estimated seconds of the runs since an estimate last expired
}

// Wins reports whether a call had better run in place than on so many threads, given the
// estimate for a point on one of those. Now and then it expires the loser's, so that it is tried again.
func (p *InPlace) Wins(o *chain.Op, all *Accumulators, threads int, usual *speed.Estimate) bool {
	pace, usualPace := p.paces(o.Kernel, *usual)
	alone := pace * float64(o.Points)
	shared := usualPace*float64(o.Points)/float64(threads) + all.settleSeconds(o, threads)
	wins, loser := pace > 0 && alone < shared, &p.Speed
	if wins {
		loser = usual
	}
	if p.sinceRetry += min(alone, shared); p.sinceRetry > retryFactor*max(alone, shared) {
		p.sinceRetry = 0
		loser.Expire()
	}
	return wins
}

// paces returns the seconds for a point, in place and in the usual loops, or zeros if there is no
// telling. A first timing is taken cold, so a guess stands until there is a second.
func (p *InPlace) paces(k *abi.Kernel, usual speed.Estimate) (pace, usualPace float64) {
	if k.Work == abi.WorkFixed {
		pace = settledOr(p.Speed, operationSeconds*float64(k.Cost))
		return pace, settledOr(usual, pace/vectorGain)
	}
	pace = settledOr(p.Speed, cmp.Or(usual.Pace(), p.Speed.Pace())) // a few points may each be long
	return pace, settledOr(usual, pace)
}

func settledOr(e speed.Estimate, guess float64) float64 {
	if e.Settled() {
		return e.Pace()
	}
	return guess
}

// settleSeconds estimates what it costs a call to keep sums for so many threads, and to settle them.
func (all *Accumulators) settleSeconds(o *chain.Op, threads int) float64 {
	all.Describe(o)
	seconds := startSeconds
	for i := range *all {
		if a := &(*all)[i]; a.staysListed(o) {
			seconds += listSeconds * float64(o.Points*len(a.format.Fields))
		} else {
			seconds += float64(threads) * a.joinSeconds()
		}
	}
	return seconds
}
