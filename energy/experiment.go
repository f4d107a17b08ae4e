package energy

import (
	"cmp"
	"fmt"
	"slices"
)

const (
	// maxGap is the most windows under the plan between two at the highest frequency.
	maxGap = 32
	// resolution is the part of a time that is put down to measurement.
	resolution = 1e-4
)

// experiment is the governor's experiment. A profile was taken on other input and
// another day, so periods under the plan alternate with control periods at the
// highest frequency, which grow rarer while the plan holds up.
type experiment struct {
	control          bool
	until            int64 // when the period ends
	began            int64
	gap              int64 // windows in a period under the plan
	slowdown, saving *float64
}

// evidence is what a region's calls have shown.
type evidence struct {
	mark             tally // at the start of the period
	switching        int64 // nanoseconds in the period spent raising the clock after calls
	calls            int64 // since the plan was applied
	planned, control tally // the latest periods that had calls
}

func (g *governor) startExperiment() {
	g.gap, g.began = 1, g.m.now()
	g.until = g.began + int64(g.m.window())
	for _, r := range g.regions {
		r.mark = r.snapshot()
	}
}

// review ends the period if it is over, and judges the plan after a control.
func (g *governor) review() {
	now := g.m.now()
	if now < g.until {
		return
	}
	// A call that spans two periods would spoil both, so wait a while for none to be open.
	if len(g.open) > 0 && now < g.until+4*(g.until-g.began) {
		return
	}
	length := int64(g.m.window())
	for _, r := range g.regions {
		g.collect(r)
	}
	if g.control {
		if g.gap = min(2*g.gap, maxGap); !g.judge() {
			g.gap = 1
		}
		length = g.gap * (now - g.began) // long calls make long controls
	}
	g.control, g.began, g.until = !g.control, now, now+length
}

// collect adds a region's period to its evidence.
func (g *governor) collect(r *governed) {
	total := r.snapshot()
	period := total.plus(r.mark, -1)
	period.nanos += r.switching
	r.mark, r.switching, r.calls = total, 0, r.calls+period.calls
	arm := &r.planned
	if g.control || r.level == 0 {
		arm = &r.control
	}
	if period.calls > 0 {
		*arm = arm.decayed(g.m.window().Nanoseconds()).plus(period, 1)
	}
}

// decayed halves a tally that spans many windows, so that old calls give way to new.
func (t tally) decayed(window int64) tally {
	if t.calls < 8 || t.nanos < 4*window {
		return t
	}
	kept := float64(t.calls/2) / float64(t.calls)
	half := tally{calls: t.calls / 2, nanos: int64(kept * float64(t.nanos))}
	for _, s := range t.meters {
		half.meters = append(half.meters, sample{kept * s.joules, int64(kept * float64(s.nanos))})
	}
	return half
}

// An effect is what a region's frequency costs and saves, over the run so far
// or that of the profile, whichever is longer.
type effect struct {
	*governed
	base         Total
	lost, saved  float64
	timed, known bool // lost, and saved, were measured
}

func (g *governor) effect(r *governed) effect {
	top, row := r.rows[0], r.rows[r.level]
	calls := max(float64(r.calls), top.calls())
	e := effect{governed: r, base: Total{top.Seconds / top.calls() * calls, top.Joules / top.calls() * calls}}
	if r.control.calls > 0 {
		e.base.Seconds = r.control.seconds() / float64(r.control.calls) * calls
	}
	joules, unknown := g.m.joules(r.control)
	if unknown == "" && r.control.calls > 0 {
		e.base.Joules = joules / float64(r.control.calls) * calls
	}
	if r.level == 0 {
		return e
	}
	// Until both have been measured the profile's ratios stand in.
	e.lost = e.base.Seconds * (row.Seconds/max(top.Seconds, 1e-12) - 1)
	e.saved = e.base.Joules * (1 - row.Joules/max(top.Joules, 1e-12))
	if e.timed = r.planned.calls > 0 && r.control.calls > 0; e.timed {
		e.lost = r.planned.seconds()/float64(r.planned.calls)*calls - e.base.Seconds
		if joules, reason := g.m.joules(r.planned); reason == "" && unknown == "" {
			e.saved, e.known = e.base.Joules-joules/float64(r.planned.calls)*calls, true
		}
	}
	return e
}

// judge raises the frequencies that save nothing or break the bound, and
// reports whether there were none.
func (g *governor) judge() (sound bool) {
	if err := g.m.needMeters(); err != nil {
		_ = g.stop(err.Error())
		return false
	}
	var base Total
	var lowered []effect
	lost, saved, timed, known := 0.0, 0.0, false, false
	for _, r := range g.regions {
		e := g.effect(r)
		base = Total{base.Seconds + e.base.Seconds, base.Joules + e.base.Joules}
		lost, saved, timed, known = lost+e.lost, saved+e.saved, timed || e.timed, known || e.known
		if r.level > 0 {
			lowered = append(lowered, e)
		}
	}
	if timed && base.Seconds > 0 {
		g.slowdown = new(100 * lost / base.Seconds)
	}
	if known && base.Joules > 0 {
		g.saving = new(100 * saved / base.Joules)
	}

	sound = true
	excess := lost - (g.bound+resolution)*base.Seconds
	// Those that save least for the time that they lose give way first.
	slices.SortFunc(lowered, func(a, b effect) int { return cmp.Compare(a.saved/max(a.lost, 1e-12), b.saved/max(b.lost, 1e-12)) })
	for _, e := range lowered {
		switch {
		case e.known && e.saved <= 0:
			g.reason, sound = fmt.Sprintf("%s saved nothing at %d MHz", e.name, e.rows[e.level].MHz), false
			excess -= e.lost * e.raise(0)
		case timed && excess > 0 && e.lost > 0:
			g.reason, sound = fmt.Sprintf("the slowdown was %.2f%%, over the bound of %.4g%%", 100*lost/base.Seconds, 100*g.bound), false
			excess -= e.lost * e.raise(max(1-excess/e.lost, 0))
		}
	}
	if !sound && !slices.ContainsFunc(g.regions, func(r *governed) bool { return r.level > 0 }) {
		_ = g.stop(g.reason)
	}
	return sound
}

// raise moves up to the frequency that should lose at most a part of the time
// that the present one does, and returns the part that it is expected to win back.
func (r *governed) raise(keep float64) float64 {
	delay := func() float64 { return 1/float64(r.rows[r.level].MHz) - 1/float64(r.rows[0].MHz) }
	before := delay()
	for r.level--; r.level > 0 && delay() > keep*before; {
		r.level--
	}
	r.planned = tally{}
	return 1 - delay()/before
}
