package optimize

import (
	"math"
	"slices"
)

// A duel sets each timing of a rival between two of the best point, so that a machine whose
// speed wanders favours neither.
type duel struct {
	leads         []float64 // the rival's log cost over the mean of its neighbours', in rising order
	before, rival float64   // the latest timings, or NaN
	jitter        float64   // the largest step between two of the best point's
}

func newDuel() duel { return duel{before: math.NaN(), rival: math.NaN()} }

func (d *duel) tell(x float64, best bool) {
	if !best {
		d.rival = x
		return
	}
	if lead := d.rival - (d.before+x)/2; !math.IsNaN(lead) {
		at, _ := slices.BinarySearch(d.leads, lead)
		d.leads = slices.Insert(d.leads, at, lead)
		d.jitter = max(d.jitter, math.Abs(x-d.before))
	}
	d.before, d.rival = x, math.NaN()
}

// rivalsTurn reports whether the latest timing was the best point's.
func (d *duel) rivalsTurn() bool { return !math.IsNaN(d.before) && math.IsNaN(d.rival) }

// lead returns the best point's lead and its standard error, which is infinite before the first
// timings. One timing has a standard deviation of at least sigma.
func (d *duel) lead(sigma float64) (lead, stdErr float64) {
	n := len(d.leads)
	if n == 0 {
		return 0, math.Inf(1)
	}
	lead = middleMean(d.leads)
	distances := make([]float64, n)
	for i, x := range d.leads {
		distances[i] = math.Abs(x - lead)
	}
	slices.Sort(distances)
	// For normal noise, the middle distances average 0.7 standard deviations. With enough of
	// them they are a better guide than sigma.
	deviation := 1.6 * middleMean(distances)
	if n < len(window{}.values) {
		deviation = max(deviation, 1.25*sigma)
	}
	return lead, max(deviation, 1e-6) / math.Sqrt(float64(n))
}
