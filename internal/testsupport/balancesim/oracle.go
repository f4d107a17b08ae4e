package balancesim

import (
	"math"
	"slices"
)

// Efficiency returns the expected time of the best fixed split over the expected
// time of the steps, their moves included, on the machine as it is now.
func (m *Machine) Efficiency(steps []Step) float64 {
	var total, round float64
	for i, s := range steps {
		if i == 0 || !slices.Equal(s.Shares, steps[i-1].Shares) {
			round = m.Expected(s.Shares)
		}
		total += round + s.Moving
	}
	return m.Best() * float64(len(steps)) / total
}

// Expected returns the mean time of a round under the machine's noise.
func (m *Machine) Expected(shares []float64) float64 {
	means := m.means(shares)
	slowest := slices.Max(means)
	if m.Noise == 0 {
		return slowest + m.join(shares)
	}
	for d, t := range means {
		means[d] = math.Log(t/slowest) / m.Noise
	}
	// The mean of the maximum is the integral of the chance that it exceeds t.
	const reach, dz = 5, 0.25
	mean := math.Exp(-reach * m.Noise)
	for z := -reach + dz/2; z < reach; z += dz {
		done := 1.0
		for _, mu := range means {
			if z-mu < reach {
				done *= math.Erfc((mu-z)/math.Sqrt2) / 2
			}
		}
		mean += (1 - done) * math.Exp(z*m.Noise) * m.Noise * dz
	}
	return mean*slowest + m.join(shares)
}

// BestAlone returns the expected time of the fastest device that can run the whole
// problem.
func (m *Machine) BestAlone() float64 {
	best := math.Inf(1)
	for d, limit := range m.Problem.Limits {
		if limit >= 1 {
			shares := make([]float64, len(m.Problem.Limits))
			shares[d] = 1
			best = min(best, m.Expected(shares))
		}
	}
	return best
}

// Best returns the expected time of the best fixed split. It knows the devices'
// true speeds, starts from equal finish times, and then trades rows between
// devices for as long as that shortens the expected round.
func (m *Machine) Best() float64 {
	shares := m.equalFinish()
	best := m.Expected(shares)
	for step := 0.08; step > 0.004; step /= 2 {
		for improved := true; improved; {
			improved = false
			for d := range shares {
				for _, factor := range []float64{1 - step, 1 + step, 0} {
					if next, ok := m.scaled(shares, d, factor); ok {
						if t := m.Expected(next); t < best*(1-1e-5) {
							shares, best, improved = next, t, true
						}
					}
				}
			}
		}
	}
	return min(best, m.BestAlone())
}

// scaled returns shares with that of device d multiplied by factor, at the expense
// of all the others.
func (m *Machine) scaled(shares []float64, d int, factor float64) ([]float64, bool) {
	total := 1 + shares[d]*(factor-1)
	if shares[d] == 0 || total < 1e-6 {
		return nil, false
	}
	next := slices.Clone(shares)
	next[d] *= factor
	for i := range next {
		if next[i] /= total; next[i] > m.Problem.Limits[i] {
			return nil, false
		}
	}
	return next, true
}

func (m *Machine) equalFinish() []float64 {
	shares := make([]float64, len(m.Problem.Limits))
	fill := func(deadline float64) bool {
		at := 0.0
		for d, limit := range m.Problem.Limits {
			room := min(limit, 1-at)
			late := func(s float64) bool { return m.seconds(d, at, at+s, true) > deadline }
			if shares[d] = room; late(room) {
				shares[d], _ = bisect(0, room, late)
			}
			at += shares[d]
		}
		return at >= 1-1e-12
	}
	_, logDeadline := bisect(-30, 10, func(x float64) bool { return fill(math.Exp(x)) })
	fill(math.Exp(logDeadline))
	return shares
}

// bisect narrows lo and hi round the point at which above turns true.
func bisect(lo, hi float64, above func(float64) bool) (float64, float64) {
	for range 24 {
		if mid := (lo + hi) / 2; above(mid) {
			hi = mid
		} else {
			lo = mid
		}
	}
	return lo, hi
}
