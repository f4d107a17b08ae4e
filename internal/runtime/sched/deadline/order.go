package deadline

import (
	"cmp"
	"slices"
)

const (
	// backgroundShare is the part of the workers' time that goes to jobs behind the
	// front, so that none stops and none starves.
	backgroundShare = 0.04
	// margin is the part of the time to its deadline that a job may count on
	// when it is first admitted. Later plans allow it all, so that noise does
	// not evict a job that is nearly done.
	margin = 1 - backgroundShare - 0.01
	// ageing is how many times its own length a job of priority 1 yields to
	// shorter newcomers for. It is long, since the background share already bounds every
	// wait, and taking a backlog by age multiplies the mean response.
	ageing = 1000
)

// arrange sets p.order: the jobs that can keep their deadlines, earliest first
// as far as promises allow, then the rest by rank.
func (p *Planner) arrange() {
	for _, j := range p.byAge {
		j.load = j.cost * j.kind.price
		j.rank = j.arrival + ageing*j.cost/j.Priority
	}
	slices.SortStableFunc(p.byRank, func(a, b *Job) int { return cmp.Compare(a.rank, b.rank) })
	admitted := p.admit()
	if !p.divided {
		p.keepPromises(admitted)
	}

	used := 0.0
	for _, j := range admitted {
		used += j.load
		j.slack = p.supply.by(j.Deadline) - used
	}
	for i := len(admitted) - 2; i >= 0; i-- {
		admitted[i].slack = min(admitted[i].slack, admitted[i+1].slack)
	}

	// A job with no deadline passes those that it outranks if that leaves them
	// half their slack. Late jobs never do: under overload slack is what lets
	// the next arrival in.
	clear(p.order)
	p.order, used = p.order[:0], 0
	for _, j := range p.byRank {
		if j.Deadline != never {
			continue
		}
		for len(admitted) > 0 && (admitted[0].rank <= j.rank || used+j.cost > admitted[0].slack/2) {
			p.order, admitted = append(p.order, admitted[0]), admitted[1:]
		}
		if j.admitted = len(admitted) > 0; j.admitted {
			p.order = append(p.order, j)
			used += j.cost
		}
	}
	p.order = append(p.order, admitted...)
	for _, j := range p.byRank {
		if !j.admitted {
			p.order = append(p.order, j)
		}
	}
}

// admit picks the jobs that will be on time, by the Moore-Hodgson rule with
// weights: take jobs by deadline and, when one does not fit, give up those that
// return the least priority for their work. Both the whole pool and the workers
// able to run the job's kind must have room.
func (p *Planner) admit() []*Job {
	clear(p.scratch)
	kept, booked := p.scratch[:0], 0.0
	var victims []*Job
	for _, j := range p.byDeadline {
		room := p.supply.by(j.Deadline)
		if !j.admitted {
			room *= margin
		}
		k := j.kind
		j.admitted = j.cost <= room
		if !j.admitted {
			continue
		}

		// Victims are only marked at first: if they are worth more than j in
		// all, j goes instead.
		victims = victims[:0]
		poolOver, kindOver, lost := booked+j.load-room, k.booked+j.cost-room, 0.0
		for j.admitted && (poolOver > 0 || kindOver > 0) {
			v := cheapest(kept, j, kindOver > 0)
			v.admitted = false
			if v == j {
				break
			}
			victims = append(victims, v)
			poolOver -= v.load
			if v.kind == k {
				kindOver -= v.cost
			}
			lost += v.Priority
			j.admitted = len(victims) == 1 || lost <= j.Priority
		}
		for _, v := range victims {
			if v.admitted = !j.admitted; !v.admitted {
				booked -= v.load
				v.kind.booked -= v.cost
				kept = remove(kept, v)
			}
		}
		if j.admitted {
			kept = append(kept, j)
			booked += j.load
			k.booked += j.cost
		}
	}
	p.scratch = kept
	return kept
}

// cheapest returns the admitted job, j included, with the least priority for
// its load.
func cheapest(kept []*Job, j *Job, sameKind bool) *Job {
	least := j
	for _, v := range kept {
		if v.Priority*least.load < least.Priority*v.load && v.admitted && (!sameKind || v.kind == j.kind) {
			least = v
		}
	}
	return least
}
