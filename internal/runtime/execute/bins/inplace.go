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
	// Loops in place that have lost are timed again after retryFactor times as long as they took.
	retryFactor = 100
)

// InPlace decides whether a call accumulates straight in its arrays, on one thread. That spares
// it the bins of each thread, and wins unless there are several terms for each bin.
type InPlace struct {
	Speed speed.Estimate // of a point
	idle  float64        // estimated seconds of the runs that have gone the other way, since Speed last expired
}

// Wins reports whether a call had better run in place than on so many threads, given the
// estimate for a point on one of those.
func (p *InPlace) Wins(o *chain.Op, all *Accumulators, threads int, usual speed.Estimate) bool {
	pace, usualPace := p.paces(o.Kernel, usual)
	alone := pace * float64(o.Points)
	shared := usualPace*float64(o.Points)/float64(threads) + all.settleSeconds(o, threads)
	if pace > 0 && alone < shared {
		return true
	}
	if p.idle += shared; p.idle > retryFactor*alone {
		p.idle = 0
		p.Speed.Expire()
	}
	return false
}

// paces returns the seconds for a point, in place and in the usual loops, or zeros if there is no
// telling. A first timing is taken cold, so a guess stands until there is a second.
func (p *InPlace) paces(k *abi.Kernel, usual speed.Estimate) (pace, usualPace float64) {
	fixed := k.Work == abi.WorkFixed
	switch {
	case p.Speed.Settled():
		pace = p.Speed.Pace()
	case fixed:
		pace = operationSeconds * float64(k.Cost)
	default: // a few points may each be long
		pace = cmp.Or(usual.Pace(), p.Speed.Pace())
	}
	if fixed && !usual.Settled() {
		return pace, pace / vectorGain
	}
	return pace, cmp.Or(usual.Pace(), pace/vectorGain)
}

// settleSeconds estimates what it costs a call to keep sums for so many threads, and to settle them.
func (all *Accumulators) settleSeconds(o *chain.Op, threads int) float64 {
	all.Describe(o)
	seconds := startSeconds
	for i := range *all {
		if a := &(*all)[i]; a.lists(o) && !a.overflowed {
			seconds += listSeconds * float64(o.Points*len(a.format.Fields))
		} else {
			seconds += float64(threads) * a.joinSeconds()
		}
	}
	return seconds
}
