package deadline

import (
	"flag"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line overrides it
	os.Exit(m.Run())
}

// pool returns a planner with a worker for each row of rates on kinds "a" and "b".
func pool(rates ...[2]float64) *Planner {
	p := New(Config{Quantum: 0.01, Attempts: 3})
	for _, r := range rates {
		w := p.Join(nil)
		p.SetSpeed(w, "a", Speed{Rate: r[0]})
		p.SetSpeed(w, "b", Speed{Rate: r[1]})
	}
	return p
}

func submit(p *Planner, kind string, tasks uint64, priority, deadline float64) *Job {
	j := &Job{Kind: kind, Tasks: tasks, Priority: priority, Deadline: deadline}
	p.Submit(0, j)
	return j
}

// Whatever order events come in, each task counts once and every job ends.
func TestEachTaskCountsOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := pool([2]float64{1000, 100}, [2]float64{100, 3000})
		counts := map[*Job][]int{}
		var running []*Lease
		now := 0.0
		take := func(t *rapid.T) *Lease {
			if len(running) == 0 {
				t.Skip()
			}
			l := running[rapid.IntRange(0, len(running)-1).Draw(t, "lease")]
			running = remove(running, l)
			return l
		}
		done := func(l *Lease) {
			if ok, _ := p.Done(l, now-l.start); ok {
				for i := l.lo; i < l.hi; i++ {
					counts[l.Job][i]++
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"submit": func(t *rapid.T) {
				j := &Job{
					Kind: rapid.SampledFrom([]string{"a", "b", "new"}).Draw(t, "kind"), Tasks: rapid.Uint64Range(1, 200).Draw(t, "tasks"),
					Priority: 1, Deadline: now + rapid.SampledFrom([]float64{-1, 0.1, 5, math.Inf(1)}).Draw(t, "deadline"),
				}
				counts[j] = make([]int, j.Tasks)
				p.Submit(now, j)
			},
			"wait":   func(t *rapid.T) { now += rapid.SampledFrom([]float64{1e-4, 0.01, 1}).Draw(t, "seconds") },
			"join":   func(*rapid.T) { p.Join(nil) },
			"leave":  func(t *rapid.T) { p.Leave(take(t).Worker) },
			"done":   func(t *rapid.T) { done(take(t)) },
			"fail":   func(t *rapid.T) { p.Fail(now, take(t)) },
			"refuse": func(t *rapid.T) { p.Refuse(take(t)) },
			"": func(t *rapid.T) {
				running = append(running, p.Deal(now)...)
				for j := range counts {
					held := j.done + j.waiting
					for _, l := range j.leases {
						if !l.spare {
							held += l.hi - l.lo
						}
					}
					require.Equal(t, j.Tasks, held)
					at, _ := p.Finish(now, j)
					require.True(t, j.gone || at >= now && !math.IsInf(at, 0), "finish %v", at)
				}
			},
		})

		p.Join(nil)
		for range 100_000 {
			if running = append(running, p.Deal(now)...); len(running) == 0 {
				if now = p.Alarm(); math.IsInf(now, 1) {
					break
				}
				continue
			}
			now += 1e-3
			done(running[0])
			running = running[1:]
		}
		for j, c := range counts {
			require.True(t, j.Complete())
			require.Equal(t, slices.Repeat([]int{1}, len(c)), c)
		}
	})
}

func TestAdmission(t *testing.T) {
	p := pool([2]float64{100, 100})
	big := submit(p, "a", 800, 3, 10)
	small1, small2 := submit(p, "a", 400, 2, 11), submit(p, "a", 400, 2, 11.5)
	exhausted := submit(p, "a", 200, 100, 1)
	p.Replan(0)
	assert.Equal(t, []*Job{small1, small2, exhausted, big}, p.order)
}

func TestJobBorrowsOnlyTheWorkersThatItNeeds(t *testing.T) {
	for deadline, want := range map[float64]int{100: 1, 6: 2, 4: 3} {
		p := pool([2]float64{1000, 900}, [2]float64{1000, 1400}, [2]float64{1000, 10000})
		a := submit(p, "a", 10_000, 1, deadline)
		submit(p, "b", 200_000, 1, math.Inf(1))
		assert.Len(t, p.Deal(0), 3)
		assert.Equal(t, want, a.Running(), "deadline %v", deadline)
		at, _ := p.Finish(0, a)
		assert.Less(t, at, deadline)
	}
}

func TestBadSpeedsAreIgnoredOrOutgrown(t *testing.T) {
	for _, rate := range []float64{0, -1, math.NaN(), math.Inf(1), 1e-3, 1e9} {
		p := pool([2]float64{rate, 1})
		submit(p, "a", 1<<32, 1, math.Inf(1))
		now := 0.0
		for range 200 {
			l := p.Deal(now)[0]
			now += float64(l.hi-l.lo) / 1e6
			p.Done(l, now-l.start)
		}
		speed, ok := p.Speed(p.workers[0], "a")
		assert.True(t, ok)
		assert.InEpsilon(t, 1e6, speed.Rate, 0.01, "from %v", rate)
		assert.Less(t, now, 3.0, "from %v", rate)
	}
}

func TestPlansAreFewInALargeNoisyPool(t *testing.T) {
	p := pool(slices.Repeat([][2]float64{{1e4, 1}}, 1000)...)
	for range 100 {
		submit(p, "a", 1e5, 1, math.Inf(1))
	}
	running := slices.Clone(p.Deal(0))
	for i := range 10_000 {
		l := running[i]
		p.Done(l, (l.end-l.start)*float64(1+3*(i%2)))
		running = append(running, p.Deal(0)...)
	}
	assert.Less(t, p.epoch, 300)
}

func TestMemoryDoesNotGrowWithChunks(t *testing.T) {
	p := pool([2]float64{1e6, 1})
	j := submit(p, "a", 1<<28, 1, math.Inf(1))
	for now := 0.0; !j.Complete(); {
		l := p.Deal(now)[0]
		now = l.end
		p.Done(l, now-l.start)
		require.LessOrEqual(t, cap(j.pending)+cap(j.leases), 2)
	}
	p.Replan(0)
	assert.Empty(t, p.byAge)
}
