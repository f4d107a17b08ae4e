package tasks

import (
	"maps"
	"slices"

	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/policy"
)

// tally counts the tasks of the queues with one name.
type tally struct {
	pending, done, failed, skipped int64
	bySite                         []int64
}

// Report mirrors hybrid.TaskReport.
type Report struct {
	Name                           string
	Pending, Done, Failed, Skipped int64
	Devices                        map[string]int64
}

func (s *Scheduler) tallyNamed(name string) *tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.tallies[name]
	if t == nil {
		t = &tally{}
		if len(s.tallies) < policy.MaxNames {
			s.tallies[name] = t
		}
	}
	return t
}

func (t *tally) countDone(site int) {
	for len(t.bySite) <= site {
		t.bySite = append(t.bySite, 0)
	}
	t.bySite[site]++
	t.done++
}

// Reports returns one for each name, in order.
func (s *Scheduler) Reports() (reports []Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drain()
	s.dispatch(nil)
	for _, name := range slices.Sorted(maps.Keys(s.tallies)) {
		t := s.tallies[name]
		r := Report{name, t.pending, t.done, t.failed, t.skipped, map[string]int64{}}
		for site, n := range t.bySite {
			if n > 0 {
				r.Devices[accelerators.SiteID(s.sites[site].on)] = n
			}
		}
		reports = append(reports, r)
	}
	return reports
}
