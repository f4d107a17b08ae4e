package schedule_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/schedule"
)

// erratic returns a worker that now and then fails, panics, hangs, or ignores
// its cancellation and answers late.
func erratic(name string, seed uint64) schedule.Worker {
	rng := rand.New(rand.NewPCG(seed, 0))
	rates := map[string]float64{"x": math.Pow(10, 3+2*rng.Float64()), "y": math.Pow(10, 3+2*rng.Float64())}
	return schedule.Func(name, func(ctx context.Context, c schedule.Chunk) (any, error) {
		seconds := float64(c.Len()) / rates[c.Kind] * (0.5 + rng.Float64())
		switch rng.IntN(60) {
		case 0, 1:
			return nil, errors.Join(errors.New("glitch"), sleep(ctx, seconds/2))
		case 2:
			panic("glitch")
		case 3:
			return nil, errors.Join(errors.New("timed out"), sleep(ctx, 20))
		case 4, 5:
			return c.Range, sleep(context.Background(), seconds+rng.Float64())
		}
		return c.Range, sleep(ctx, seconds)
	})
}

func TestEveryTaskCountsOnceInChaos(t *testing.T) {
	for seed := range uint64(12) {
		bubble(t, func(t *testing.T, s *schedule.Scheduler) {
			rng := rand.New(rand.NewPCG(seed, 1))
			var jobs []*ledger
			require.NoError(t, s.Add(erratic("stays", seed)))
			for range 60 {
				switch name := fmt.Sprint("w", rng.IntN(6)); rng.IntN(5) {
				case 0, 1:
					if !s.Remove(name) {
						require.NoError(t, s.Add(erratic(name, rng.Uint64())))
					}
				case 2:
					time.AfterFunc(time.Duration(rng.IntN(1e9)), submit(t, s, schedule.Job{Kind: "x", Tasks: 1e6}).Cancel)
				default:
					jobs = append(jobs, submit(t, s, schedule.Job{
						Kind: []string{"x", "y"}[rng.IntN(2)], Tasks: 1 << rng.IntN(16), Priority: rng.IntN(6), Deadline: in(5*rng.Float64() - 1),
					}))
				}
				time.Sleep(time.Duration(rng.IntN(4e8)))
				s.Jobs()
			}
			for _, job := range jobs {
				job.check(t)
			}
		})
	}
}
