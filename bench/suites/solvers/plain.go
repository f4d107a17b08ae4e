package solvers

import (
	"slices"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/examples/euler/gas"
	"github.com/troika/troika/examples/heat/plate"
)

// plainSolver is a solver in plain Go on goroutines. It starts from u and from
// scratch, a copy of u, and returns the one that holds the result.
type plainSolver func(threads int, s size, u, scratch []float64) []float64

// contender starts from the same state as in does, read into host.
func (solve plainSolver) contender(b *harness.B, in rig.Solver, s size, host []float64) harness.Contender {
	var scratch, result []float64
	c := harness.Timed("plain Go",
		func() error {
			if rig.Fuses() {
				return harness.NotMeasured("this build of Go fuses multiply-adds, so its bits differ")
			}
			if err := in.Reset(b.Context()); err != nil {
				return err
			}
			err := in.State.Read(host)
			scratch = slices.Clone(host)
			return err
		},
		func() error {
			result = solve(b.Threads(), s, host, scratch)
			return nil
		},
		func() (uint64, error) { return harness.Checksum(result), nil })
	c.Once = true
	return c
}

func plainHeat(threads int, s size, u, next []float64) []float64 {
	n := s.n
	for range s.steps {
		rig.Parallel(threads, 1, n-1, func(_, lo, hi int) {
			for y := lo; y < hi; y++ {
				i, m := y*n+1, n-2
				out, centre := next[i:][:m], u[i:][:m]
				west, east, south, north := u[i-1:][:m], u[i+1:][:m], u[i-n:][:m], u[i+n:][:m]
				for x := range out {
					out[x] = centre[x] + plate.K*(west[x]+east[x]+south[x]+north[x]-4*centre[x])
				}
			}
		})
		u, next = next, u
	}
	return u
}

func plainLaplace(threads int, s size, u, next []float64) []float64 {
	n := s.n
	for range s.steps {
		rig.Parallel(threads, 1, n-1, func(_, lo, hi int) {
			for z := lo; z < hi; z++ {
				for y := 1; y < n-1; y++ {
					i, m := (z*n+y)*n+1, n-2
					out, west, east := next[i:][:m], u[i-1:][:m], u[i+1:][:m]
					south, north, below, above := u[i-n:][:m], u[i+n:][:m], u[i-n*n:][:m], u[i+n*n:][:m]
					for x := range out {
						out[x] = (west[x] + east[x] + south[x] + north[x] + below[x] + above[x]) * (1.0 / 6)
					}
				}
			}
		})
		u, next = next, u
	}
	return u
}

// plainEuler calls the example's kernels as the ordinary functions that they are.
func plainEuler(threads int, s size, state, scratch []float64) []float64 {
	n := s.n
	grid := func(flat []float64) [][][]float64 {
		return slices.Collect(slices.Chunk(slices.Collect(slices.Chunk(flat, n+2)), n+2))
	}
	q, flux := grid(state), grid(scratch)
	speeds := make([]float64, threads)
	each := func(ny, nx int, point func(y, x int) float64) {
		rig.Parallel(threads, 1, ny+1, func(part, lo, hi int) {
			speed := 0.0
			for y := lo; y < hi; y++ {
				for x := 1; x <= nx; x++ {
					speed = max(speed, point(y, x))
				}
			}
			speeds[part] = speed
		})
	}
	each(n, n, func(y, x int) float64 { return gas.WaveSpeed(y, x, q) })
	for range s.steps {
		h := 1 / float64(n)
		ratio := gas.CFL * h / slices.Max(speeds) / h
		for i := 1; i <= n; i++ {
			gas.Mirror(i, 0, q, 0, 1, 1, 1)
			gas.Mirror(i, n+1, q, 0, -1, 1, 1)
		}
		each(n, n+1, func(y, x int) float64 { gas.FluxX(y, x, flux, q); return 0 })
		each(n, n, func(y, x int) float64 { gas.MoveX(y, x, q, flux, &ratio); return 0 })
		for i := 1; i <= n; i++ {
			gas.Mirror(0, i, q, 1, 0, 1, 1)
			gas.Mirror(n+1, i, q, -1, 0, 1, 1)
		}
		each(n+1, n, func(y, x int) float64 { gas.FluxY(y, x, flux, q); return 0 })
		each(n, n, func(y, x int) float64 { return gas.MoveY(y, x, q, flux, &ratio) })
	}
	return state
}
