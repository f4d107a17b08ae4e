package place

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// makespan runs tasks of the given kinds, whose times are by site, on sites that
// take one at a time.
func makespan(t *testing.T, times [][]float64, tasks []int) (now float64) {
	b, kinds := Board[int]{Transfer: func(int, int) float64 { return 0 }}, make([]Kind[int], len(times))
	running, ends := make([]*int, len(times[0])), make([]float64, len(times[0]))
	for range running {
		b.AddSite()
	}
	for _, kind := range tasks {
		b.Expect(&kinds[kind], 1)
		b.Push(&kinds[kind], kind, 1)
		for site := range running {
			kinds[kind].Paces[site].Usable = true
		}
	}
	for range tasks {
		next := -1
		for turn := range 2 * len(running) {
			for site := range running {
				b.Sites[site].Busy = max(ends[site]-now, 0)
			}
			site := turn % len(running)
			if running[site] == nil {
				if kind, ok := b.Pick(site); ok {
					running[site], ends[site] = &kind, now+times[kind][site]
				}
			}
			if running[site] != nil && (next < 0 || ends[site] < ends[next]) {
				next = site
			}
		}
		require.GreaterOrEqual(t, next, 0, "no site took a task")
		kind := *running[next]
		now, running[next] = ends[next], nil
		kinds[kind].Paces[next].Observe(times[kind][next], 1)
		b.Done(&kinds[kind], next, 1)
	}
	return now
}

func TestEachSiteGetsWhatItIsComparativelyBestAt(t *testing.T) {
	// The first site is the faster at both kinds, which come in two blocks.
	tasks := make([]int, 1500)
	for i := range 500 {
		tasks[1000+i] = 1
	}
	assert.InEpsilon(t, 1000, makespan(t, [][]float64{{1, 10}, {1.5, 2}}, tasks), 0.02)
}

func TestASlowSiteLeavesTheLastTasks(t *testing.T) {
	assert.Equal(t, 58.0, makespan(t, [][]float64{{1, 20}}, make([]int, 60)))
}

func TestOddTimingsAreOutgrown(t *testing.T) {
	var p Pace
	for _, seconds := range []float64{50, 1, 1, math.NaN(), -1, 100, 1, 0, 1, 1, 1, 1, 1} {
		p.Observe(seconds, 1)
	}
	assert.InDelta(t, 1, p.Seconds, 0.1)
}
