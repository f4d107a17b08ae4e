package schedule_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/schedule"
)

// distant is a worker behind a simulated network.
type distant struct {
	schedule.Worker
	delay         time.Duration // each way
	turn          chan struct{}
	calls, chunks atomic.Int32
}

func behind(delay time.Duration, w schedule.Worker) *distant {
	return &distant{Worker: w, delay: delay, turn: make(chan struct{}, 1)}
}

func (d *distant) Run(ctx context.Context, _ *schedule.Ticket, c schedule.Chunk) (any, schedule.Timing, error) {
	defer d.calls.Add(-1)
	if d.calls.Add(1) > 2 {
		panic("three chunks at once")
	}
	d.chunks.Add(1)
	time.Sleep(d.delay)
	defer time.Sleep(d.delay)
	d.turn <- struct{}{}
	defer func() { <-d.turn }()
	start := time.Now()
	result, err := d.Worker.Run(ctx, c)
	return result, schedule.Timing{Work: time.Since(start), RoundTrip: 2 * d.delay}, err
}

func TestRemoteWorkersDoNotWaitForTheNetwork(t *testing.T) {
	for delay, chunk := range map[time.Duration]float64{0: 0.05, 5 * time.Millisecond: 0.05, 50 * time.Millisecond: 0.2} {
		bubble(t, func(t *testing.T, s *schedule.Scheduler) {
			fast := behind(delay, steady("fast", 9e5))
			require.NoError(t, s.AddRemote(fast, behind(delay, steady("slow", 1e5))))
			submit(t, s, schedule.Job{Tasks: 1e6}).check(t)
			fast.chunks.Store(0)
			job := submit(t, s, schedule.Job{Tasks: 2e7})
			time.Sleep(time.Second)
			assert.Equal(t, 2, job.Status().Workers)
			assert.InEpsilon(t, 20, job.check(t), 0.02, "delay %v", delay)
			assert.InEpsilon(t, 20/chunk, fast.chunks.Load(), 0.1, "delay %v", delay)
		})
	}
}

func TestChunksLengthenInALargeRemotePool(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		var last *distant
		for i := range 250 {
			last = behind(time.Millisecond, steady(fmt.Sprint(i), 1e4))
			require.NoError(t, s.AddRemote(last))
		}
		job := submit(t, s, schedule.Job{Tasks: 250 * 3e4})
		time.Sleep(time.Second)
		before := last.chunks.Load()
		time.Sleep(time.Second)
		assert.InDelta(t, 10, last.chunks.Load()-before, 1)
		assert.InEpsilon(t, 3, job.check(t), 0.03)
	})
}

func TestAHungRemoteWorkerLosesBothItsChunks(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		var hung atomic.Bool
		back := make(chan struct{})
		defer close(back)
		require.NoError(t, s.AddRemote(behind(time.Millisecond, steady("sound", 1e6)), behind(time.Millisecond, timed("hung", func(c schedule.Chunk) float64 {
			if hung.Load() {
				<-back
			}
			return float64(c.Len()) / 1e6
		}))))
		job := submit(t, s, schedule.Job{Name: "big", Tasks: 4e6})
		time.Sleep(time.Second)
		hung.Store(true)
		time.Sleep(time.Second)
		workers := s.Workers()
		assert.Equal(t, []schedule.WorkerState{schedule.Overdue, schedule.Busy}, []schedule.WorkerState{workers[0].State, workers[1].State})
		assert.Equal(t, "big", workers[1].Job)
		assert.InEpsilon(t, 1e6, workers[1].Speed, 0.01)
		assert.InEpsilon(t, 3, job.check(t), 0.05)

		s.Lose("hung")
		s.Remove("sound")
		workers = s.Workers()
		assert.Equal(t, []schedule.WorkerState{schedule.Lost, schedule.Left}, []schedule.WorkerState{workers[0].State, workers[1].State})
		assert.EqualValues(t, 4e6, workers[0].Done+workers[1].Done)
		require.NoError(t, s.Add(steady("sound", 1)))
		assert.Equal(t, []schedule.WorkerStatus{workers[0], {Name: "sound", State: schedule.Idle}}, s.Workers())
	})
}

func TestRemoteWorkersThatFailStallAndGo(t *testing.T) {
	for seed := range uint64(10) {
		bubble(t, func(t *testing.T, s *schedule.Scheduler) {
			rng := rand.New(rand.NewPCG(seed, 0))
			join := func(i int) {
				own := rand.New(rand.NewPCG(seed, rng.Uint64()))
				require.NoError(t, s.AddRemote(behind(time.Duration(rng.IntN(20))*time.Millisecond, schedule.Func(fmt.Sprint(i), func(ctx context.Context, c schedule.Chunk) (any, error) {
					switch own.IntN(50) {
					case 0:
						return nil, errors.New("a passing fault")
					case 1:
						time.Sleep(time.Second)
					}
					return c.Range, sleep(ctx, float64(c.Len())/1e5/float64(1+i))
				}))))
			}
			for i := range 4 {
				join(i)
			}
			var jobs []*ledger
			for range 20 {
				jobs = append(jobs, submit(t, s, schedule.Job{Kind: fmt.Sprint(rng.IntN(2)), Tasks: 1 + rng.Uint64N(1e6), Deadline: in(5 * rng.Float64())}))
				submit(t, s, schedule.Job{Tasks: 1e6}).Cancel()
				time.Sleep(time.Duration(rng.IntN(800)) * time.Millisecond)
				i := rng.IntN(4)
				require.True(t, s.Lose(fmt.Sprint(i)))
				join(i)
			}
			for _, job := range jobs {
				job.check(t)
			}
		})
	}
}

func TestJobsWaitWhileWorkersAreExpected(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		stop := s.ExpectWorkers()
		require.NoError(t, s.Add(schedule.Func("unable", func(context.Context, schedule.Chunk) (any, error) { return nil, errors.ErrUnsupported })))
		job := submit(t, s, schedule.Job{Tasks: 100})
		time.Sleep(time.Minute)
		require.NoError(t, s.Add(steady("able", 100)))
		job.check(t)

		s.Remove("able")
		job = submit(t, s, schedule.Job{Tasks: 100})
		stop()
		assert.ErrorIs(t, job.Wait(t.Context()), errors.ErrUnsupported)
	})
}
