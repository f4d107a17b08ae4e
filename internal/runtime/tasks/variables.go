package tasks

import (
	"slices"

	"github.com/troika/troika/internal/runtime/chain"
)

// take gives a task its calls, and validates them.
//
// A kernel has the package variables that it would if tasks ran one by one. Those are the
// values at Submit, unless an unfinished task may still write them. They must then not even be
// read, so the task is ordered by stand-ins, and resolved when its turn comes.
func (q *Queue) take(j *submission, calls []*chain.Call) error {
	switch {
	case !chain.Varies(calls):
		return q.adopt(j, calls)
	case q.awaitsVariables(calls):
		j.given, j.unresolved = slices.Clone(calls), true
		return q.adopt(j, chain.AppendStandIns(nil, calls))
	}
	return q.resolve(j, calls)
}

// resolve gives a task the calls that the given ones stand for now.
func (q *Queue) resolve(j *submission, given []*chain.Call) error {
	given, calls := chain.Resolve(make([]*chain.Call, 0, 8), q.s.Memory, given)
	if err := q.adopt(j, calls); err != nil {
		return err
	}
	j.given, j.unresolved = nil, false
	if j.form.hasFunc {
		j.given = slices.Clone(given)
	}
	return nil
}

// adopt makes some calls the task's, unless they are refused.
func (q *Queue) adopt(j *submission, calls []*chain.Call) error {
	if err := q.describe(j, calls); err != nil {
		return err
	}
	if len(calls) == 1 {
		j.one[0], j.many = calls[0], nil
	} else {
		j.one[0], j.many = nil, slices.Clone(calls)
	}
	return nil
}

// awaitsVariables reports whether an unfinished task may write a package variable that some calls read.
func (q *Queue) awaitsVariables(calls []*chain.Call) bool {
	s := q.s
	if !s.writesMemory.Load() {
		return false
	}
	var variables []chain.MemoryUse
	for _, c := range calls {
		variables = append(variables, c.Variables()...)
	}
	if len(variables) == 0 {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drain()
	s.dispatch(nil)
	return q.all.Written() || slices.ContainsFunc(variables, func(m chain.MemoryUse) bool {
		return s.graph.Memory(uintptr(m.At), m.Size).Written()
	})
}

// resolveLate resolves a task that has waited for its variables, if it is one.
func (s *Scheduler) resolveLate(j *job) error {
	if !j.unresolved {
		return nil
	}
	s.withdraw(j)
	if err := j.queue.resolve(&j.submission, j.given); err != nil {
		return err
	}
	s.expect(j)
	return nil
}
