package hybrid

import (
	"slices"

	"github.com/troika/troika/balance"
)

// worthRanks is the fewest points in a step that can be timed well enough to move
// rows between ranks.
var worthRanks = 1 << 16

// leaders decides, on rank 0, the ranks' shares. Were each loop to have its own,
// rows would cross the network at every change of loop, so the chain that has
// taken most time chooses for all.
type leaders struct {
	chains map[*chain]*candidate
	lead   *candidate
	plan   balance.Plan
	asked  *candidate // for the round under way
}

type candidate struct {
	seconds  float64 // from its second round on, since a first touches new memory
	balancer balance.Balancer
}

// rankTiming is one rank's seconds in a round.
type rankTiming struct {
	busy, waiting float64
	tuning        bool // it was trying a setting that may be poor
}

// ask returns new shares for a round of p, or nil to keep the present ones.
func (l *leaders) ask(p *plan, present []float64, left int) (shares []float64, settled bool) {
	if l.asked = nil; l.lead == nil || l.lead != l.chains[p.learner.chain] || p.points < worthRanks {
		return nil, true
	}
	// A rank's memory is finite, and none is ever to hold a whole array.
	limit := min(0.8, 3/float64(len(present)))
	l.asked, l.plan = l.lead, l.lead.balancer.Ask(balance.Problem{
		Size: float64(p.points), Rows: p.main.box.Hi[0] - p.main.box.Lo[0], Steps: left, Limits: slices.Repeat([]float64{limit}, len(present)),
	})
	if l.plan.Changed = !slices.Equal(l.plan.Shares, present); l.plan.Changed {
		shares = l.plan.Shares
	}
	return shares, l.plan.Settled
}

// tell takes in a round of p.
func (l *leaders) tell(p *plan, timings []rankTiming, steps int) {
	round, tuning := balance.Round{Steps: steps}, false
	for _, t := range timings {
		round.Seconds, tuning = append(round.Seconds, t.busy/float64(steps)), tuning || t.tuning
	}
	if l.plan.Changed { // the slowest rank waited only for rows
		round.Moving = timings[slices.Index(round.Seconds, slices.Max(round.Seconds))].waiting
	}
	if l.asked != nil && !tuning {
		l.asked.balancer.Tell(round)
	}
	c := l.chains[p.learner.chain]
	switch {
	case p.points < worthRanks || p.aliased:
	case c != nil:
		if c.seconds += slices.Max(round.Seconds) * float64(steps); l.lead == nil || c.seconds > 2*l.lead.seconds {
			l.lead = c
		}
	case l.chains == nil:
		l.chains = map[*chain]*candidate{p.learner.chain: {}}
	case len(l.chains) < maxChains:
		l.chains[p.learner.chain] = &candidate{}
	}
}
