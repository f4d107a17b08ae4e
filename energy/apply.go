package energy

import (
	"errors"
	"fmt"
	"slices"
	"sync"
)

// A governor sets a clock as regions open and close, and checks what that brings.
// Its methods accept a nil governor.
type governor struct {
	m       *Monitor
	clock   Clock
	top     int
	bound   float64 // 0.07 for 7%
	regions []*governed
	byName  map[string]*governed

	mu     sync.Mutex // taken before any region's
	open   []*governed
	mhz    int // what the clock is set to
	ended  bool
	reason string
	experiment
}

// governed is a region of the plan.
type governed struct {
	*Region
	rows  []Row // from the highest frequency down
	level int   // in rows
	evidence
}

// Apply sets the clock to each region's frequency while the region is open, and
// to its highest in between. Where regions overlap the highest of theirs wins.
// It replaces any earlier plan, and a nil plan only ends that. The caller still
// closes the clock, after the monitor.
//
// Now and then the regions run at the highest frequency, for comparison. If the
// plan breaks its bound or saves nothing, their frequencies are raised, and
// [Report.Plan] says so. That needs a meter, so without one Apply returns [ErrNoMeter].
func (m *Monitor) Apply(plan *Plan, clock Clock) error {
	if plan == nil {
		return m.governor.Load().end("it was withdrawn")
	}
	if len(plan.Regions) == 0 || plan.Regions[0].rows == nil {
		return fmt.Errorf("energy: %w: make the plan with NewPlan, since it is checked against its profile", ErrInvalid)
	}
	g := &governor{m: m, clock: clock, bound: plan.Slowdown / 100, byName: map[string]*governed{}}
	var lowered []int
	for _, c := range plan.Regions {
		mhz := plan.MHz[c.Region]
		r := &governed{Region: m.Region(c.Region), rows: c.rows, level: slices.IndexFunc(c.rows, func(r Row) bool { return r.MHz == mhz })}
		if r.level < 0 {
			return fmt.Errorf("energy: %w: the profile has no row for %q at %d MHz", ErrInvalid, c.Region, mhz)
		} else if r.level > 0 {
			lowered = append(lowered, mhz)
		}
		g.regions, g.byName[c.Region] = append(g.regions, r), r
	}
	if err := errors.Join(checkSlowdown(plan.Slowdown), checkClock(clock, lowered), m.needMeters()); err != nil {
		return err
	}
	g.top = slices.Max(clock.Frequencies())
	g.mu.Lock()
	defer g.mu.Unlock()
	err := m.governor.Swap(g).end("it was replaced")
	g.startExperiment()
	return errors.Join(err, g.set(g.top))
}

// follow brings the clock into line after a region has opened or closed.
func (g *governor) follow(region *Region) {
	r := g.byName[region.name]
	if r == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ended {
		return
	}
	// Calls from several goroutines may arrive in any order, so ask the region.
	g.open = slices.DeleteFunc(g.open, func(other *governed) bool { return other == r })
	opened := r.isOpen()
	if opened {
		g.open = append(g.open, r)
	}
	if mhz := g.wanted(); mhz != g.mhz {
		began := g.m.now()
		_ = g.set(mhz) // the report has it
		if !opened {   // a switch on the way in is part of the region's time already
			r.switching += g.m.now() - began
		}
	}
	if !opened && !g.ended {
		g.review()
	}
}

func (g *governor) wanted() int {
	mhz := 0
	for _, r := range g.open {
		if r.level == 0 || g.control {
			return g.top
		}
		mhz = max(mhz, r.rows[r.level].MHz)
	}
	if mhz == 0 {
		return g.top
	}
	return min(mhz, g.top)
}

// set changes the clock, and ends the plan if it cannot.
func (g *governor) set(mhz int) error {
	err := g.clock.Set(mhz)
	if g.mhz = mhz; err != nil {
		g.ended, g.reason = true, "the clock could not be set: "+err.Error()
		_ = g.clock.Set(g.top) // some CPUs may have changed
		return fmt.Errorf("energy: %w", err)
	}
	return nil
}

func (g *governor) end(reason string) error {
	if g == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.stop(reason)
}

func (g *governor) stop(reason string) error {
	if g.ended {
		return nil
	}
	if g.ended, g.reason = true, reason; g.mhz == g.top {
		return nil
	}
	return g.set(g.top)
}

func (g *governor) running() bool {
	if g == nil {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.ended
}

func (g *governor) report() *PlanReport {
	if g == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	report := &PlanReport{Active: !g.ended, MHz: map[string]int{}, Slowdown: g.slowdown, Saving: g.saving, Reason: g.reason}
	for _, r := range g.regions {
		report.MHz[r.name] = r.rows[r.level].MHz
	}
	return report
}
