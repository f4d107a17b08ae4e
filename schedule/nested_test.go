package schedule_test

import (
	"context"
	"errors"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/schedule"
)

// runJob submits a job and waits for it.
func runJob(ctx context.Context, s *schedule.Scheduler, job schedule.Job) error {
	ticket, err := s.Submit(ctx, job)
	if err != nil {
		return err
	}
	return ticket.Wait(ctx)
}

func TestCommitMayWaitForAnotherJob(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		require.NoError(t, s.Add(steady("a", 1e3), steady("b", 1e3)))
		var inner uint64
		require.NoError(t, runJob(t.Context(), s, schedule.Job{Kind: "k", Tasks: 2000, Priority: 9, Commit: func(r schedule.Range, _ any) error {
			return runJob(t.Context(), s, schedule.Job{Kind: "k", Tasks: r.Len(), Commit: func(r schedule.Range, _ any) error {
				inner += r.Len()
				return nil
			}})
		}}))
		assert.EqualValues(t, 2000, inner)
	})
}

func TestCommitsThatWaitInACycleGetAnError(t *testing.T) {
	for _, n := range []int{1, 2, 3} {
		bubble(t, func(t *testing.T, s *schedule.Scheduler) {
			var tickets []*schedule.Ticket
			for i := range n {
				ticket, err := s.Submit(t.Context(), schedule.Job{Kind: "k", Tasks: 1, Commit: func(schedule.Range, any) error {
					return tickets[(i+1)%n].Wait(context.Background())
				}})
				require.NoError(t, err)
				tickets = append(tickets, ticket)
			}
			require.NoError(t, s.Add(steady("a", 1e3)))
			for _, ticket := range tickets {
				require.ErrorIs(t, ticket.Wait(t.Context()), schedule.ErrDeadlock)
			}
		})
	}
}

func TestRunMayWaitWhileAWorkerIsLeft(t *testing.T) {
	for name, c := range map[string]struct {
		runsInner bool
		want      error
	}{"another worker runs it": {true, nil}, "the other worker refuses it": {false, schedule.ErrDeadlock}} {
		bubble(t, func(t *testing.T, s *schedule.Scheduler) {
			require.NoError(t, s.Add(
				schedule.Func("outer", func(ctx context.Context, c schedule.Chunk) (any, error) {
					if c.Kind == "inner" {
						return nil, nil
					}
					result := make(chan error) // another goroutine is known by its context
					go func() { result <- runJob(ctx, s, schedule.Job{Kind: "inner", Tasks: 10}) }()
					return nil, <-result
				}),
				schedule.Func("inner", func(ctx context.Context, chunk schedule.Chunk) (any, error) {
					if err := sleep(ctx, 0.01); err != nil || chunk.Kind == "inner" && c.runsInner {
						return nil, err
					}
					return nil, errors.ErrUnsupported
				})))
			assert.ErrorIs(t, runJob(t.Context(), s, schedule.Job{Kind: "outer", Tasks: 3}), c.want, name)
		})
	}
}

func TestCommitMayCloseTheScheduler(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		require.NoError(t, s.Add(steady("a", 1e3)))
		err := runJob(t.Context(), s, schedule.Job{Kind: "k", Tasks: 100, Commit: func(schedule.Range, any) error {
			return s.Close(context.Background())
		}})
		assert.ErrorIs(t, err, schedule.ErrClosed)
	})
}

func TestAWorkerThatComesBackRunsOneChunkAtATime(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		var running atomic.Int32
		w := schedule.Func("slow", func(_ context.Context, c schedule.Chunk) (any, error) {
			assert.EqualValues(t, 1, running.Add(1))
			defer running.Add(-1)
			time.Sleep(100 * time.Millisecond)
			return c.Range, nil
		})
		require.NoError(t, s.Add(w))
		job := submit(t, s, schedule.Job{Tasks: 3})
		for range 2 {
			synctest.Wait()
			require.True(t, s.Remove("slow"))
			require.NoError(t, s.Add(w))
		}
		job.check(t)
	})
}

func TestMemoryDoesNotGrowWithKinds(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		addMixed(t, s)
		heap := func(from, to int) int64 {
			for i := from; i < to; i++ {
				require.NoError(t, runJob(t.Context(), s, schedule.Job{Kind: strconv.Itoa(i)}))
			}
			var m runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&m)
			return int64(m.HeapAlloc)
		}
		before := heap(0, 1000)
		assert.Less(t, heap(1000, 7000)-before, int64(1<<20))
		assert.InEpsilon(t, 6e5, s.Speed("d", "k"), 0.05, "a forgotten kind is read back")
	})
}
