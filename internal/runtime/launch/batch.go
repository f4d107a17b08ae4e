package launch

import (
	"cmp"
	"errors"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
)

const (
	// maxBatch is the most jobs turned into ops at once. It has many divisors, so a long
	// list of repeating steps is cut into batches that repeat too.
	maxBatch = 240

	keptBatches = 16
	minBatch    = 3 // the fewest jobs worth keeping, or launches worth a graph
	recordAfter = 3 // recording costs several launches, so a batch must first recur
)

// batch is a list of jobs and their ops.
//
// A kept batch holds its jobs' Buffer values, so no later allocation can equal
// one of them. Once a buffer is freed its batches never match again, even if the
// device hands out the same address.
type batch struct {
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

// runBatch queues jobs, through a kept batch if they have been seen before.
func (s *stream) runBatch(jobs []Job) error {
	b := s.recall(jobs)
	var stopped error
	if b == nil {
		b = new(batch)
		b.ops, stopped = s.opsOf(jobs)
		waiting := slices.ContainsFunc(b.ops, func(o op) bool { return o.waiting })
		if stopped == nil && len(jobs) >= minBatch && !waiting {
			s.keep(b, jobs)
		}
	}
	b, held := s.screened(b, jobs)
	stopped = cmp.Or(held, stopped)
	recorder, canRecord := s.queue.(device.Recorder)
	if b.uses++; b.uses == recordAfter && canRecord {
		b.record(recorder)
	}

	for i := 0; i < len(b.ops); {
		if g, ok := b.graphs[i]; ok {
			err := recorder.Replay(g.Graph)
			if errors.Is(err, device.ErrLost) {
				return err
			}
			if err == nil {
				for end := i + g.ops; i < end; i++ {
					s.queued(&b.ops[i])
					s.stats.Replayed += b.ops[i].jobs
					jobs = jobs[b.ops[i].jobs:]
				}
				continue
			}
		}
		if err := s.start(&b.ops[i], &jobs[b.ops[i].jobs-1]); err != nil {
			return err
		}
		jobs = jobs[b.ops[i].jobs:]
		i++
	}
	return stopped
}

// opsOf returns the ops of as many jobs as can run, and why the next cannot.
func (s *stream) opsOf(jobs []Job) ([]op, error) {
	var ops []op
	var decided []decision
	for len(jobs) > 0 {
		group := op{jobs: 1}
		if next := fusable(jobs); len(next) > 1 {
			i := slices.IndexFunc(decided, func(d decision) bool { return sameJobs(d.jobs, next) })
			if i < 0 {
				i, decided = len(decided), append(decided, decision{next, s.fusedOp(next)})
			}
			group = decided[i].op
		}
		if group.launch.Function != nil {
			if err := s.storeResults(&group, &jobs[group.jobs-1]); err != nil {
				return ops, err
			}
			ops = append(ops, group)
		} else {
			for i := range group.jobs {
				o, err := s.singleOp(&jobs[i])
				if err == nil {
					err = s.storeResults(&o, &jobs[i])
				}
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

// fusable returns the first jobs, as far as a fused launch may look. It cannot tell what one
// that settles its bins touches.
func fusable(jobs []Job) []Job {
	if jobs[0].Config.Fuse <= 0 {
		return nil
	}
	jobs = jobs[:min(len(jobs), lookahead)]
	if end := slices.IndexFunc(jobs, settles); end >= 0 {
		return jobs[:end]
	}
	return jobs
}

// decision saves working out the same fusion at each repeat of a list's steps.
type decision struct {
	jobs []Job
	op   op
}

// recall returns the kept batch of these jobs, or nil.
func (s *stream) recall(jobs []Job) *batch {
	for i, b := range s.batches {
		if sameJobs(b.jobs, jobs) {
			copy(s.batches[1:], s.batches[:i])
			s.batches[0] = b
			return b
		}
	}
	return nil
}

// sameJobs reports whether two lists differ at most in their sinks and carried values.
func sameJobs(x, y []Job) bool {
	if len(x) != len(y) {
		return false
	}
	for i := range x {
		a, b := &x[i], &y[i]
		sameCode := a.Kernel == b.Kernel && a.Config == b.Config && a.Spent == b.Spent
		samePoints := a.Lo == b.Lo && a.Hi == b.Hi && a.Checker == b.Checker && a.FirstLeaf == b.FirstLeaf
		sameOrder := a.Order == b.Order && a.Reverse == b.Reverse
		if !sameCode || !samePoints || !sameOrder || !slices.Equal(a.Views, b.Views) || !sameScalars(a, b) {
			return false
		}
		if !slices.Equal(a.Carry.Stores, b.Carry.Stores) || !slices.Equal(a.Settle, b.Settle) {
			return false
		}
	}
	return true
}

// cloneJobs copies jobs, all but their sinks.
func cloneJobs(jobs []Job) []Job {
	jobs = slices.Clone(jobs)
	for i := range jobs {
		j := &jobs[i]
		j.Views, j.Scalars, j.Sink = slices.Clone(j.Views), slices.Clone(j.Scalars), nil
		j.Settle = slices.Clone(j.Settle)
		j.Carry = Carry{Loads: slices.Clone(j.Carry.Loads), Stores: slices.Clone(j.Carry.Stores)}
	}
	return jobs
}

func (s *stream) keep(b *batch, jobs []Job) {
	b.jobs = cloneJobs(jobs)
	if len(s.batches) == keptBatches {
		s.retire(s.batches[keptBatches-1])
		s.batches = s.batches[:keptBatches-1]
	}
	s.batches = slices.Insert(s.batches, 0, b)
}

func (s *stream) retire(b *batch) {
	for _, g := range b.graphs {
		s.retired = append(s.retired, g.Graph)
	}
}

// record makes a graph of each run of ops that are bare launches. A run that
// cannot be recorded goes on being launched one by one.
func (b *batch) record(r device.Recorder) {
	b.graphs = map[int]graph{}
	for first := 0; first < len(b.ops); {
		var launches []device.Launch
		ops := 0
		for _, o := range b.ops[first:] {
			bare := o.copies == nil && o.spill == nil && o.gather == nil && !o.sweep.long()
			if o.launch.Function == nil || !bare {
				break
			}
			if o.save != nil {
				launches = append(launches, *o.save)
			}
			if ops++; o.sweep != nil {
				launches = slices.AppendSeq(launches, o.sweepLaunches())
			} else {
				launches = append(launches, o.launch)
			}
			if o.store != nil {
				launches = append(launches, *o.store)
			}
			launches = append(launches, o.settles...)
		}
		if len(launches) >= minBatch {
			if g, err := r.Record(launches); err == nil {
				b.graphs[first] = graph{g, ops}
			}
		}
		first += max(ops, 1)
	}
}

func writes(k *abi.Kernel) bool {
	return slices.ContainsFunc(k.Accesses, func(a abi.Access) bool { return a.Write })
}
