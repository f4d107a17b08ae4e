package deadline

import "math"

const (
	sharpest   = 6       // the last round of pricing raises preferences to the power 2^sharpest
	leastGain  = 0.01    // a smaller saving does not repay dividing the workers
	minorKind  = 0.01    // a kind with less of the demand may use any worker
	priceSteps = 40_000  // kinds × workers × iterations in one round
	maxPricing = 100_000 // kinds × workers beyond which no prices are set
)

// tierWorth is the least that a kind pays the workers of each tier, as a part of
// their best pay. Tier 0 is at home on the kind. A job borrows from further
// tiers, the cheapest first, only as its deadline requires.
var tierWorth = [...]float64{0.96, 0.8, 0.6, 0.4, 0.2, 0}

const lastTier = uint8(len(tierWorth) - 1)

// divideWorkers divides the workers among kinds by comparative advantage.
//
// The shortest time for all waiting work is a linear program, whose dual puts a
// price on each kind so that every worker does the kind that pays it best. The
// prices are found by letting workers spread their time softly over kinds,
// raising the price of kinds that would end last, and sharpening the choice.
func (p *Planner) divideWorkers() {
	var kinds []*kind
	p.horizon, p.divided = 0, false
	for _, k := range p.active {
		k.price = 1
		p.horizon += k.demand
		if k.demand > 0 {
			kinds = append(kinds, k)
		}
	}
	size := len(kinds) * len(p.workers)
	if len(kinds) < 2 || size > maxPricing {
		return
	}

	m := pricing{kinds: kinds, workers: len(p.workers), pay: make([]float64, len(kinds)), got: make([]float64, len(kinds))}
	for power := 1; power <= sharpest; power++ {
		for range min(max(priceSteps/size, 1), 16) {
			m.adjust(power)
		}
	}

	var income, bill float64
	best := make([]float64, m.workers)
	for w := range best {
		best[w] = m.offers(w)
		income += best[w]
	}
	for _, k := range kinds {
		bill += k.price * k.demand
	}
	total := p.horizon
	if bill/income > (1-leastGain)*total {
		for _, k := range kinds {
			k.price = 1
		}
		return
	}
	p.horizon, p.divided = bill/income, true
	for _, k := range kinds {
		if k.demand >= minorKind*total {
			k.settle(best)
		}
		k.price /= income
	}
}

// settle puts the workers in tiers, given each one's best pay. At least one is
// at home.
func (k *kind) settle(best []float64) {
	closest := 0.0
	for w, speed := range k.speeds {
		if speed > 0 {
			closest = max(closest, speed/best[w])
		}
	}
	for w, speed := range k.speeds {
		for k.tiers[w] < lastTier && speed <= tierWorth[k.tiers[w]]*closest*best[w] {
			k.tiers[w]++
		}
	}
}

type pricing struct {
	kinds    []*kind
	workers  int
	pay, got []float64 // by kind
}

// offers fills m.pay with what each kind pays worker w, and returns the most.
func (m *pricing) offers(w int) (best float64) {
	for i, k := range m.kinds {
		pay := k.price * k.speeds[w] / k.capacity
		m.pay[i] = pay
		if pay > best {
			best = pay
		}
	}
	return best
}

// adjust moves the prices once, with preferences raised to the power 2^power.
func (m *pricing) adjust(power int) {
	clear(m.got)
	for w := range m.workers {
		best := m.offers(w)
		if best == 0 {
			continue
		}
		sum := 0.0
		for i, pay := range m.pay {
			pay /= best
			for range power {
				pay *= pay
			}
			m.pay[i] = pay
			sum += pay
		}
		for i, k := range m.kinds {
			m.got[i] += k.speeds[w] * m.pay[i] / sum
		}
	}
	mean := 0.0
	for i, k := range m.kinds {
		m.got[i] = math.Log(k.demand / max(m.got[i]/k.capacity, 1e-12)) // log of its end
		mean += m.got[i] / float64(len(m.kinds))
	}
	for i, k := range m.kinds {
		k.price *= math.Exp((m.got[i] - mean) / float64(int(1)<<power))
	}
}
