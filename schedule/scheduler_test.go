package schedule_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/schedule"
)

// bubble runs a test in virtual time with a scheduler and an empty store.
// synctest fails it if a goroutine outlives Close.
func bubble(t *testing.T, test func(t *testing.T, s *schedule.Scheduler)) {
	t.Helper()
	t.Setenv("TROIKA_CACHE", t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		s := schedule.New(schedule.Options{})
		defer func() { require.NoError(t, s.Close(context.Background())) }()
		test(t, s)
	})
}

func sleep(ctx context.Context, seconds float64) error {
	select {
	case <-time.After(time.Duration(seconds * 1e9)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// timed returns a worker that takes the given seconds over a chunk, and whose
// result is the chunk's range.
func timed(name string, seconds func(schedule.Chunk) float64) schedule.Worker {
	return schedule.Func(name, func(ctx context.Context, c schedule.Chunk) (any, error) {
		return c.Range, sleep(ctx, seconds(c))
	})
}

func steady(name string, rate float64) schedule.Worker {
	return timed(name, func(c schedule.Chunk) float64 { return float64(c.Len()) / rate })
}

// addMixed adds four workers that do a million tasks a second between them, and
// has them timed on kind "k".
func addMixed(t *testing.T, s *schedule.Scheduler) {
	require.NoError(t, s.Add(steady("a", 5e4), steady("b", 1e5), steady("c", 2.5e5), steady("d", 6e5)))
	submit(t, s, schedule.Job{Tasks: 1e6}).check(t)
}

// ledger is a submitted job and everything committed for it.
type ledger struct {
	*schedule.Ticket
	start  time.Time
	ranges []schedule.Range
}

func submit(t *testing.T, s *schedule.Scheduler, job schedule.Job) *ledger {
	t.Helper()
	l := &ledger{start: time.Now()}
	job.Kind = cmp.Or(job.Kind, "k")
	job.Commit = func(r schedule.Range, result any) error {
		assert.Equal(t, r, result)
		l.ranges = append(l.ranges, r)
		return nil
	}
	var err error
	l.Ticket, err = s.Submit(t.Context(), job)
	require.NoError(t, err)
	return l
}

// check waits for the job, requires that each task counted once, and returns the
// seconds that it took.
func (l *ledger) check(t *testing.T) float64 {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	require.NoError(t, l.Wait(ctx))
	slices.SortFunc(l.ranges, func(a, b schedule.Range) int { return cmp.Compare(a.Lo, b.Lo) })
	next := uint64(0)
	for _, r := range l.ranges {
		require.True(t, r.Lo == next && r.Hi > r.Lo, "%v follows task %d", r, next)
		next = r.Hi
	}
	st := l.Status()
	require.Equal(t, st.Tasks, next)
	require.Equal(t, st.Tasks, st.Done)
	return st.Finish.Sub(l.start).Seconds()
}

func in(seconds float64) time.Time { return time.Now().Add(time.Duration(seconds * 1e9)) }

func TestLargestJobFromCold(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		require.NoError(t, s.Add(steady("slow", 1e7), steady("fast", 3e8)))
		job := submit(t, s, schedule.Job{Tasks: schedule.MaxTasks})
		assert.Zero(t, job.Prediction, "nothing is known yet")
		assert.InEpsilon(t, schedule.MaxTasks/3.1e8, job.check(t), 0.01)
		assert.Less(t, len(job.ranges), 1000)
		assert.InEpsilon(t, 1e7, s.Speed("slow", "k"), 0.01)
	})
}

func TestStoredSpeedsPredictTheFirstJob(t *testing.T) {
	bubble(t, func(t *testing.T, first *schedule.Scheduler) {
		addMixed(t, first)
		require.NoError(t, first.Close(t.Context()))

		s := schedule.New(schedule.Options{})
		defer s.Close(t.Context())
		require.NoError(t, s.Add(steady("a", 5e4), steady("d", 6e5)))
		job := submit(t, s, schedule.Job{Tasks: 13e5, Deadline: in(1)})
		assert.True(t, job.Prediction.Late)
		assert.InEpsilon(t, 2, job.Prediction.Finish.Sub(job.start).Seconds(), 0.01)
		assert.InEpsilon(t, 2, job.check(t), 0.01, "a late job still runs")
		assert.Zero(t, s.Speed("a", "other"))
	})
}

func TestUrgentArrivalShrinksRunningJobs(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		addMixed(t, s)
		long := submit(t, s, schedule.Job{Tasks: 1e7, Deadline: in(30)})
		time.Sleep(time.Second)
		urgent := submit(t, s, schedule.Job{Tasks: 4e6, Deadline: in(4.5)})
		assert.False(t, urgent.Prediction.Late)
		time.Sleep(time.Second)
		before := long.Status().Done

		took := urgent.check(t)
		assert.Less(t, took, 4.5)
		assert.InEpsilon(t, took, urgent.Prediction.Finish.Sub(urgent.start).Seconds(), 0.05)
		assert.Greater(t, long.Status().Done, before, "the long job never stops")
		assert.InEpsilon(t, 14, long.check(t), 0.01, "no work is lost and no worker idles")
	})
}

