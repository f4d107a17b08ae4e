package remote_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/schedule"
	"github.com/troika/troika/schedule/remote"
)

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	s := schedule.New(schedule.Options{})
	defer s.Close(context.Background())
	coordinator, err := remote.Listen(ctx, s, remote.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer coordinator.Close()

	// Any machine that has the program and the URL can do this.
	left := make(chan error)
	go func() {
		left <- remote.Join(ctx, coordinator.URL(), remote.Machine{
			Kinds: []string{"multiples"},
			Run: func(_ context.Context, _ *hybrid.Runtime, c schedule.Chunk) (any, error) {
				count := 0
				for i := c.Lo; i < c.Hi; i++ {
					if i%c.Input.(uint64) == 0 {
						count++
					}
				}
				return count, nil
			},
			Devices: []hybrid.Option{hybrid.WithDevices("cpu")},
			Logger:  slog.New(slog.DiscardHandler),
		})
	}()

	total := 0
	ticket, err := s.Submit(ctx, schedule.Job{
		Kind: "multiples", Tasks: 7000, Input: uint64(7),
		Commit: func(_ schedule.Range, result any) error { total += result.(int); return nil },
	})
	if err != nil {
		log.Fatal(err)
	}
	err = ticket.Wait(ctx)
	stop()
	fmt.Println(total, err, <-left)
	// Output: 1000 <nil> <nil>
}
