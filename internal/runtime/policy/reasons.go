package policy

import (
	"slices"

	"github.com/troika/troika/internal/runtime/accelerators"
)

// splitCause is what decided a round's shares.
type splitCause int

const (
	bySpeed splitCause = iota
	byTrial
	bySize
	byPins
	byLeader
	byObjective
	byPlacement
)

const reasonCompiling = "compiling"

// noShare says, for each cause, why a site that could have worked was left out.
var noShare = [...]string{
	bySpeed:     "slower, so the loop is quicker without it",
	byTrial:     "the devices are being timed in turn",
	bySize:      "too small a loop to repay a launch",
	byPins:      "its share is pinned at 0",
	byLeader:    "a heavier loop keeps the arrays elsewhere",
	byObjective: "the objective is better met without it",
	byPlacement: "slower, so the tasks end sooner elsewhere",
}

// noteShares records each site's part of a round's points. The caller holds the loop's lock.
func (t *Tracker) noteShares(points int) {
	l := t.loop
	l.shares, l.split = l.shares[:0], t.split
	if t.site != AnySite {
		l.split = byPlacement
	} else if t.split == bySpeed && !t.x.Choice.Settled {
		l.split = byTrial
	}
	for _, site := range t.x.Timings.Sites {
		l.shares = append(l.shares, float64(site.Points)/float64(max(points, 1)))
	}
	t.learner.shares = append(t.learner.shares[:0], l.shares...)
}

// whyNoShare returns what keeps a device, or the host if d is nil, from the loop's work. The
// caller holds mu.
func (l *Loop) whyNoShare(d *accelerators.Device) string {
	site, done := 0, l.host.points
	if d != nil {
		record := l.site(d.Site)
		site, done = d.Site, record.points
		if lost := d.Lost(); lost != nil {
			return "failed: " + lost.Error()
		}
		// Nobody asks whether the compiler has finished once a loop has proved too small.
		if outdated := record.reason == reasonCompiling && l.split == bySize; record.reason != "" && !outdated {
			return record.reason
		}
	}
	if len(l.shares) == 0 || hasShare(l.shares, site) || l.split == byPlacement && done > 0 {
		return ""
	}
	if site >= len(l.shares) {
		return "it was opened after the latest step that was timed"
	}
	return noShare[l.split]
}

func hasShare(shares []float64, site int) bool { return site < len(shares) && shares[site] > 0 }

// idleTuners lists those that have nothing to time, for want of a share. The caller holds mu.
func (l *Loop) idleTuners() (idle []*siteTuner) {
	for _, c := range l.chains {
		for _, learner := range c.learners {
			for site, t := range learner.tuners {
				if lost := site > 0 && l.policy.Sites.Devices()[site-1].Lost() != nil; lost || !hasShare(learner.shares, site) {
					idle = append(idle, t)
				}
			}
			if slices.Contains(learner.shares, 1) {
				idle = append(idle, learner.exchange)
			}
		}
	}
	return idle
}
