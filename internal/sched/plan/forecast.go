package plan

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// supply converts between clock time and seconds of the whole pool. The two
// differ at first, while workers finish the chunks that they hold.
type supply []step

// step is the moment at which one more worker comes free.
type step struct {
	at    float64
	rate  float64 // part of the pool that is free from then on
	total float64 // seconds of the pool supplied until then
}

func (s *supply) measure(now float64, workers []*Worker, kinds []*kind) {
	steps, sum := (*s)[:0], 0.0
	for i, w := range workers {
		st := step{at: now}
		for _, k := range kinds {
			if k.capacity > 0 {
				st.rate += k.speeds[i] / k.capacity
			}
		}
		if w.lease != nil {
			st.at = max(now, w.lease.end)
		}
		if st.rate > 0 {
			steps = append(steps, st)
			sum += st.rate
		}
	}
	if len(steps) == 0 {
		steps, sum = append(steps, step{at: now, rate: 1}), 1
	}
	slices.SortFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	last := step{at: now}
	for i, st := range steps {
		last = step{st.at, last.rate + st.rate/sum, last.total + last.rate*(st.at-last.at)}
		steps[i] = last
	}
	*s = steps
}

// by returns the seconds of the pool that are supplied by time t.
func (s supply) by(t float64) float64 {
	if t <= s[0].at {
		return 0
	}
	i := len(s) - 1
	if t < s[i].at {
		i = sort.Search(len(s), func(i int) bool { return s[i].at > t }) - 1
	}
	return s[i].total + s[i].rate*(t-s[i].at)
}

// when is the inverse of by.
func (s supply) when(seconds float64) float64 {
	i := len(s) - 1
	if seconds < s[i].total {
		i = sort.Search(len(s), func(i int) bool { return s[i].total > seconds }) - 1
	}
	return s[i].at + (seconds-s[i].total)/s[i].rate
}

// lane is a group of workers that are in the same tier for every kind, so that a
// plan treats them as one.
type lane struct {
	speeds []float64 // by kind
	tiers  string    // by kind
	free   float64
}

func (p *Planner) lanes() []lane {
	var lanes []lane
	index := map[string]int{}
	key := make([]byte, len(p.active))
	for w := range p.workers {
		for i, k := range p.active {
			if key[i] = k.tiers[w]; k.speeds[w] == 0 {
				key[i] = lastTier + 1
			}
		}
		at, ok := index[string(key)]
		if !ok {
			at, index[string(key)] = len(lanes), len(lanes)
			lanes = append(lanes, lane{speeds: make([]float64, len(key)), tiers: string(key)})
		}
		for i, k := range p.active {
			lanes[at].speeds[i] += k.speeds[w]
		}
	}
	return lanes
}

func (l *lane) speed(j *Job) float64 {
	if l.tiers[j.kind.index] > j.reach {
		return 0
	}
	return l.speeds[j.kind.index]
}

// level returns when j ends if each of its lanes turns to it on coming free.
func level(lanes []lane, j *Job) float64 {
	end := math.Inf(1)
	for {
		work, speed, latest := float64(j.waiting), 0.0, 0.0
		for i := range lanes {
			if l, s := &lanes[i], lanes[i].speed(j); s > 0 && l.free <= end {
				work += s * l.free
				speed += s
				latest = max(latest, l.free)
			}
		}
		if speed == 0 {
			return end
		}
		if end = work / speed; latest <= end {
			return end
		}
	}
}

// forecast sets each job's finish, and the tiers of workers that it needs.
func (p *Planner) forecast(now float64) {
	lanes := p.lanes()
	for _, j := range p.order {
		j.finish, j.reach = 0, 0
		if j.cost == 0 {
			continue
		}
		end := level(lanes, j)
		for room := margin * p.supply.by(j.Deadline); j.admitted && end > room && j.reach < lastTier; {
			j.reach++
			end = level(lanes, j)
		}
		for i := range lanes {
			if l := &lanes[i]; l.speed(j) > 0 {
				l.free = max(l.free, end)
			}
		}
		j.finish = end
	}

	// The trickle delays the front and brings the oldest jobs forward, and
	// workers that run out of their own kinds help with the others.
	var busy, speed float64
	for _, l := range lanes {
		share := 0.0
		for i, k := range p.active {
			if k.demand > 0 {
				share = max(share, k.price*l.speeds[i]/k.capacity)
			}
		}
		busy += share * l.free
		speed += share
	}
	last := p.horizon
	if speed > 0 {
		last = max(last, busy/speed)
	}
	oldest := 0.0
	for _, j := range p.byAge {
		if j.cost == 0 {
			j.finish = now
		} else {
			end := max(j.cost, min(j.finish/(1-trickle), last, oldest+j.cost/trickle))
			oldest = max(oldest, end)
			j.finish = max(p.supply.when(end), now+1/j.kind.fastest)
		}
		for _, l := range j.leases {
			if !l.spare {
				j.finish = max(j.finish, l.end)
			}
		}
	}
}
