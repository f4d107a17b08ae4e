package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/troika/troika/schedule"
)

// outcome is a finished job.
type outcome struct {
	seconds float64
	chunks  []schedule.Range
}

// runJob runs a job, and checks that each task counts once, with the right result.
func runJob(ctx context.Context, s *schedule.Scheduler, tasks uint64) (o outcome, err error) {
	start := time.Now()
	ticket, err := s.Submit(ctx, schedule.Job{Kind: "trial", Tasks: tasks, Commit: func(r schedule.Range, result any) error {
		if result != sum(r) {
			return fmt.Errorf("the result is %v, not %d", result, sum(r))
		}
		o.chunks = append(o.chunks, r)
		return nil
	}})
	if err != nil {
		return o, err
	}
	<-ticket.Done()
	if o.seconds, err = time.Since(start).Seconds(), ticket.Wait(ctx); err != nil {
		return o, err
	}
	slices.SortFunc(o.chunks, func(a, b schedule.Range) int { return cmp.Compare(a.Lo, b.Lo) })
	var next uint64
	for _, r := range append(o.chunks, schedule.Range{Lo: tasks}) {
		if r.Lo != next {
			return o, fmt.Errorf("tasks between %d and %d were lost or counted twice", next, r.Lo)
		}
		next = r.Hi
	}
	return o, nil
}

// medianChunk returns the tasks in the median chunk.
func (o outcome) medianChunk() float64 {
	sizes := make([]float64, len(o.chunks))
	for i, r := range o.chunks {
		sizes[i] = float64(r.Len())
	}
	return median(sizes)
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func awaitWorkers(ctx context.Context, s *schedule.Scheduler, count int) error {
	for limit := time.Now().Add(time.Minute); len(s.Workers()) < count; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) || ctx.Err() != nil {
			return fmt.Errorf("only %d of %d workers joined", len(s.Workers()), count)
		}
	}
	return nil
}
