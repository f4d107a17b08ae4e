package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/schedule"
)

// Schedule makes a worker of each rank, for package schedule. Every rank calls it.
// Rank 0 calls lead, which adds the workers to a scheduler, submits jobs, and closes
// the scheduler. Meanwhile every rank runs the chunks that it is sent, with run, on
// a runtime that has its own devices and no cluster. lead's error is returned on all.
//
// A job's Input and a chunk's result cross the network with each chunk. They arrive
// exactly, as the state of a checkpoint does, or the chunk fails with an error that
// names the field. Types of your own must be given to [encoding/gob.Register].
//
// lead's context ends when any rank's ctx does, so Ctrl-C on one rank stops the work
// of all. Its [context.Cause] names the rank.
func Schedule(ctx context.Context, rt *hybrid.Runtime, run schedule.DeviceFunc, lead func(ctx context.Context, workers []schedule.Worker) error) error {
	if rt == nil || run == nil || lead == nil {
		return fmt.Errorf("cluster: %w: Schedule needs a runtime and two functions", hybrid.ErrInvalid)
	}
	return rt.Detach(func(local *hybrid.Runtime, n hybrid.Network) error {
		here := func(ctx context.Context, c schedule.Chunk) (any, error) { return run(ctx, local, c) }
		host, _ := os.Hostname() // it only tells stored speeds apart
		name := fmt.Sprintf("rank %d on %s", rt.Rank(), host)
		if rt.Rank() > 0 {
			return serve(ctx, &link{network: n}, name, here)
		}
		ctx, interrupt := context.WithCancelCause(ctx)
		defer interrupt(nil)
		workers := []schedule.Worker{schedule.Func(name, here)}
		var err error
		for rank := 1; rank < rt.Ranks(); rank++ {
			r := &remote{link: link{network: n, peer: rank}, replies: make(chan reply, 1)}
			err, workers = errors.Join(err, r.receive(&r.name)), append(workers, r)
			go r.listen(interrupt)
			defer r.dismiss() // also if lead panics
		}
		if err != nil {
			return err
		}
		if err = lead(ctx, workers); errors.Is(err, context.Canceled) && !errors.Is(err, context.Cause(ctx)) && ctx.Err() != nil {
			err = fmt.Errorf("%w (%w)", err, context.Cause(ctx))
		}
		return err
	})
}
