package launch_test

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/launch/internal/probe"
	"github.com/troika/troika/internal/runtime/launch/internal/stencils"
)

// swapping lists the jobs of n steps that alternate between two arrays.
func swapping(n int, u [2]*array, step func(next, now *array) []launch.Job) (jobs []launch.Job) {
	for i := range n {
		jobs = append(jobs, step(u[1-i%2], u[i%2])...)
	}
	return jobs
}

func (r *rig) pair(shape ...int) [2]*array { return [2]*array{r.floats(shape...), r.floats(shape...)} }

func (r *rig) components(ny, nx int) *array { return filled(r, r.random.Float32, 3, ny, nx) }

// The last step of each list below is there to overwrite the first array, so that the
// group before it need not store to its own input.

func fusedBoundaryCalls(r *rig) {
	const ny, nx = 12, 70
	c := launch.Config{Fuse: 3, Tile: 64}
	jobs := swapping(4, r.pair(ny, nx), func(next, now *array) []launch.Job {
		return []launch.Job{
			job(stencils.CopyRow, c, box{1, nx - 1}, now, 0, 1),
			job(stencils.Mirror, c, box{1, ny - 1, nx - 1, nx}, now, 0, -1),
			job(probe.Heat, c, box{1, ny - 1, 1, nx - 1}, next, now, 0.2),
		}
	})
	require.Equal(r, []int{9, 3}, r.groups(jobs))
}

func fusedBothEndsAndAReduction(r *rig) {
	const ny, nx = 18, 66
	u, c := r.pair(ny, nx), launch.Config{Fuse: 1, Tile: 64}
	require.Equal(r, []int{4}, r.groups([]launch.Job{
		job(probe.Heat, c, box{1, ny - 1, 1, nx - 1}, u[1], u[0], 0.2),
		job(stencils.Lids, c, box{1, nx - 1}, u[1]),
		job(stencils.Walls, c, box{0, ny}, u[1]),
		job(stencils.Peak, c, box{1, ny - 1, 1, nx - 1}, u[0], u[1]),
	}))
}

func fusedBoundaryOfStructs(r *rig) {
	const ny, nx = 12, 20
	pairs := func() *array {
		return filled(r, func() stencils.Pair { return stencils.Pair{A: r.random.Int32(), B: r.random.Int32()} }, ny, nx)
	}
	u, c := [2]*array{pairs(), pairs()}, launch.Config{Fuse: 1, Tile: 64}
	require.Equal(r, []int{2}, r.groups([]launch.Job{
		job(stencils.Clamp, c, box{0, nx}, u[0], 0, 2),
		job(stencils.Swirl, c, box{1, ny - 1, 0, nx}, u[1], u[0]),
	}))
}

// A tile may be wider than its ring, or end anywhere in it.
func fusedComponentsOnATorus(r *rig) {
	c := launch.Config{Fuse: 3, Tile: 64}
	for _, nx := range []int{61, 17, 58, 59, 130}[:min(r.rounds/2, 5)] {
		const ny = 19
		jobs := swapping(4, [2]*array{r.components(ny, nx), r.components(ny, nx)}, func(next, now *array) []launch.Job {
			return []launch.Job{job(stencils.Flow, c, box{0, ny, 0, nx}, next, now)}
		})
		require.Equal(r, []int{3, 1}, r.groups(jobs))
	}
}

func fusedPushes(r *rig) {
	const ny, nx = 18, 62
	u, c := [2]*array{r.components(ny, nx), r.components(ny, nx)}, launch.Config{Fuse: 2, Tile: 64}
	require.Equal(r, []int{3}, r.groups([]launch.Job{
		job(stencils.PushRound, c, box{0, ny, 0, nx}, u[1], u[0]),
		job(stencils.Push, c, box{1, ny - 1, 1, nx - 1}, u[0], u[1]),
		job(stencils.PushRound, c, box{0, ny, 0, nx}, u[1], u[0]),
	}))
}

