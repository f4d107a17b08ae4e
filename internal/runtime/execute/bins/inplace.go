package bins

import (
	"cmp"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/speed"
)

const (
	// Until they have been timed, the loops that accumulate in place are taken to need
	// operationSeconds for each operation, and the usual loops to be vectorGain times as fast.
	operationSeconds, vectorGain = 40e-12, 4
	// With bins of their own, a term takes listSeconds to be listed and settled, and a call startSeconds to ready them.
	listSeconds, startSeconds = 15e-9, 300e-9
	// A copy of the arrays takes copyByteSeconds for each byte to be emptied and merged, and its thread forkSeconds to join in.
	copyByteSeconds, forkSeconds = 0.3e-9, 3e-6
	// The way that has lost is timed again after retryFactor times as long as it took.
	retryFactor = 100
)

// InPlace decides whether a call accumulates straight in its arrays, and in copies of them. That spares it
// the bins of each thread and their wide words, but its loops have no vectors.
type InPlace struct {
	Speed      speed.Estimate // of a point
	Copies     Copies
	sinceRetry float64 // estimated seconds of the runs since an estimate last expired
}

// Threads returns on how many of some threads a call had best run in place, or 0 if the usual loops are faster, given
// their estimate for a point. Now and then it expires the loser's, so that it is tried again.
func (p *InPlace) Threads(o *chain.Op, stores []*memory.Store, all *Accumulators, threads int, usual *speed.Estimate) int {
	pace, usualPace := p.paces(o.Kernel, *usual)
	own, inPlace := bestThreads(o, stores, pace*float64(o.Points), threads)
	shared := usualPace*float64(o.Points)/float64(threads) + all.settleSeconds(o, threads)
	loser := usual
	if pace == 0 || inPlace >= shared {
		own, loser = 0, &p.Speed
	}
	if p.sinceRetry += min(inPlace, shared); p.sinceRetry > retryFactor*max(inPlace, shared) {
		p.sinceRetry = 0
		loser.Expire()
	}
	return own
}

// bestThreads returns the number of threads that ends soonest, and when, given the seconds that one takes.
func bestThreads(o *chain.Op, stores []*memory.Store, alone float64, most int) (threads int, seconds float64) {
	bytes := 1
	for _, arg := range o.Facts.Bins {
		bytes += stores[arg].Bytes()
	}
	threads, seconds = 1, alone
	for n := 2; n <= min(most, 1+keptBytes/bytes, o.Points) && alone > forkSeconds; n++ {
		if s := (alone+float64((n-1)*bytes)*copyByteSeconds)/float64(n) + float64(n-1)*forkSeconds; s < seconds {
			threads, seconds = n, s
		}
	}
	return threads, seconds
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
