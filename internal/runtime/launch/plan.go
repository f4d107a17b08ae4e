package launch

import (
	"errors"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
)

const (
	// window is the most jobs planned at once. It has many divisors, so a long
	// list of repeating steps is cut into windows that repeat too.
	window = 240

	keptPlans   = 16
	shortest    = 3 // the fewest jobs worth keeping a plan for, or launches worth a graph
	recordAfter = 3 // recording costs several launches, so a plan must first recur
)

// plan is the ops of a list of jobs.
//
// A kept plan holds its jobs' Buffer values, so no later allocation can equal
// one of them. Once a buffer is freed its plans never match again, even if the
// device hands out the same address.
type plan struct {
	jobs   []Job
	ops    []op
	uses   int
	graphs map[int]graph // by first op
}

// graph replays a run of ops.
type graph struct {
	device.Graph
	ops int
}

// runWindow queues jobs, through a kept plan if they have been seen before.
func (s *stream) runWindow(jobs []Job) error {
	p := s.recall(jobs)
	var unplanned error
	if p == nil {
		p = new(plan)
		p.ops, unplanned = s.planJobs(jobs)
		waiting := slices.ContainsFunc(p.ops, func(o op) bool { return o.waiting })
		if unplanned == nil && len(jobs) >= shortest && !waiting {
			s.keep(p, jobs)
		}
	}
	recorder, canRecord := s.queue.(device.Recorder)
	if p.uses++; p.uses == recordAfter && canRecord {
		p.record(recorder)
	}

	for i := 0; i < len(p.ops); {
		if g, ok := p.graphs[i]; ok {
			err := recorder.Replay(g.Graph)
			if errors.Is(err, device.ErrLost) {
				return err
			}
			if err == nil {
				for end := i + g.ops; i < end; i++ {
					s.queued(&p.ops[i])
					s.stats.Replayed += p.ops[i].jobs
					jobs = jobs[p.ops[i].jobs:]
				}
				continue
			}
		}
		if err := s.start(&p.ops[i], &jobs[0]); err != nil {
			return err
		}
		jobs = jobs[p.ops[i].jobs:]
		i++
	}
	return unplanned
}

// planJobs returns the ops of as many jobs as can run, and why the next cannot.
func (s *stream) planJobs(jobs []Job) ([]op, error) {
	var ops []op
	var decided []decision
	for len(jobs) > 0 {
		group := op{jobs: 1}
		if jobs[0].Config.Fuse > 1 && len(jobs) > 1 {
			next := jobs[:min(len(jobs), horizon)]
			i := slices.IndexFunc(decided, func(d decision) bool { return sameJobs(d.jobs, next) })
			if i < 0 {
				i, decided = len(decided), append(decided, decision{next, s.planFused(next)})
			}
			group = decided[i].op
		}
		if group.launch.Function != nil {
			ops = append(ops, group)
		} else {
			for i := range group.jobs {
				o, err := s.planSingle(&jobs[i])
				if err != nil {
					return ops, err
				}
				o.waiting = group.waiting
				ops = append(ops, o)
			}
		}
		jobs = jobs[group.jobs:]
	}
	return ops, nil
}

// decision saves working out the same fusion at each repeat of a list's steps.
type decision struct {
	jobs []Job
	op   op
}

// recall returns the kept plan of these jobs, or nil.
func (s *stream) recall(jobs []Job) *plan {
	for i, p := range s.plans {
		if sameJobs(p.jobs, jobs) {
			copy(s.plans[1:], s.plans[:i])
			s.plans[0] = p
			return p
		}
	}
	return nil
}

// sameJobs reports whether two lists differ in their sinks at most.
func sameJobs(x, y []Job) bool {
	if len(x) != len(y) {
		return false
	}
	for i := range x {
		a, b := &x[i], &y[i]
		sameCode := a.Kernel == b.Kernel && a.Config == b.Config
		samePoints := a.Lo == b.Lo && a.Hi == b.Hi && a.Checker == b.Checker && a.FirstLeaf == b.FirstLeaf
		if !sameCode || !samePoints || !slices.Equal(a.Views, b.Views) || !slices.Equal(a.Scalars, b.Scalars) {
			return false
		}
	}
	return true
}

func (s *stream) keep(p *plan, jobs []Job) {
	p.jobs = slices.Clone(jobs)
	for i := range p.jobs {
		j := &p.jobs[i]
		j.Views, j.Scalars, j.Sink = slices.Clone(j.Views), slices.Clone(j.Scalars), nil
	}
	if len(s.plans) == keptPlans {
		s.retire(s.plans[keptPlans-1])
		s.plans = s.plans[:keptPlans-1]
	}
	s.plans = slices.Insert(s.plans, 0, p)
}

func (s *stream) retire(p *plan) {
	for _, g := range p.graphs {
		s.retired = append(s.retired, g.Graph)
	}
}

// record makes a graph of each run of ops that are bare launches. A run that
// cannot be recorded goes on being launched one by one.
func (p *plan) record(r device.Recorder) {
	p.graphs = map[int]graph{}
	for first := 0; first < len(p.ops); {
		var launches []device.Launch
		ops := 0
		for _, o := range p.ops[first:] {
			bare := o.copies == nil && o.spill == nil && o.gather == nil
			if o.launch.Function == nil || !bare {
				break
			}
			if o.save != nil {
				launches = append(launches, *o.save)
			}
			launches, ops = append(launches, o.launch), ops+1
		}
		if len(launches) >= shortest {
			if g, err := r.Record(launches); err == nil {
				p.graphs[first] = graph{g, ops}
			}
		}
		first += max(ops, 1)
	}
}

func writes(k *abi.Kernel) bool {
	return slices.ContainsFunc(k.Accesses, func(a abi.Access) bool { return a.Write })
}
