package energy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
)

const (
	maxRows = 1 << 16
	// maxReading keeps every sum of readings finite.
	maxReading = 1e100
)

// A Row is the totals of one region at one frequency.
type Row struct {
	Region    string
	MHz       int
	Seconds   float64
	Joules    float64
	Calls     int64 // 0 means 1
	Predicted bool  // by a model, not measured
}

// A Profile is the time and energy of regions at several frequencies. Regions
// need not have the same ones.
type Profile []Row

func (r Row) calls() float64 { return float64(max(r.Calls, 1)) }

func (r Row) check() error {
	switch {
	case r.Region == "":
		return errors.New("the region has no name")
	case r.MHz <= 0:
		return fmt.Errorf("mhz is %d: want a positive number", r.MHz)
	case !(0 <= r.Seconds && r.Seconds <= maxReading):
		return fmt.Errorf("seconds is %v: want a number from 0 to %g", r.Seconds, maxReading)
	case !(0 <= r.Joules && r.Joules <= maxReading):
		return fmt.Errorf("joules is %v: want a number from 0 to %g", r.Joules, maxReading)
	case r.Calls < 0:
		return fmt.Errorf("calls is %d: want a positive number", r.Calls)
	}
	return nil
}

// regions checks the profile and returns each region's rows, the highest
// frequency first, with the regions in order of name.
func (p Profile) regions() ([][]Row, error) {
	byName := map[string][]Row{}
	for i, row := range p {
		if err := row.check(); err != nil {
			return nil, fmt.Errorf("energy: %w: row %d: %w", ErrInvalid, i+1, err)
		}
		byName[row.Region] = append(byName[row.Region], row)
	}
	if len(p) == 0 || len(p) > maxRows || len(byName) > maxRegions {
		return nil, fmt.Errorf("energy: %w: the profile has %d rows in %d regions; it may have 1 to %d rows, in up to %d regions",
			ErrInvalid, len(p), len(byName), maxRows, maxRegions)
	}
	var regions [][]Row
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		rows := byName[name]
		slices.SortFunc(rows, func(a, b Row) int { return cmp.Compare(b.MHz, a.MHz) })
		for i := 1; i < len(rows); i++ {
			if rows[i].MHz == rows[i-1].MHz {
				return nil, fmt.Errorf("energy: %w: region %q has two rows at %d MHz", ErrInvalid, name, rows[i].MHz)
			}
		}
		regions = append(regions, rows)
	}
	return regions, nil
}

// Profile calls run once at each of some frequencies, and records the regions
// and loops that it passes through. Nil means all of the clock's, and its
// highest is always measured and is where it is left. run must do the same work
// each time, and should have been warmed up.
//
// A region whose joules are unknown at some frequency has no rows. Nor has one of
// any two that run one inside the other. skipped says why.
func (m *Monitor) Profile(ctx context.Context, clock Clock, mhz []int, run func(context.Context) error) (p Profile, skipped map[string]string, err error) {
	if err := errors.Join(checkClock(clock, mhz), m.needMeters()); err != nil {
		return nil, nil, err
	}
	if run == nil || m.governor.Load().running() {
		return nil, nil, fmt.Errorf("energy: %w: Profile needs a function to run, and no plan in force", ErrInvalid)
	}
	all := clock.Frequencies()
	if mhz == nil {
		mhz = all
	}
	top := slices.Max(all)
	defer func() { err = errors.Join(err, clock.Set(top)) }()
	mhz = slices.Compact(slices.Sorted(slices.Values(append([]int{top}, mhz...))))
	skipped = map[string]string{}
	seconds := map[string]float64{} // at the highest frequency
	nested := &nesting{inside: map[string]map[string]bool{}}
	m.nesting.Store(nested)
	defer m.nesting.Store(nil)
	for _, f := range slices.Backward(mhz) {
		tallies, err := m.measure(ctx, clock, f, run)
		if err != nil {
			return nil, nil, fmt.Errorf("energy: profiling at %d MHz: %w", f, err)
		}
		for name, t := range tallies {
			joules, reason := m.joules(t)
			if _, measured := seconds[name]; f == top {
				seconds[name] = t.seconds()
			} else if !measured {
				reason = "it did not run at the highest frequency"
			}
			if p = append(p, Row{Region: name, MHz: f, Seconds: t.seconds(), Joules: joules, Calls: t.calls}); reason != "" {
				skipped[name] = reason
			}
		}
	}
	nested.flatten(seconds, skipped)
	p = slices.DeleteFunc(p, func(r Row) bool { return skipped[r.Region] != "" })
	slices.SortStableFunc(p, func(a, b Row) int { return cmp.Compare(a.Region, b.Region) })
	return p, skipped, nil
}

// measure returns the tally of each region that is called in one run.
func (m *Monitor) measure(ctx context.Context, clock Clock, mhz int, run func(context.Context) error) (map[string]tally, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := clock.Set(mhz); err != nil {
		return nil, err
	}
	before, tallies := map[*Region]tally{}, map[string]tally{}
	for _, r := range m.allRegions() {
		before[r] = r.snapshot()
	}
	if err := run(ctx); err != nil {
		return nil, err
	}
	for _, r := range m.allRegions() {
		if t := r.snapshot().plus(before[r], -1); t.calls > 0 {
			tallies[r.name] = t
		}
	}
	return tallies, nil
}

// checkClock returns an error unless a clock spans some frequencies.
func checkClock(clock Clock, mhz []int) error {
	if clock == nil || len(clock.Frequencies()) == 0 {
		return fmt.Errorf("energy: %w: there is no clock; get one from HoldCPU or HoldGPU", ErrInvalid)
	}
	all := clock.Frequencies()
	lo, hi := slices.Min(all), slices.Max(all)
	for _, f := range mhz {
		if f < lo || f > hi {
			return fmt.Errorf("energy: %w: the clock runs from %d to %d MHz, not at %d", ErrInvalid, lo, hi, f)
		}
	}
	return nil
}
