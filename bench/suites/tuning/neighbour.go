package tuning

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/device/cpu"
)

// What a neighbour does.
const (
	takesCore = iota
	takesCache
)

// leaseVariable names a file. A neighbour works for as long as that exists.
const leaseVariable = "TROIKA_BENCH_LEASE"

// neighbour keeps one core busy, or else writes half of the last cache in every two milliseconds.
var neighbour = &harness.Child{Name: "tuning-neighbour", Run: func(ctx context.Context, args []int) ([]float64, error) {
	const lineBytes = 64
	data, passes, pause := make([]byte, 4<<10), 16<<10, time.Duration(0)
	if args[0] == takesCache {
		data, passes, pause = make([]byte, cpu.DataCaches().Last.Bytes/2), 1, 2*time.Millisecond
	}
	for ctx.Err() == nil {
		if _, err := os.Stat(os.Getenv(leaseVariable)); err != nil {
			break
		}
		for range passes {
			for i := 0; i < len(data); i += lineBytes {
				data[i]++
			}
		}
		time.Sleep(pause)
	}
	return nil, nil
}}

// besideNeighbour lets a tuner come to rest, and judges it five seconds after a neighbour has arrived.
func besideNeighbour(kind int) func(*harness.B, rig.Workload) error {
	return func(b *harness.B, w rig.Workload) error {
		lease, err := os.CreateTemp(b.Shared(), "lease-")
		if err != nil {
			return err
		}
		var group errgroup.Group
		err = withSubject(b, w, func(s *subject) {
			s.runFor(s.scaled(coldRun + warmRun))
			group.Go(func() error {
				_, err := b.Spawn(neighbour, []string{leaseVariable + "=" + lease.Name()}, kind)
				return err
			})
			s.runFor(s.scaled(coldRun + restOfTuning))
			s.reportRecovery(b, s.tuner().Start)
		})
		return errors.Join(err, lease.Close(), os.Remove(lease.Name()), group.Wait())
	}
}
