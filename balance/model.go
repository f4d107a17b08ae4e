package balance

import (
	"math"
	"slices"
)

const (
	bins = 24 // pieces of the axis, each with a cost of its own

	// nearOctaves is how far from a size timings still count as a look at it.
	nearOctaves = 2
)

// model predicts times at one size. A device takes
//
//	fixed + whole × (the fraction of the total cost that lies in its rows)
//
// for a step. The model is a function of the table alone and is fitted afresh for
// each decision, with the nearest and newest timings weighted most.
type model struct {
	size     float64
	noise    float64
	devices  []deviceModel
	below    [bins + 1]float64 // the fraction of the cost below each bin
	joinCost float64           // seconds that each device adds to a shared round

	evidence []evidence
	fitter   fitter
	scratch  []float64
}

type deviceModel struct {
	known bool // it has been timed
	near  bool // at about this size
	fixed float64
	whole float64
}

// evidence is an entry of the table as seen from the model's size.
type evidence struct {
	*entry
	scale    float64 // its size over the model's
	octaves  float64 // the distance between them
	variance float64 // of the logarithm of its times, as a guide to times now
	quickest float64 // its shortest time
	only     int
}

// cost returns the fraction of the total cost that lies below x on the axis.
func (m *model) cost(x float64) float64 {
	i := min(int(x*bins), bins-1)
	return m.below[i] + (x*bins-float64(i))*(m.below[i+1]-m.below[i])
}

// position is the inverse of cost.
func (m *model) position(cost float64) float64 {
	if cost >= 1 {
		return 1
	}
	i, _ := slices.BinarySearch(m.below[1:bins], cost)
	return (float64(i) + (cost-m.below[i])/(m.below[i+1]-m.below[i])) / bins
}

// seconds returns device d's time under a split, and the part of it that grows
// with the work. Both are zero for a device that is idle or was never timed.
func (m *model) seconds(shares []float64, d int) (total, variable float64) {
	if shares[d] == 0 {
		return 0, 0
	}
	lo, hi := span(shares, d)
	variable = m.devices[d].whole * (m.cost(hi) - m.cost(lo))
	return m.devices[d].fixed + variable, variable
}

// alone returns the time of a round that device d runs by itself, and the number
// of such rounds measured near this size. Those correct the model, which does not
// know how much the devices slow one another. One that is still in doubt may have run cold.
func (m *model) alone(d int) (seconds, rounds float64) {
	dev := m.devices[d]
	var sum, weights float64
	for _, e := range m.evidence {
		if e.only == d && e.octaves <= nearOctaves && !e.Doubt {
			sum += math.Log((e.Seconds[d]+e.Extra)/(dev.fixed+dev.whole*e.scale)) / e.variance
			weights += 1 / e.variance
			rounds += e.Count
		}
	}
	if rounds == 0 {
		return dev.fixed + dev.whole, 0
	}
	return (dev.fixed + dev.whole) * math.Exp(sum/weights), rounds
}

// softness returns the relative scale on which noise blurs the question of which
// device finishes last. The factor makes the smooth maximum in round agree with
// the expected maximum of 2 to 8 normal variables.
func (m *model) softness() float64 { return 0.7*min(m.noise, 0.25) + 1e-3 }

// round returns the expected time of a round. With noise that is more than the
// largest mean: any device that finishes near the end is sometimes the last.
func (m *model) round(shares []float64) float64 {
	if d := soleDevice(shares); d >= 0 {
		t, _ := m.alone(d)
		return t
	}
	slowest := minSeconds
	for d := range shares {
		t, _ := m.seconds(shares, d)
		slowest = max(slowest, t)
	}
	sum, soft := 0.0, m.softness()*slowest
	for d, s := range shares {
		if t, _ := m.seconds(shares, d); s > 0 {
			sum += math.Exp((t - slowest) / soft)
		}
	}
	return slowest + soft*math.Log(max(sum, 1)) + m.joinCost*float64(working(shares))
}

// split writes to shares the best split among the devices with a positive limit,
// leaving out those whose share would be under lower. It reports false if they
// cannot hold the rows.
func (m *model) split(shares, limits []float64, rows int, lower float64) bool {
	n := len(shares)
	m.scratch = slices.Grow(m.scratch[:0], 2*n)[:2*n]
	room, finishBy := m.scratch[:n], m.scratch[n:]
	total := 0.0
	for d := range room {
		room[d], finishBy[d] = 0, 1
		if m.devices[d].known {
			room[d] = limits[d]
		}
		total += room[d]
	}
	if total < 1-tiny {
		return false
	}
	for {
		m.level(shares, room, finishBy, rows)
		// The expected round is shortest when each device is last in proportion to
		// its share, so a device with a small share aims to finish a little early.
		largest := slices.Max(shares)
		for d, s := range shares {
			if s > 0 {
				finishBy[d] = math.Pow(s/largest, m.softness())
			}
		}
		m.level(shares, room, finishBy, rows)

		least := -1
		for d, s := range shares {
			if s > 0 && s < lower && total-room[d] >= 1 && (least < 0 || s < shares[least]) {
				least = d
			}
		}
		if least < 0 {
			return true
		}
		total -= room[least]
		room[least] = 0
	}
}

// level finds by bisection the earliest time by which the devices can finish all
// the rows, when device d must be done by finishBy[d] of that time.
func (m *model) level(shares, room, finishBy []float64, rows int) {
	fill := func(deadline float64) bool {
		at := 0.0
		for d, dev := range m.devices {
			shares[d] = 0
			if spare := deadline*finishBy[d] - dev.fixed; room[d] > 0 && spare > 0 && at < 1-tiny {
				share := max(0, min(m.position(m.cost(at)+spare/dev.whole)-at, room[d]))
				if rows > 0 {
					share = math.Floor(share*float64(rows)+rowSlack) / float64(rows)
				}
				shares[d] = share
				at += share
			}
		}
		return at >= 1-tiny
	}
	late := 0.0
	for d, dev := range m.devices {
		if room[d] > 0 {
			late = max(late, 2*(dev.fixed+dev.whole)/finishBy[d])
		}
	}
	for early := 0.0; late-early > 1e-6*late; {
		if mid := (early + late) / 2; fill(mid) {
			late = mid
		} else {
			early = mid
		}
	}
	if !fill(late) { // the limits leave no room for the last whole row
		spread(shares, room)
	}
}
