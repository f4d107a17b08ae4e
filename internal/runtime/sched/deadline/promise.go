package deadline

import (
	"math"
	"slices"
	"sort"
)

// A job's first prediction is what its owner plans by, and later arrivals are what makes it wrong.
// Two things keep it close: newcomers that can afford to wait do so, and the prediction allows for
// those that cannot.
const (
	// maxDelay is the part of its predicted time by which a job may be delayed for a newcomer that could wait.
	maxDelay = 0.07
	// maxWaitShare is the part of the time to its deadline that a job may be made to use for others' promises.
	maxWaitShare = 0.8
	// passingPriority is how many times a job's priority lets a newcomer pass it whatever it was promised.
	passingPriority = 2
	// maxDemotion is how many places a job may move back, which keeps a plan linear in the jobs.
	maxDemotion = 32
	// remembered is how many arrivals stand for those to come, and samples how many stretches of them are tried.
	remembered, samples = 256, 9
)

// An arrival is what a job asked of the pool when it came. Times but the first are from then.
type arrival struct {
	at, load, deadline, rank float64
	admitted                 bool
}

// promise notes the jobs whose finish has just been forecast for the first time.
func (p *Planner) promise(now float64) {
	for _, j := range p.byAge {
		if j.predicted || !j.kind.known {
			continue
		}
		j.predicted, j.promised = true, now+(p.predictFinish(now, j)-now)*(1+maxDelay)
		j.bound = j.admitted
		p.arrivals = append(p.arrivals, arrival{now, j.load, j.Deadline - now, j.rank - now, j.admitted})
		p.arrivals = p.arrivals[max(0, len(p.arrivals)-remembered):]
	}
}

// keepPromises reorders jobs that are sorted by deadline, so that more of them end when they were told that they would.
// It fills the places from the last, each with the job that loses least there among those whose deadline allows it.
func (p *Planner) keepPromises(jobs []*Job) {
	const kept, lapsed, unmade, broken = 0, 1, 2, 3
	load := 0.0
	for _, j := range jobs {
		load += j.load
	}
	for last := len(jobs) - 1; last > 0; last-- {
		end := p.supply.when(max(min(load/(1-backgroundShare), p.horizon), 0)) // as the forecast has it
		pick, least := last, broken+1
		for i := last; i >= max(0, last-maxDemotion) && least != kept; i-- {
			j, loss := jobs[i], broken
			if i < last && load > maxWaitShare*p.supply.by(j.Deadline) {
				break
			}
			switch {
			case i < last && j.Priority >= passingPriority*jobs[last].Priority:
				continue
			case !j.predicted:
				loss = unmade
			case !j.bound:
				loss = lapsed
			case j.promised >= end:
				loss = kept
			}
			// If a promise must go, the longest job's makes the most room for the rest.
			if loss < least || loss == broken && least == broken && j.load > jobs[pick].load {
				pick, least = i, loss
			}
		}
		j := jobs[pick]
		copy(jobs[pick:last], jobs[pick+1:])
		jobs[last], load = j, load-j.load
		j.bound = j.bound && least != broken
	}
}

// predictFinish returns when j will end if jobs go on arriving as they have. It plays several stretches of the past as
// the future and takes the median, so that neither one huge job nor one burst counts as the rule.
func (p *Planner) predictFinish(now float64, j *Job) float64 {
	if len(p.arrivals) == 0 || j.cost == 0 {
		return j.finish
	}
	length := j.finish - now
	first, last := p.arrivals[0].at, now-length
	if length <= 0 || last-first < length {
		return j.finish // too little of the past has been seen
	}
	var ends [samples]float64
	for k := range ends {
		start, end := first+(last-first)*float64(k)/(samples-1), j.finish
		for _, a := range p.arrivals[sort.Search(len(p.arrivals), func(i int) bool { return p.arrivals[i].at > start }):] {
			at := now + a.at - start
			if at >= end {
				break
			}
			if a.passes(at, j, end) {
				end += a.load
			}
		}
		ends[k] = end
	}
	slices.Sort(ends[:])
	// In a short past the stretches overlap, and one burst may be in most of them.
	shared := int(math.Ceil((samples - 1) * (length / (last - first))))
	return ends[min(samples/2, samples-1-shared)]
}

// passes reports whether a, arriving at the given time, would run before j, which is due to finish at end.
func (a arrival) passes(at float64, j *Job, end float64) bool {
	if !j.admitted || j.Deadline == never {
		return a.admitted && a.deadline != never || at+a.rank < j.rank
	}
	return a.admitted && at+a.deadline < end+a.load && end+a.load < j.Deadline
}
