package energy

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Predict returns the profile with a row, marked as predicted, for each region
// at each of the frequencies that it lacks. Those above a region's highest are
// left out, so that the baseline stays a measurement. A region measured at one
// frequency gets none.
//
// It fits time = Tmem + Tcpu/f and power = Pstatic + c·V²·f to each region's
// measured rows. volts gives V at a frequency, in any unit; nil takes V to fall
// in a straight line from the highest frequency to half as much at zero.
func (p Profile) Predict(mhz []int, volts func(mhz int) float64) (Profile, error) {
	regions, err := p.regions()
	if err != nil {
		return nil, err
	}
	if volts == nil {
		top := slices.MaxFunc(p, func(a, b Row) int { return a.MHz - b.MHz }).MHz
		volts = func(mhz int) float64 { return 1 + float64(mhz)/float64(top) }
	}
	dynamic := func(mhz int) float64 { v := volts(mhz); return v * v * float64(mhz) }
	var all Profile
	for _, rows := range regions {
		var periods, seconds, loads, watts []float64
		for _, r := range rows {
			if !r.Predicted && r.Seconds > 0 {
				periods, seconds = append(periods, 1/float64(r.MHz)), append(seconds, r.Seconds)
				loads, watts = append(loads, dynamic(r.MHz)), append(watts, r.Joules/r.Seconds)
			}
		}
		for _, f := range mhz {
			if len(periods) < 2 || f > rows[0].MHz || slices.ContainsFunc(rows, func(r Row) bool { return r.MHz == f }) {
				continue
			}
			row := Row{Region: rows[0].Region, MHz: f, Calls: rows[0].Calls, Predicted: true}
			row.Seconds = fitted(periods, seconds, 1/float64(f))
			row.Joules = fitted(loads, watts, dynamic(f)) * row.Seconds
			if err := row.check(); err != nil {
				return nil, fmt.Errorf("energy: %w: predicting %q at %d MHz: %w", ErrInvalid, row.Region, f, err)
			}
			rows = append(rows, row)
		}
		slices.SortFunc(rows, func(a, b Row) int { return b.MHz - a.MHz })
		all = append(all, rows...)
	}
	return all, nil
}

// fitted returns a + b·at for the least-squares line through the points, with
// neither a nor b negative: noise must not make a slower clock look faster.
func fitted(x, y []float64, at float64) float64 {
	a, b := stat.LinearRegression(x, y, nil, false)
	if b < 0 || math.IsNaN(b) {
		a, b = stat.Mean(y, nil), 0
	} else if a < 0 {
		a, b = stat.LinearRegression(x, y, nil, true)
	}
	return a + b*at
}
