package execute

import (
	"errors"

	"github.com/troika/troika/internal/runtime/execute/vet"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/timeline"
)

// launchChecked queues the rest of a part, and stops to check each program that the device
// has not run before.
func (x *Executor) launchChecked(f *flight) {
	for {
		x.launch(f, len(f.Pieces))
		held, ok := errors.AsType[*launch.Unchecked](f.err)
		if !ok {
			return
		}
		if f.err = f.on.Stream.Queue().Wait(); f.err == nil {
			f.err = x.check(f, held.Program)
		}
	}
}

// check vets the program of a part's next piece. No balancer or tuner sees the time.
func (x *Executor) check(f *flight, program launch.Program) error {
	defer f.on.Trace(timeline.Waits, "check a new program", 0)()
	began, jobs := x.Timings.Now(), f.jobs[f.queued-f.firstJob:]
	err := vet.Check(&vet.Work{
		On: f.on, Memory: x.Memory, Split: &x.split,
		Pieces: f.Pieces[f.queued:][:len(jobs)], Jobs: jobs,
	}, program)
	seconds := x.Timings.Now() - began
	x.Timings.Wall -= seconds
	f.began += seconds
	return err
}