func TestOverloadGivesUpTheCheapestDeadline(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		addMixed(t, s)
		low := submit(t, s, schedule.Job{Tasks: 3e6, Priority: 1, Deadline: in(3.5)})
		high := submit(t, s, schedule.Job{Tasks: 2e6, Priority: 5, Deadline: in(4)})
		other := submit(t, s, schedule.Job{Tasks: 2e6, Priority: 2, Deadline: in(4.5)})
		assert.True(t, low.Status().Late)
		assert.Less(t, high.check(t), 4.0)
		assert.Less(t, other.check(t), 4.5)
		assert.InEpsilon(t, 7, low.check(t), 0.01)
	})
}

func TestPriorityOrdersJobsWithoutDeadlines(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		addMixed(t, s)
		dated := submit(t, s, schedule.Job{Tasks: 1e6, Deadline: in(100)})
		low := submit(t, s, schedule.Job{Tasks: 1e6})
		high := submit(t, s, schedule.Job{Tasks: 1e6, Priority: 5})
		assert.Less(t, high.check(t), 1.2)
		assert.Greater(t, min(low.check(t), dated.check(t)), 1.8)
	})
}

func TestLowPriorityDoesNotStarve(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		addMixed(t, s)
		low := submit(t, s, schedule.Job{Tasks: 5e5})
		for range 60 { // twice what the workers can do
			submit(t, s, schedule.Job{Tasks: 1e6, Priority: 1000, Deadline: in(1.6)})
			time.Sleep(time.Second / 2)
		}
		require.True(t, low.Status().Finished)
		low.check(t)
	})
}

func TestWorkersDoWhatTheyAreBestAt(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		for _, best := range []string{"x", "y"} {
			require.NoError(t, s.Add(timed(best, func(c schedule.Chunk) float64 {
				if c.Kind == best {
					return float64(c.Len()) / 1e6
				}
				return float64(c.Len()) / 1e5
			})))
		}
		x := submit(t, s, schedule.Job{Kind: "x", Tasks: 1e7})
		y := submit(t, s, schedule.Job{Kind: "y", Tasks: 1e7})
		assert.InEpsilon(t, 10, max(x.check(t), y.check(t)), 0.03, "one after the other takes 18 s")
	})
}

func TestFixedCostIsHiddenByLargerChunks(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		require.NoError(t, s.Add(timed("remote", func(c schedule.Chunk) float64 { return 0.1 + float64(c.Len())/1e6 })))
		assert.Less(t, submit(t, s, schedule.Job{Tasks: 1e8}).check(t), 115.0, "the tasks alone take 100 s")
	})
}

func TestFewSlowTasks(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		require.NoError(t, s.Add(steady("a", 0.1), steady("b", 0.1), steady("c", 0.1), steady("snail", 0.001)))
		assert.LessOrEqual(t, submit(t, s, schedule.Job{Tasks: 30}).check(t), 121.0)
	})
}

func TestWorkersJoinAndLeave(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		job := submit(t, s, schedule.Job{Tasks: 1e6, Deadline: in(100)})
		assert.Zero(t, job.Prediction)
		time.Sleep(time.Second)
		assert.Zero(t, job.Status().Done)
		require.NoError(t, s.Add(steady("a", 1e5)))
		time.Sleep(time.Second)
		require.NoError(t, s.Add(steady("b", 2e5)))
		time.Sleep(time.Second)
		assert.True(t, s.Remove("a"))
		assert.False(t, s.Remove("a"))
		assert.InEpsilon(t, 6, job.check(t), 0.02)
	})
}

func TestSlowdownIsLearned(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		slows := in(2)
		require.NoError(t, s.Add(steady("a", 1e5), timed("b", func(c schedule.Chunk) float64 {
			if time.Now().After(slows) {
				return float64(c.Len()) / 1e4
			}
			return float64(c.Len()) / 1e6
		})))
		job := submit(t, s, schedule.Job{Tasks: 2.2e6 + 1.1e6})
		time.Sleep(7 * time.Second)
		predicted := job.Status().Finish.Sub(job.start).Seconds()
		took := job.check(t)
		assert.InEpsilon(t, 12, took, 0.05)
		assert.InEpsilon(t, took, predicted, 0.1)
	})
}

