package ranks

import (
	"slices"

	"github.com/troika/troika/balance"
	"github.com/troika/troika/internal/runtime/execute"
)

const (
	// maxCandidates is the most chains that compete for the lead.
	maxCandidates = 256
	// A chain that has taken takeOver times as long as the leader leads in its place.
	takeOver = 2
	// A rank's memory is finite, so none has more than maxShare, or evenShares times an even share.
	maxShare, evenShares = 0.8, 3.0
)

// leaders decides, on rank 0, the ranks' shares. Were each loop to have its own, rows would
// cross the network at every change of loop, so the chain that has taken most time chooses for all.
type leaders struct {
	chains map[chainKey]*candidate
	lead   *candidate
	split  balance.Plan
	asked  *candidate // for the round under way
}

type chainKey struct{ loop, signature string }

type candidate struct {
	seconds  float64 // from its second round on, since a first touches new memory
	balancer balance.Balancer
}

// timing is one rank's seconds in a round.
type timing struct {
	busy, waiting float64
	trying        bool // it had a setting that may be poor
}

// ask returns new shares for a round, or nil to keep the present ones.
func (l *leaders) ask(x *execute.Executor, present []float64, left int) (shares []float64, settled bool) {
	b := x.Chain
	l.asked = nil
	if l.lead == nil || l.lead != l.chains[chainKey{x.Loop, b.Signature}] || b.Points < x.Thresholds.RankPoints {
		return nil, true
	}
	limits := slices.Repeat([]float64{min(maxShare, evenShares/float64(len(present)))}, len(present))
	l.asked = l.lead
	l.split = l.lead.balancer.Ask(balance.Problem{Size: float64(b.Points), Rows: b.Main.Box.Hi[0] - b.Main.Box.Lo[0], Steps: left, Limits: limits})
	l.split.Changed = !slices.Equal(l.split.Shares, present)
	if l.split.Changed {
		shares = l.split.Shares
	}
	return shares, l.split.Settled
}

// tell takes in a round.
func (l *leaders) tell(x *execute.Executor, timings []timing, steps int) {
	round, trying := balance.Round{Steps: steps}, false
	for _, t := range timings {
		round.Seconds, trying = append(round.Seconds, t.busy/float64(steps)), trying || t.trying
	}
	slowest := slices.Max(round.Seconds)
	if l.split.Changed { // the slowest rank waited only for rows
		round.Moving = timings[slices.Index(round.Seconds, slowest)].waiting
	}
	if l.asked != nil && !trying {
		l.asked.balancer.Tell(round)
	}

	key := chainKey{x.Loop, x.Chain.Signature}
	switch c := l.chains[key]; {
	case x.Chain.Points < x.Thresholds.RankPoints || x.Chain.Aliased:
	case c != nil:
		c.seconds += slowest * float64(steps)
		if l.lead == nil || c.seconds > takeOver*l.lead.seconds {
			l.lead = c
		}
	case l.chains == nil:
		l.chains = map[chainKey]*candidate{key: {}}
	case len(l.chains) < maxCandidates:
		l.chains[key] = &candidate{}
	}
}
