package launch_test

import (
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/launch/internal/probe"
)

// steps lists the jobs of n steps.
func steps(n int, step func(i int) launch.Job) (jobs []launch.Job) {
	for i := range n {
		jobs = append(jobs, step(i))
	}
	return jobs
}

// groups checks jobs as [rig.fused] does, and returns how many of them each launch then holds.
func (r *rig) groups(jobs []launch.Job) []int {
	r.Helper()
	r.fused(jobs)
	sizes, err := launch.JobsPerLaunch(r.stream, jobs)
	require.NoError(r, err)
	return sizes
}

// heatSteps alternates between two new arrays, over their insides.
func heatSteps(r *rig, c launch.Config, n, ny, nx int) []launch.Job {
	u := [2]*array{r.floats(ny, nx), r.floats(ny, nx)}
	return steps(n, func(i int) launch.Job { return job(probe.Heat, c, box{1, ny - 1, 1, nx - 1}, u[1-i%2], u[i%2], 0.2) })
}

func fusedHeat(r *rig) {
	c := launch.Config{Fuse: 3, Tile: 64}
	require.Equal(r, 6, r.fused(heatSteps(r, c, 7, 12, 70)))
	for range r.rounds / 4 {
		require.Equal(r, 3, r.fused(heatSteps(r, c, 4, 3+r.random.IntN(30), 3+r.random.IntN(130))))
	}
}

func fusedAtEveryDepth(r *rig) {
	for _, c := range []launch.Config{{Fuse: 2}, {Fuse: 1000, Tile: 128}} {
		require.GreaterOrEqual(r, r.fused(heatSteps(r, c, 12, 45, 150)), 11, "%+v", c)
	}
}

// The masks then need 64 bits, and on OpenCL the arguments need a buffer.
func fusedManyValues(r *rig) {
	j := job(probe.Count2, launch.Config{Fuse: 32, Tile: 64}, box{1, 3, 1, 40}, r.bytes(3, 40))
	require.Equal(r, 32, r.fused(steps(32, func(int) launch.Job { return j })))
}

// Each buffer holds only the rows that its jobs touch.
func fusedDeepHalos(r *rig) {
	const lo, hi, nx, n = 100, 115, 64, 7
	for _, shrinks := range [][2]int{{1, 1}, {0, 1}}[:min(r.rounds/2, 2)] {
		u := [2]*array{slab(r, lo-1, hi+1, r.random.NormFloat64, 500, nx), slab(r, lo-1+shrinks[0], hi, r.random.NormFloat64, 500, nx)}
		require.Equal(r, 6, r.fused(steps(n, func(i int) launch.Job {
			b := box{lo + shrinks[0]*i, hi - shrinks[1]*i, 1, nx - 1}
			return job(probe.Heat, launch.Config{Fuse: 3, Tile: 64}, b, u[1-i%2], u[i%2], 0.2)
		})))
	}
}

func fusedLaplace(r *rig) {
	for shrink := range 1 + min(r.rounds/16, 1) {
		u := [2]*array{r.floats(14, 30, 31), r.floats(14, 30, 31)}
		require.Equal(r, 3, r.fused(steps(4, func(i int) launch.Job {
			return job(probe.Laplace, launch.Config{Fuse: 3}, box{1 + shrink*i, 13 - shrink*i, 1, 29, 1, 30}, u[1-i%2], u[i%2])
		})))
	}
}

func fusedLopsidedStencil(r *rig) {
	shorts := func(shape ...int) *array {
		return filled(r, func() int16 { return int16(r.random.Uint32()) }, shape...)
	}
	u := [2]*array{shorts(13, 32, 30), shorts(13, 32, 30)}
	own, near, row := shorts(13, 32, 30), shorts(13, 32, 30), shorts(13)
	require.Equal(r, 3, r.fused(steps(4, func(i int) launch.Job {
		return job(probe.Skewed, launch.Config{Fuse: 3}, box{2, 12, 1, 31, 1, 28}, u[1-i%2], u[i%2], own, near, row)
	})))
}