// Each buffer holds only its own rows of the ring.
func fusedSlabOfATorus(r *rig) {
	const lo, hi, ny, nx = 100, 118, 500, 40
	u := [2]*array{slab(r, lo-1, hi+1, r.random.NormFloat64, ny, nx), slab(r, lo, hi, r.random.NormFloat64, ny, nx)}
	require.Equal(r, []int{3, 1}, r.groups(steps(4, func(i int) launch.Job {
		return job(stencils.Torus, launch.Config{Fuse: 3, Tile: 64}, box{lo + i, hi - i, 0, nx}, u[1-i%2], u[i%2])
	})))
}

func fusedTorusWithFaces(r *rig) {
	const nz, ny, nx = 17, 30, 18
	u, c, all := r.pair(nz, ny, nx), launch.Config{Fuse: 1, Tile: 512}, box{0, nz, 0, ny, 0, nx}
	require.Equal(r, []int{4}, r.groups([]launch.Job{
		job(stencils.Torus3, c, all, u[1], u[0]),
		job(stencils.Face, c, box{0, ny, 0, nx}, u[1], 0, nz-2),
		job(stencils.Side, c, box{0, nz, 0, nx}, u[1], ny-1, ny-2),
		job(stencils.Least3, c, all, u[1]),
	}))
}

// A list may differ from the one before only in a scalar: one that two jobs no longer
// share, or one that moves a subscript.
func fusedWithNewScalars(r *rig) {
	u, c := r.pair(12, 40), launch.Config{Fuse: 2, Tile: 64}
	for _, k := range [][2]float64{{0.2, 0.2}, {0.1, 0.1}, {0.1, 0.2}} {
		require.Equal(r, []int{2}, r.groups(steps(2, func(i int) launch.Job {
			return job(probe.Heat, c, box{1, 11, 1, 39}, u[1-i%2], u[i%2], k[i])
		})))
	}
	for _, row := range []int{3, 7} {
		require.Equal(r, []int{2}, r.groups([]launch.Job{
			job(probe.Heat, c, box{1, 11, 1, 39}, u[1], u[0], 0.2),
			job(stencils.CopyRow, c, box{1, 39}, u[1], row, row+1),
		}))
	}
}

func fusedNeverWithAFloatSumOrEdgesAlone(r *rig) {
	u, c := r.pair(5, 20, 20), launch.Config{Fuse: 3}
	inside := box{1, 4, 1, 19, 1, 19}
	require.Equal(r, []int{1, 1}, r.groups([]launch.Job{job(probe.Laplace, c, inside, u[1], u[0]), job(probe.Sum3, c, inside, u[1])}))
	v := r.floats(20, 20)
	require.Equal(r, []int{1, 1}, r.groups([]launch.Job{
		job(stencils.Mirror, c, box{0, 1, 0, 20}, v, 1, 0),
		job(stencils.Mirror, c, box{0, 20, 0, 1}, v, 0, 1),
	}))
}

// randomGrid draws jobs on one grid.
type randomGrid struct {
	*rig
	nz, ny, nx int // nz counts only at rank 3
	config     launch.Config
	u          []*array
}

// inside returns the cells that are not ghosts, or now and then fewer.
func (g *randomGrid) inside() box {
	b := box{1, g.ny - 1, 1, g.nx - 1}
	if edge := g.random.IntN(12); edge < len(b) {
		b[edge] += (1 - edge%2*2) * (1 + g.random.IntN(2))
	}
	return b
}

// edge returns a line of ghosts, and the offset to the cells that they copy. Those are
// beside them, or now and then at the far end.
func (g *randomGrid) edge() (b box, dy, dx int) {
	b = box{g.random.IntN(2), g.ny - g.random.IntN(2), g.random.IntN(2), g.nx - g.random.IntN(2)}
	axis, end := g.random.IntN(2), g.random.IntN(2)
	n := []int{g.ny, g.nx}[axis]
	b[2*axis], b[2*axis+1] = end*(n-1), end*(n-1)+1
	d := []int{1, 1, 2, n - 2}[g.random.IntN(4)] * (1 - 2*end)
	return b, d * (1 - axis), d * axis
}

