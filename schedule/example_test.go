package schedule_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/troika/troika/schedule"
)

func Example() {
	ctx := context.Background()
	s := schedule.New(schedule.Options{})
	defer s.Close(ctx)

	// A worker only computes: the chunk may be run again, or its result dropped.
	sum := func(_ context.Context, c schedule.Chunk) (any, error) {
		var part uint64
		for i := c.Lo; i < c.Hi; i++ {
			part += i
		}
		return part, nil
	}
	if err := s.Add(schedule.Func("left", sum), schedule.Func("right", sum)); err != nil {
		log.Fatal(err)
	}

	var total uint64
	ticket, err := s.Submit(ctx, schedule.Job{
		Kind: "sum", Tasks: 1_000_000, Priority: 3, Deadline: time.Now().Add(time.Minute),
		Commit: func(_ schedule.Range, part any) error {
			total += part.(uint64)
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	if ticket.Prediction.Late {
		ticket.Cancel()
	}
	err = ticket.Wait(ctx)
	fmt.Println(total, err)
	// Output: 499999500000 <nil>
}