func TestMisbehavingWorker(t *testing.T) {
	for name, fault := range map[string]func(ctx context.Context, c schedule.Chunk) (any, error){
		"fails":  func(context.Context, schedule.Chunk) (any, error) { return nil, errors.New("broken") },
		"panics": func(context.Context, schedule.Chunk) (any, error) { panic("broken") },
		"exits":  func(context.Context, schedule.Chunk) (any, error) { runtime.Goexit(); return nil, nil },
		"hangs":  func(ctx context.Context, _ schedule.Chunk) (any, error) { return nil, sleep(ctx, 1e6) },
		"answers too late": func(_ context.Context, c schedule.Chunk) (any, error) {
			return c.Range, sleep(context.Background(), 3)
		},
		"refuses": func(context.Context, schedule.Chunk) (any, error) { return nil, errors.ErrUnsupported },
	} {
		for _, after := range []float64{0, 1} {
			t.Run(fmt.Sprint(name, " after ", after), func(t *testing.T) {
				bubble(t, func(t *testing.T, s *schedule.Scheduler) {
					breaks, good := in(after), steady("", 1e6)
					require.NoError(t, s.Add(steady("good", 1e5), schedule.Func("bad", func(ctx context.Context, c schedule.Chunk) (any, error) {
						if time.Now().Before(breaks) {
							return good.Run(ctx, c)
						}
						return fault(ctx, c)
					})))
					assert.Less(t, submit(t, s, schedule.Job{Tasks: uint64(1e6 + 1e6*after)}).check(t), 11.0)
					time.Sleep(3 * time.Second)
				})
			})
		}
	}
}

func TestBadTaskEndsOnlyItsJob(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		const bad = 654_321
		for _, name := range []string{"a", "b", "c"} {
			require.NoError(t, s.Add(timed(name, func(c schedule.Chunk) float64 {
				if c.Input != nil && c.Lo <= bad && bad < c.Hi {
					panic(assert.AnError)
				}
				return float64(c.Len()) / 1e6
			})))
		}
		doomed := submit(t, s, schedule.Job{Name: "doomed", Tasks: 1e6, Input: true})
		submit(t, s, schedule.Job{Tasks: 1e7}).check(t)

		err := doomed.Wait(t.Context())
		var task *schedule.TaskError
		var panicked *schedule.PanicError
		require.ErrorAs(t, err, &task)
		assert.EqualValues(t, bad, task.Task)
		require.ErrorAs(t, err, &panicked)
		assert.Contains(t, string(panicked.Stack), "TestBadTaskEndsOnlyItsJob")
		assert.ErrorIs(t, err, assert.AnError)
	})
}

func TestBrokenJobDoesNotHoldUpItsKind(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		require.NoError(t, s.Add(timed("only", func(c schedule.Chunk) float64 {
			if c.Input != nil {
				panic("bad input")
			}
			return float64(c.Len()) / 1e6
		})))
		submit(t, s, schedule.Job{Tasks: 1e6}).check(t)
		broken := submit(t, s, schedule.Job{Tasks: 1e6, Input: true, Deadline: in(2)})
		assert.Less(t, submit(t, s, schedule.Job{Tasks: 2e6, Deadline: in(4)}).check(t), 2.1)
		assert.ErrorContains(t, broken.Status().Err, "bad input")
	})
}

func TestKindThatNoWorkerRuns(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		require.NoError(t, s.Add(schedule.Func("picky", func(context.Context, schedule.Chunk) (any, error) {
			return nil, fmt.Errorf("no float64: %w", errors.ErrUnsupported)
		})))
		assert.ErrorContains(t, submit(t, s, schedule.Job{Tasks: 5}).Wait(t.Context()), "no float64")
		_, err := s.Submit(t.Context(), schedule.Job{Kind: "k", Tasks: 5})
		require.ErrorIs(t, err, errors.ErrUnsupported)

		require.NoError(t, s.Add(steady("able", 10)))
		submit(t, s, schedule.Job{Tasks: 5}).check(t)
	})
}