func fusedPairsWithClampedEdges(r *rig) {
	singles := func() *array { return filled(r, r.random.Float32, 20, 90) }
	u, v := [2]*array{singles(), singles()}, [2]*array{singles(), singles()}
	require.Equal(r, 5, r.fused(steps(6, func(i int) launch.Job {
		return job(probe.React, launch.Config{Fuse: 5, Tile: 64}, box{0, 20, 0, 90}, u[1-i%2], v[1-i%2], u[i%2], v[i%2])
	})))
}

func fusedStructsAndFaults(r *rig) {
	cells := func() *array {
		return filled(r, func() probe.Cell {
			return probe.Cell{Mass: r.random.Float64(), Speed: r.random.Float32(), Age: r.random.Int32()}
		}, 12, 80)
	}
	u := [2]*array{cells(), cells()}
	drifts := func(period int) []launch.Job {
		return steps(4, func(i int) launch.Job {
			return job(probe.Drift, launch.Config{Fuse: 3, Tile: 64}, box{1, 11, 1, 79}, u[1-i%2], u[i%2], period)
		})
	}
	require.Equal(r, 3, r.fused(drifts(1000)))

	before := r.stats()
	_, err := r.stream.Run(drifts(0))
	require.NoError(r, err)
	require.ErrorContains(r, r.stream.Finish(), "division by zero")
	require.Equal(r, 3, r.stats().Fused-before.Fused)
}

func fusedThreeTimeLevels(r *rig) {
	u := [3]*array{r.floats(12, 66), r.floats(12, 66), r.floats(12, 66)}
	require.Equal(r, 4, r.fused(steps(4, func(i int) launch.Job {
		return job(probe.Wave, launch.Config{Fuse: 4, Tile: 64}, box{1, 11, 2, 64}, u[(i+2)%3], u[(i+1)%3], u[i%3])
	})))
}

func fusedRedBlack(r *rig) {
	u := r.floats(25, 130)
	require.Equal(r, 8, r.fused(steps(8, func(i int) launch.Job {
		j := job(probe.Relax, launch.Config{Fuse: 4, Tile: 64}, box{1, 24, 1, 129}, u)
		j.Checker = 1 + i%2
		return j
	})))
}

// Whatever the engine makes of a list, the arrays end as if it had not.
func fusedRandomChains(r *rig) {
	const ny, nx = 24, 70
	u := []*array{r.floats(ny, nx), r.floats(ny, nx), r.floats(ny, nx)}
	fused := 0
	for range r.rounds / 8 {
		c, b := launch.Config{Fuse: 2 + r.random.IntN(4), Tile: 64}, box{4, ny - 4, 4, nx - 4}
		fused += r.fused(steps(5, func(int) launch.Job {
			if edge := r.random.IntN(16); edge < 4 {
				b[edge] += r.random.IntN(3) - 1
				b = box{max(b[0], 1), min(b[1], ny-1), max(b[2], 2), min(b[3], nx-2)}
			}
			r.random.Shuffle(len(u), func(i, j int) { u[i], u[j] = u[j], u[i] })
			switch r.random.IntN(8) {
			case 0:
				return job(probe.Extremes, c, b, u[0])
			case 1, 2:
				return job(probe.Wave, c, b, u[0], u[1], u[2])
			}
			return job(probe.Heat, c, b, u[0], u[1], 0.1*float64(1+r.random.IntN(2)))
		}))
	}
	require.Positive(r, fused)
}

func fusedRowsApart(r *rig) {
	u, c := [2]*array{r.floats(12, 40), r.floats(12, 40)}, launch.Config{Fuse: 4, Tile: 64}
	require.Equal(r, []int{6}, r.groups(steps(6, func(i int) launch.Job {
		next, now := u[1-i/2%2], u[i/2%2]
		if i%2 == 1 {
			return job(probe.Heat, c, box{1, 2, 1, 39}, next, now, 0.1)
		}
		return job(probe.Heat, c, box{2, 11, 1, 39}, next, now, 0.2)
	})))
}
