package replay

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/runtime/sched/swf"
)

func TestPoliciesOnAWorkedCase(t *testing.T) {
	w := &Workload{Speeds: [][]float64{{1000}, {3000}}, Quantum: 0.01, Jobs: []Job{
		{Tasks: 8000, Priority: 1, Deadline: 2.2},
		{Tasks: 6000, Priority: 5, Deadline: 2.5},
		{Tasks: 3000, Priority: 2, Deadline: 2.6, Arrival: 1},
	}}
	results, err := RunAll(t.Context(), w)
	require.NoError(t, err)
	for i, want := range [][]float64{{4.25, 1.56, 2.34}, {8, 2, 11}, {8, 2, 3}, {2, 3.5, 4.25}} {
		assert.InDeltaSlice(t, want, results[i].Finish, 0.03, results[i].Policy)
	}
	late, weight := results[3].Missed()
	assert.Equal(t, [2]int{2, 7}, [2]int{late, weight})
	assert.InDelta(t, 20, results[1].Response(), 1e-9)
	bound, err := w.LowerBound()
	require.NoError(t, err)
	assert.InDelta(t, 4.25, bound, 1e-9)
}

func TestLowerBoundWithKinds(t *testing.T) {
	// The first worker does kind 0 in 10 s, then helps with the 110 tasks left.
	w := &Workload{Speeds: [][]float64{{10, 1}, {1, 10}}, Jobs: []Job{{Kind: 0, Tasks: 100}, {Kind: 1, Tasks: 210}}}
	bound, err := w.LowerBound()
	require.NoError(t, err)
	assert.InDelta(t, 20, bound, 1e-6)
}

func TestPlannerOnSets(t *testing.T) {
	var ours, theirs int
	for seed := range uint64(4) {
		w := Set{Seed: seed, Kinds: 1, Cold: seed%2 == 0}.Workload()
		r, err := Run(t.Context(), w, Troika)
		require.NoError(t, err)
		bound, err := w.LowerBound()
		require.NoError(t, err)
		assert.InEpsilon(t, bound, r.Makespan(), 0.02)
		if errs := r.PredictionErrors(); !w.Cold {
			assert.Less(t, errs[len(errs)*9/10], 0.1)
		}

		w = Set{Seed: seed, Kinds: 3, Load: 1.5}.Workload()
		results, err := RunAll(t.Context(), w)
		require.NoError(t, err)
		again, err := Run(t.Context(), w, Troika)
		require.NoError(t, err)
		assert.Equal(t, results[0].Finish, again.Finish, "a replay is repeatable")
		_, a := results[0].Missed()
		_, b := results[3].Missed()
		ours, theirs = ours+a, theirs+b
	}
	assert.Less(t, 2*ours, theirs)
}

func TestFromLog(t *testing.T) {
	jobs := []swf.Job{{Submit: 50, Run: 10, Processors: 4}, {Submit: 60, Run: 30, Processors: 2}}
	w, err := FromLog(jobs, Machine{Workers: 3, Load: 0.5}, 7)
	require.NoError(t, err)
	assert.InDelta(t, 5, w.Processors(), 1e-9)
	for i, j := range w.Jobs {
		assert.EqualValues(t, jobs[i].Run*jobs[i].Processors*tasksPerSecond, j.Tasks)
		assert.InDelta(t, 3.25, (j.Deadline-j.Arrival)/jobs[i].Run, 1.75)
		assert.InDelta(t, 3, j.Priority, 2)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = RunAll(ctx, w)
	assert.ErrorIs(t, err, context.Canceled)
}
