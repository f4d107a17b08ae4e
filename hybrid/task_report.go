package hybrid

import (
	"maps"
	"slices"
)

// TaskReport counts the tasks of the queues with one name. The time in their
// kernels, and the tuning, is in the [LoopReport] of that name.
type TaskReport struct {
	Name    string `json:"name"`
	Pending int64  `json:"pending"` // waiting or running
	Done    int64  `json:"done"`
	Failed  int64  `json:"failed"`
	Skipped int64  `json:"skipped"`
	// Devices counts the tasks that are done, by the ID of the device that ran them.
	Devices map[string]int64 `json:"devices"`

	bySite []int64
}

// Task returns the report of the queues with a name, or the zero TaskReport.
func (r Report) Task(name string) TaskReport {
	if i := slices.IndexFunc(r.Tasks, func(t TaskReport) bool { return t.Name == name }); i >= 0 {
		return r.Tasks[i]
	}
	return TaskReport{}
}

func (s *scheduler) tallyNamed(name string) *TaskReport {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.tallies[name]
	if t == nil {
		if t = (&TaskReport{Name: name}); len(s.tallies) < maxLoops {
			s.tallies[name] = t
		}
	}
	return t
}

func (t *TaskReport) countDone(site int) {
	for len(t.bySite) <= site {
		t.bySite = append(t.bySite, 0)
	}
	t.bySite[site]++
	t.Done++
}

func (rt *Runtime) taskReports() (reports []TaskReport) {
	s := rt.tasks.Load()
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drain()
	s.dispatch(nil)
	for _, name := range slices.Sorted(maps.Keys(s.tallies)) {
		r := *s.tallies[name]
		r.Devices = map[string]int64{}
		for site, n := range r.bySite {
			if n > 0 {
				r.Devices[placed{on: s.sites[site].on}.site()] = n
			}
		}
		r.bySite = nil
		reports = append(reports, r)
	}
	return reports
}
