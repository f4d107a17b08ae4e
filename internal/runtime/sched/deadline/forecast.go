package deadline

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
		for _, l := range w.leases() {
			st.at = max(st.at, l.end)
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

// group is a group of workers that are in the same tier for every kind, so that a
// plan treats them as one.
type group struct {
	speeds []float64 // by kind
	free   float64
}

// groupSpeed is a group as one kind sees it.
type groupSpeed struct {
	*group
	speed float64
}

// groups groups the workers, and lists those of each kind by tier.
func (p *Planner) groups() ([]*group, [][lastTier + 1][]groupSpeed) {
	groups := map[string]*group{}
	var keys []string
	key := make([]byte, len(p.active))
	for w := range p.workers {
		for i, k := range p.active {
			if key[i] = k.tiers[w]; k.speeds[w] == 0 {
				key[i] = lastTier + 1
			}
		}
		l := groups[string(key)]
		if l == nil {
			l = &group{speeds: make([]float64, len(key))}
			keys = append(keys, string(key))
			groups[string(key)] = l
		}
		for i, k := range p.active {
			l.speeds[i] += k.speeds[w]
		}
	}
	candidates, list := make([][lastTier + 1][]groupSpeed, len(p.active)), make([]*group, len(keys))
	for at, key := range keys {
		list[at] = groups[key]
		for i, speed := range list[at].speeds {
			if speed > 0 {
				candidates[i][key[i]] = append(candidates[i][key[i]], groupSpeed{list[at], speed})
			}
		}
	}
	return list, candidates
}

// level returns when the tasks end if each group turns to them on coming free,
// and the groups that come free in time. There must be at least one group.
func level(tasks float64, candidates []groupSpeed) (float64, []groupSpeed) {
	for {
		work, speed := tasks, 0.0
		for _, s := range candidates {
			work += s.speed * s.free
			speed += s.speed
		}
		end, n := work/speed, 0
		for _, s := range candidates {
			if s.free <= end {
				candidates[n] = s
				n++
			}
		}
		if n == len(candidates) || n == 0 { // none only by rounding
			return end, candidates
		}
		candidates = candidates[:n]
	}
}

// assignWorkers sets each job's finish, in seconds of the pool, and the tiers of workers
// that it needs.
func (p *Planner) assignWorkers() []*group {
	groups, candidates := p.groups()
	var taken []groupSpeed
	for _, j := range p.order {
		j.reach = 0
		if j.cost == 0 {
			continue
		}
		room := math.Inf(1)
		if j.admitted {
			room = margin * p.supply.by(j.Deadline)
		}
		tasks, inTime := float64(j.waiting), 0.0
		for taken = taken[:0]; ; j.reach++ {
			tier := candidates[j.kind.index][j.reach]
			taken = append(taken, tier...)
			for _, s := range tier {
				inTime += s.speed * max(room-s.free, 0)
			}
			if inTime >= tasks || j.reach == lastTier {
				break
			}
		}
		j.finish, taken = level(tasks, taken)
		for _, s := range taken {
			s.free = j.finish
		}
	}
	return groups
}

// forecast sets each job's finish by the clock.
func (p *Planner) forecast(now float64) {
	groups := p.assignWorkers()

	// The background share delays the front and brings the oldest jobs forward, and
	// workers that run out of their own kinds help with the others.
	var busy, speed float64
	for _, l := range groups {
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
			end := max(j.cost, min(j.finish/(1-backgroundShare), last, oldest+j.cost/backgroundShare))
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
