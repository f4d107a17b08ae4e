package schedule

import (
	"time"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/engine"
)

// The names under which [Scheduler.ReportTo] adds to a report.
const (
	Section        = "jobs"
	WorkersSection = "workers"
)

// JobReport is a job's [Status] in a form that encodes as JSON.
type JobReport struct {
	Name     string    `json:"name"`
	Kind     string    `json:"kind"`
	Priority int       `json:"priority"`
	Tasks    uint64    `json:"tasks"`
	Done     uint64    `json:"done"`
	Workers  int       `json:"workers"`
	Deadline time.Time `json:"deadline,omitzero"`
	Finish   time.Time `json:"finish,omitzero"` // predicted, until Finished
	Late     bool      `json:"late"`
	Finished bool      `json:"finished"`
	Error    string    `json:"error,omitempty"`
}

// ReportTo has rt's reports list [Scheduler.Jobs], as a []JobReport in the
// section named [Section], and [Scheduler.Workers] in [WorkersSection].
func (s *Scheduler) ReportTo(rt *hybrid.Runtime) {
	(*engine.Runtime)(rt).SetSection(WorkersSection, func() any { return s.Workers() })
	(*engine.Runtime)(rt).SetSection(Section, func() any {
		jobs := s.Jobs()
		reports := make([]JobReport, len(jobs))
		for i, j := range jobs {
			reports[i] = JobReport{
				Name: j.Name, Kind: j.Kind, Priority: j.Priority, Tasks: j.Tasks, Done: j.Done, Workers: j.Workers,
				Finish: j.Finish, Late: j.Late, Finished: j.Finished,
			}
			// JSON has no form for other years, and would fail the whole report.
			if year := j.Deadline.Year(); year >= 0 && year <= 9999 {
				reports[i].Deadline = j.Deadline
			}
			if j.Err != nil {
				reports[i].Error = j.Err.Error()
			}
		}
		return reports
	})
}
