package deadline

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNewcomerWaitsOnlyIfItCanAffordTo(t *testing.T) {
	for name, c := range map[string]struct {
		tasks              uint64
		priority, deadline float64
		passes             bool
	}{
		"has time":        {300, 1, 50, false},
		"is due soon":     {300, 1, 14, true},
		"matters more":    {300, 2, 50, true},
		"is hardly a job": {30, 1, 50, true},
	} {
		p := pool([2]float64{100, 100})
		old := submit(p, "a", 1000, 1, 100)
		p.Replan(0)
		newcomer := submit(p, "a", c.tasks, c.priority, c.deadline)
		for range 2 { // the order holds from plan to plan
			p.Replan(0)
			assert.Equal(t, c.passes, p.order[0] == newcomer, name)
			assert.Less(t, newcomer.finish, c.deadline, name)
			assert.Less(t, old.finish, 14.0, name)
		}
	}
}

// predictAfter returns the predicted time of a 10 s job with no deadline, which comes
// at 100 s, after urgent jobs of 0.5 s have come and gone at the given times.
func predictAfter(times func(i int) float64) float64 {
	p := pool([2]float64{100, 100})
	for i := range 100 {
		j := &Job{Kind: "a", Tasks: 50, Priority: 1, Deadline: times(i) + 1}
		p.Submit(times(i), j)
		p.Replan(times(i))
		p.Drop(j)
	}
	j := &Job{Kind: "a", Tasks: 1000, Priority: 1, Deadline: never}
	p.Submit(100, j)
	at, _ := p.Finish(100, j)
	return at - 100
}

func TestPredictionAllowsForAStreamButNotForABurst(t *testing.T) {
	assert.InEpsilon(t, 20, predictAfter(func(i int) float64 { return float64(i) }), 0.1, "the stream takes half the pool")
	for _, at := range []float64{0, 50, 99.9} {
		assert.InEpsilon(t, 10, predictAfter(func(i int) float64 { return at + float64(i)*1e-6 }), 0.05, "a burst at %v", at)
	}
	for first := 70.0; first < 95; first++ {
		for at := first; at < 100; at += 3 {
			got := predictAfter(func(i int) float64 { return first + min(float64(i), 1)*(at-first) + float64(i)*1e-6 })
			assert.InEpsilon(t, 10, got, 0.05, "a burst at %v, in a past that began at %v", at, first)
		}
	}
}
