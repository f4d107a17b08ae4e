package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	k "github.com/troika/troika/internal/testsupport/testkernels"
	"github.com/troika/troika/schedule"
)

// sumOnRanks has the ranks add up task numbers. Rank 2, if there is one, panics.
func sumOnRanks(t *testing.T, rt *hybrid.Runtime) {
	const tasks, offset = 20000, 5
	rank := rt.Rank()
	run := func(ctx context.Context, local *hybrid.Runtime, c schedule.Chunk) (any, error) {
		if rank == 2 {
			panic("broken")
		}
		time.Sleep(time.Duration(c.Len()) * 5 * time.Microsecond)
		var count, sum int
		from := c.Input.(int)
		err := hybrid.NewFor(local, "count").Run(ctx, k.CountOver(hybrid.Range1(from+int(c.Lo), from+int(c.Hi)), &count, &sum))
		return []int{rank, sum}, err
	}
	require.NoError(t, Schedule(t.Context(), rt, run, func(_ context.Context, workers []schedule.Worker) error {
		require.Len(t, workers, rt.Ranks())
		s := schedule.New(schedule.Options{Chunk: 5 * time.Millisecond})
		require.NoError(t, s.Add(workers...))
		total, worked := 0, map[int]bool{}
		ticket, err := s.Submit(t.Context(), schedule.Job{Kind: "sum", Tasks: tasks, Input: offset, Commit: func(_ schedule.Range, result any) error {
			worked[result.([]int)[0]], total = true, total+result.([]int)[1]
			return nil
		}})
		require.NoError(t, err)
		require.NoError(t, ticket.Wait(t.Context()))
		require.Equal(t, tasks*(tasks-1)/2+tasks*offset, total)
		require.GreaterOrEqual(t, len(worked), min(rt.Ranks(), 2))
		return s.Close(t.Context())
	}))
}

// interruptLastRank ends that rank's context while it is idle, and while it has a chunk.
func interruptLastRank(t *testing.T, rt *hybrid.Runtime) {
	last := rt.Rank() == rt.Ranks()-1
	for _, busy := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		if last && !busy {
			cancel()
		}
		run := func(ctx context.Context, _ *hybrid.Runtime, _ schedule.Chunk) (any, error) {
			cancel()
			<-ctx.Done()
			return nil, ctx.Err()
		}
		err := Schedule(ctx, rt, run, func(ctx context.Context, workers []schedule.Worker) error {
			if busy {
				_, err := workers[len(workers)-1].Run(t.Context(), schedule.Chunk{})
				require.Error(t, err)
			} else {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		cancel()
		require.ErrorIs(t, err, context.Canceled)
		require.ErrorContains(t, err, fmt.Sprintf("rank %d on", rt.Ranks()-1))
	}
}

func TestOneRanksInterruptionStopsAll(t *testing.T) {
	onRanks(t, 3, func(rt *hybrid.Runtime) { interruptLastRank(t, rt) })
}

func TestRanksAsWorkers(t *testing.T) {
	for _, ranks := range []int{1, 4} {
		onRanks(t, ranks, func(rt *hybrid.Runtime) { sumOnRanks(t, rt) })
	}
}

func TestRemoteChunksFailCleanly(t *testing.T) {
	type unregistered struct{ X int }
	var started sync.WaitGroup
	started.Add(1)
	run := func(ctx context.Context, _ *hybrid.Runtime, c schedule.Chunk) (any, error) {
		switch c.Kind {
		case "endless":
			started.Done()
			<-ctx.Done()
			return nil, ctx.Err()
		case "odd result":
			return unregistered{}, nil
		case "nothing":
			return nil, nil
		}
		return nil, errors.ErrUnsupported
	}
	var kept schedule.Worker
	onRanks(t, 2, func(rt *hybrid.Runtime) {
		err := Schedule(t.Context(), rt, run, func(_ context.Context, workers []schedule.Worker) error {
			kept = workers[1]
			try := func(ctx context.Context, kind string, input any) error {
				_, err := kept.Run(ctx, schedule.Chunk{Kind: kind, Input: input})
				return err
			}
			ctx, cancel := context.WithCancel(t.Context())
			go func() { started.Wait(); cancel() }()
			require.ErrorContains(t, try(ctx, "endless", nil), "canceled")
			require.ErrorContains(t, try(t.Context(), "odd result", nil), "gob.Register")
			require.ErrorContains(t, try(t.Context(), "nothing", unregistered{}), "gob.Register")
			require.ErrorIs(t, try(t.Context(), "other", nil), errors.ErrUnsupported)
			require.NoError(t, try(t.Context(), "nothing", nil))
			return errors.New("enough")
		})
		require.ErrorContains(t, err, "rank 0: enough")
	})
	_, err := kept.Run(t.Context(), schedule.Chunk{})
	require.ErrorContains(t, err, "Schedule has returned")
}
