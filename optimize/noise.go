package optimize

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A window keeps the latest few numbers. Online keeps logarithms of costs in
// them, so that differences are ratios.
type window struct {
	values [16]float64
	added  int
}

func (w *window) add(x float64) {
	w.values[w.added%len(w.values)] = x
	w.added++
}

// back returns the value added i before the last.
func (w *window) back(i int) float64 { return w.values[(w.added-1-i)%len(w.values)] }

// centre returns the mean of the middle half of the last n values, which outliers do not move.
func (w *window) centre(n int) float64 {
	var buf [len(w.values)]float64
	last := buf[:min(n, w.added, len(buf))]
	for i := range last {
		last[i] = w.back(i)
	}
	slices.Sort(last)
	return middleMean(last)
}

// middleMean returns the mean of the middle half of some sorted values.
func middleMean(sorted []float64) float64 {
	trim := (len(sorted) + 1) / 4
	return floats.Sum(sorted[trim:len(sorted)-trim]) / float64(len(sorted)-2*trim)
}

// excess returns how far the largest value lies above the centre.
func (w *window) excess() float64 {
	n := min(w.added, len(w.values))
	return slices.Max(w.values[:n]) - w.centre(n)
}

// A noiseMeter estimates the spread of timings from successive ones of the same point.
type noiseMeter struct {
	steps window
	usual float64 // sigma, averaged over several windows
}

func (m *noiseMeter) observe(w *window) {
	if w.added > 1 {
		m.steps.add(math.Abs(w.back(0) - w.back(1)))
		if m.steps.added%len(m.steps.values) == 0 {
			m.usual += (m.sigma() - m.usual) / float64(min(m.steps.added/len(m.steps.values), 4))
		}
	}
}

// cautious is sigma, unless that has just now fallen below its usual value, as it often does by chance.
func (m *noiseMeter) cautious() float64 { return max(m.sigma(), m.usual) }

// sigma is the standard deviation of a log timing. It errs high while little is known.
func (m *noiseMeter) sigma() float64 {
	const unknown = 0.03
	n := m.steps.added
	if n == 0 {
		return unknown
	}
	// For normal noise the middle steps average one standard deviation. Early on,
	// the cap keeps one outlier from passing for the rule.
	sigma := m.steps.centre(len(m.steps.values))
	if n < 6 {
		sigma = min(sigma, 0.2)
	}
	return max(sigma, unknown/float64(n))
}

// A driftMeter notices a lasting change of level, by a two-sided cumulative sum.
// Each timing counts for little, so no outlier or short burst sets it off.
type driftMeter struct {
	level, tolerance float64
	up, down         float64
	count            float64 // timings behind level
	patience         float64 // timings, at least, for which a change must last
}

func (m *driftMeter) changed(x float64) bool {
	off := min(max(x-m.level, -2*m.tolerance), 2*m.tolerance)
	m.up, m.down = max(m.up+off-m.tolerance, 0), max(m.down-off-m.tolerance, 0)
	if m.count < m.patience || m.count < 32 && m.up+m.down == 0 {
		m.count++
		m.level += off / m.count
	}
	return max(m.up, m.down) > max(4.5, m.patience)*m.tolerance
}
