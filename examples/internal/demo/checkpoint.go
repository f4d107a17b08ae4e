package demo

import (
	"fmt"

	"github.com/troika/troika/cluster"
)

// progress is a checkpoint's state.
type progress struct {
	Problem string
	Steps   int
	Solver  any `json:",omitempty"`
}

// Keep names what -checkpoint saves, and resumes from the last checkpoint if there
// is one. problem tells apart runs whose arrays have one shape. state is nil, or
// points to whatever else the solver carries from step to step.
func (r *Run) Keep(problem string, state any, arrays ...cluster.Named) error {
	if r.checkpoint == "" {
		return nil
	}
	last := progress{Solver: state}
	switch found, err := cluster.Resume(r.Runtime, r.checkpoint, &last, arrays...); {
	case err != nil:
		return err
	case !found:
	case last.Problem != problem || last.Steps < 0:
		return fmt.Errorf("%s holds a checkpoint of another problem; give the flags that it was saved with, or another directory", r.checkpoint)
	case r.Steps != UntilDone && last.Steps > r.Steps:
		return fmt.Errorf("%s holds a checkpoint after %d steps, which is past -steps %d", r.checkpoint, last.Steps, r.Steps)
	default:
		fmt.Printf("resumed after %d steps\n", last.Steps)
		r.done, r.resumed, r.saved = last.Steps, last.Steps, last.Steps
	}
	r.save = func() error {
		r.saved = r.done
		return cluster.Save(r.Runtime, r.checkpoint, progress{problem, r.done, state}, arrays...)
	}
	if r.done == 0 { // a directory that cannot be written is better found now
		return r.save()
	}
	return nil
}

// Done returns the number of steps so far, those before a checkpoint included.
func (r *Run) Done() int { return r.done }

// saveAfter saves a checkpoint if one is wanted, and so many steps have run since the last.
func (r *Run) saveAfter(steps int) error {
	if r.save == nil || r.done-r.saved < steps {
		return nil
	}
	return r.save()
}
