package launch_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/launch/internal/probe"
	"github.com/troika/troika/internal/runtime/reduce"
)

// carry runs jobs that carry some values both ways, and requires the same values and arrays.
// It returns how many jobs were fused, and how many replayed.
func (r *rig) carry(values []uint32, jobs ...launch.Job) (fused, replayed int) {
	r.Helper()
	before, want := r.stats(), slices.Clone(values)
	for i := range jobs {
		jobs[i].Carry.Values = values
	}
	n, err := r.stream.Run(jobs)
	require.NoError(r, err)
	require.Len(r, jobs, n)
	require.NoError(r, r.stream.Finish())

	for _, j := range jobs {
		j.Scalars = slices.Clone(j.Scalars)
		for i, from := range j.Carry.Loads {
			if shift := i % 2 * 32; from != 0 {
				j.Scalars[i/2] = j.Scalars[i/2]&^(math.MaxUint32<<shift) | uint64(want[from])<<shift
			}
		}
		results, stores := r.onHost(j), j.Carry.Stores
		for n := 0; len(stores) > 0; n++ {
			for shift := 0; shift < 8*reduce.Size(j.Kernel.Results[n]); shift += 32 {
				want[stores[0]], stores = uint32(results[n]>>shift), stores[1:]
			}
		}
	}
	require.Equal(r, want, values, "%s over %v to %v, %+v", jobs[0].Kernel.Name, jobs[0].Lo, jobs[0].Hi, jobs[0].Config)
	r.compare(jobs[0])
	return r.stats().Fused - before.Fused, r.stats().Replayed - before.Replayed
}

func storing(j launch.Job, to ...int32) launch.Job {
	j.Carry.Stores = to
	return j
}

// amplify takes Scale and Rate from the given values, and has a Bias of its own.
func amplify(c launch.Config, next, u *array, scale, rate int32) launch.Job {
	j := job(probe.Amplify, c, box{1, u.Len[0], 0, u.Len[1] - 1}, next, u, int(math.Float32bits(0.5))<<32, 0.0)
	j.Carry.Loads = []int32{scale, 0, rate, rate + 1}
	return j
}

// A row is a leaf here, so the numbers of rows give trees of every shape.
func carriedResults(r *rig) {
	for round := range r.rounds {
		ny, nx := 2+r.random.IntN(6+4*round), 2+r.random.IntN(40)
		if round == 10 {
			ny, nx = 4500+r.random.IntN(100), 2 // more nodes than a block has threads
		}
		c, all := launch.Config{}, box{0, ny, 0, nx}
		if r.thorough {
			c.BlockX = 32 << r.random.IntN(3)
		}
		u, next := r.floats(ny, nx), r.floats(ny, nx)
		r.carry(make([]uint32, 8),
			storing(job(probe.Moments, c, all, u), 4, 5, 1, 3, 2),
			amplify(c, next, u, 1, 4),
			storing(job(probe.Least, c, all, next), 6, 7),
			amplify(c, u, next, 1, 6))
		r.free()
	}
}

// The stages differ only in the values that they load.
func carriedIntoFusedSteps(r *rig) {
	c, all := launch.Config{Fuse: 2, Tile: 64}, box{0, 9, 0, 20}
	u, next := r.floats(9, 20), r.floats(9, 20)
	jobs := []launch.Job{
		storing(job(probe.Moments, c, all, u), 4, 5, 1, 3, 2),
		storing(job(probe.Least, c, all, next), 6, 7),
		amplify(c, next, u, 1, 4),
		amplify(c, u, next, 1, 6),
	}
	r.carry(make([]uint32, 8), jobs...)
	require.NoError(r, r.engine.(launch.Settler).Settle())
	fused, _ := r.carry(make([]uint32, 8), jobs...)
	require.GreaterOrEqual(r, fused, 2)
}

func TestListsThatCarryResultsAreReplayed(t *testing.T) {
	_, r := standIn(t)
	u, next, values := r.floats(5, 9), r.floats(5, 9), make([]uint32, 6)
	for run := range 5 {
		jobs := []launch.Job{
			amplify(launch.Config{}, next, u, 1, 4), // from the run before
			storing(job(probe.Moments, launch.Config{}, box{0, 5, 0, 9}, next), 4, 5, 1, 3, 2),
			amplify(launch.Config{}, u, next, 1, 4),
		}
		jobs[0].Scalars[1] = uint64(run) // a carried value takes its place
		if run == 4 {
			jobs[0].Scalars[0] = 0 // but not that of Bias
		}
		_, replayed := r.carry(values, jobs...)
		require.Equal(t, []int{0, 0, 3, 3, 0}[run], replayed)
	}
}