func (g *randomGrid) scalarJob() launch.Job {
	c, u := g.config, g.u
	switch g.random.IntN(12) {
	case 0:
		return job(stencils.Lids, c, g.inside()[2:], u[1])
	case 1:
		return job(stencils.Walls, c, box{0, g.ny}, u[1])
	case 2:
		return job(stencils.CopyRow, c, box{0, g.nx}, u[1], g.random.IntN(4), 4)
	case 3, 4, 5:
		b, dy, dx := g.edge()
		return job(stencils.Mirror, c, b, u[1], dy, dx)
	}
	next, now := g.swap()
	switch g.random.IntN(8) {
	case 0, 1:
		return job(stencils.Torus, c, box{0, g.ny, 0, g.nx}, next, now)
	case 2:
		return job(stencils.Shifted, c, box{0, g.ny - 2, 0, g.nx - 2}, next, now)
	case 3:
		return job(stencils.Peak, c, g.inside(), next, now)
	case 4:
		j := job(probe.Relax, c, g.inside(), next)
		j.Checker = 1 + g.random.IntN(2)
		return j
	}
	return job(probe.Heat, c, g.inside(), next, now, 0.2)
}

func (g *randomGrid) componentJob() launch.Job {
	switch g.random.IntN(7) {
	case 0:
		return job(stencils.Stagger, g.config, g.inside(), g.u[1])
	case 1, 2:
		b, dy, dx := g.edge()
		return job(stencils.Bounce, g.config, b, g.u[1], dy, dx)
	case 3:
		next, now := g.swap()
		return job(stencils.Spread, g.config, g.inside(), next, now)
	case 4:
		next, now := g.swap()
		return job(stencils.Push, g.config, g.inside(), next, now)
	case 5:
		next, now := g.swap()
		return job(stencils.PushRound, g.config, box{g.random.IntN(2), g.ny, 0, g.nx}, next, now)
	}
	next, now := g.swap()
	return job(stencils.Flow, g.config, box{0, g.ny, 0, g.nx}, next, now)
}

func (g *randomGrid) solidJob() launch.Job {
	c, inside := g.config, append(box{1, g.nz - 1}, g.inside()...)
	switch g.random.IntN(7) {
	case 0:
		return job(stencils.Face, c, inside[2:], g.u[1], 0, []int{1, g.nz - 2}[g.random.IntN(2)])
	case 1:
		return job(stencils.Side, c, box{0, g.nz, 0, g.nx}, g.u[1], g.ny-1, []int{1, g.ny - 2}[g.random.IntN(2)])
	case 2:
		return job(stencils.Least3, c, inside, g.u[1])
	case 3:
		next, now := g.swap()
		return job(stencils.Torus3, c, box{0, g.nz, 0, g.ny, 0, g.nx}, next, now)
	}
	next, now := g.swap()
	return job(probe.Laplace, c, inside, next, now)
}

// swap makes the spare array the current one.
func (g *randomGrid) swap() (next, now *array) {
	slices.Reverse(g.u)
	return g.u[1], g.u[0]
}

// Whatever the engine makes of a list, the arrays and results end as if it had not.
func fusedRandomBoundaries(r *rig) {
	chains, fused := 3, 0
	if big && r.thorough {
		chains = 2 * r.rounds
	} else if big {
		chains = r.rounds / 2 // each is a program to compile
	}
	for chain := range chains {
		g := randomGrid{rig: r, nz: 17, ny: 17 + r.random.IntN(8), nx: 17 + r.random.IntN(100)}
		g.config = launch.Config{Fuse: 2 + r.random.IntN(3), Tile: 64}
		var draw func() launch.Job
		switch chain % 3 {
		case 0:
			g.u, draw = []*array{r.floats(g.ny, g.nx), r.floats(g.ny, g.nx)}, g.scalarJob
		case 1:
			g.u, draw = []*array{r.components(g.ny, g.nx), r.components(g.ny, g.nx)}, g.componentJob
		case 2:
			g.nx, g.config.Tile = 17+g.nx/4, 512<<r.random.IntN(3)
			g.u, draw = []*array{r.floats(g.nz, g.ny, g.nx), r.floats(g.nz, g.ny, g.nx)}, g.solidJob
		}
		fused += r.fused(steps(4+r.random.IntN(5), func(int) launch.Job { return draw() }))
		r.free()
	}
	require.GreaterOrEqual(r, fused, 2*chains)
}