func TestEndingAJob(t *testing.T) {
	type handles struct {
		s      *schedule.Scheduler
		ticket *schedule.Ticket
		cancel context.CancelCauseFunc
	}
	for name, c := range map[string]struct {
		end  func(handles)
		want error
	}{
		"Cancel":  {func(h handles) { h.ticket.Cancel() }, context.Canceled},
		"context": {func(h handles) { h.cancel(assert.AnError) }, assert.AnError},
		"Close":   {func(h handles) { _ = h.s.Close(context.Background()) }, schedule.ErrClosed},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, s *schedule.Scheduler) {
				addMixed(t, s)
				ctx, cancel := context.WithCancelCause(t.Context())
				defer cancel(nil)
				var committed uint64
				ticket, err := s.Submit(ctx, schedule.Job{Kind: "k", Tasks: 1e9, Commit: func(r schedule.Range, _ any) error {
					time.Sleep(20 * time.Millisecond) // so that one is always in progress
					committed += r.Len()
					return nil
				}})
				require.NoError(t, err)
				time.Sleep(time.Second)
				c.end(handles{s, ticket, cancel})
				require.ErrorIs(t, ticket.Wait(t.Context()), c.want)
				atEnd := committed
				time.Sleep(time.Second)
				assert.Positive(t, atEnd)
				assert.Equal(t, atEnd, committed)
				assert.Equal(t, atEnd, ticket.Status().Done)
			})
		})
	}
}

func TestFailedCommitEndsTheJob(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		addMixed(t, s)
		for _, fault := range []func() error{func() error { return assert.AnError }, func() error { panic(assert.AnError) }} {
			calls := 0
			ticket, err := s.Submit(t.Context(), schedule.Job{Kind: "k", Tasks: 1e7, Commit: func(schedule.Range, any) error {
				calls++
				return fault()
			}})
			require.NoError(t, err)
			require.ErrorIs(t, ticket.Wait(t.Context()), assert.AnError)
			assert.Equal(t, 1, calls)
		}
	})
}

func TestResultsDoNotPileUpBehindCommit(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		var runs atomic.Int32
		require.NoError(t, s.Add(timed("a", func(schedule.Chunk) float64 { runs.Add(1); return 0.01 })))
		release := make(chan struct{})
		ticket, err := s.Submit(t.Context(), schedule.Job{Kind: "k", Tasks: 1e6, Commit: func(schedule.Range, any) error {
			<-release
			return nil
		}})
		require.NoError(t, err)
		time.Sleep(time.Minute)
		assert.EqualValues(t, 2, runs.Load())
		close(release)
		require.NoError(t, ticket.Wait(t.Context()))
	})
}

func TestCloseNamesAStuckWorker(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		require.NoError(t, s.Add(timed("stuck", func(schedule.Chunk) float64 { time.Sleep(time.Hour); return 0 })))
		submit(t, s, schedule.Job{Tasks: 1})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := s.Close(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.ErrorContains(t, err, "stuck")
	})
}

func TestOddJobs(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		empty := submit(t, s, schedule.Job{Deadline: in(1)})
		assert.Equal(t, schedule.Prediction{Finish: time.Now()}, empty.Prediction)
		assert.Zero(t, empty.check(t), "with no workers too")

		past := submit(t, s, schedule.Job{Tasks: 10, Deadline: in(-1)})
		assert.True(t, past.Prediction.Late)
		far := submit(t, s, schedule.Job{Tasks: 10, Deadline: time.Unix(math.MaxInt32*100, 0)})
		require.NoError(t, s.Add(timed("instant", func(schedule.Chunk) float64 { return 0 })))
		past.check(t)
		far.check(t)
		submit(t, s, schedule.Job{Tasks: schedule.MaxTasks}).check(t)
		assert.True(t, past.Status().Late)
		assert.False(t, far.Status().Late)
	})
}

func TestRefusedCallsChangeNothing(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		for _, job := range []schedule.Job{{Tasks: 1}, {Kind: "k", Tasks: schedule.MaxTasks + 1}, {Kind: "k", Priority: -1}} {
			_, err := s.SubmitAll(t.Context(), schedule.Job{Kind: "k", Tasks: 1}, job)
			require.ErrorIs(t, err, schedule.ErrInvalid)
		}
		assert.Empty(t, s.Jobs())
		for _, w := range []schedule.Worker{nil, steady("", 1), steady("a", 1)} {
			require.ErrorIs(t, s.Add(steady("a", 1), w), schedule.ErrInvalid)
		}
		assert.False(t, s.Remove("a"))

		require.NoError(t, s.Close(t.Context()))
		require.ErrorIs(t, s.Add(steady("a", 1)), schedule.ErrClosed)
		_, err := s.Submit(t.Context(), schedule.Job{Kind: "k"})
		require.ErrorIs(t, err, schedule.ErrClosed)
	})
}
