// Package jacobi solves Laplace's equation in the unit cube by Jacobi
// iteration. The faces are held at the potential of two charges outside the
// cube, so that potential is also the exact solution inside.
package jacobi

import (
	"context"
	"math"

	"github.com/troika/troika/hybrid"
)

//go:generate go tool troikagen

func neighbours(z, y, x int, u [][][]float64) float64 {
	return u[z][y][x-1] + u[z][y][x+1] + u[z][y-1][x] + u[z][y+1][x] + u[z-1][y][x] + u[z+1][y][x]
}

//troika:kernel
func relax(z, y, x int, next, u [][][]float64) {
	next[z][y][x] = neighbours(z, y, x, u) * (1.0 / 6)
}

//troika:kernel reduce=max
func residual(z, y, x int, u [][][]float64) float64 {
	return math.Abs(neighbours(z, y, x, u) - 6*u[z][y][x])
}

// guess sets the boundary values on the faces, and zero inside.
//
//troika:kernel
func guess(z, y, x int, u [][][]float64) {
	last := len(u) - 1
	u[z][y][x] = 0
	if min(z, y, x) == 0 || max(z, y, x) == last {
		h := 1 / float64(last)
		u[z][y][x] = Potential(float64(z)*h, float64(y)*h, float64(x)*h)
	}
}

// Potential is the exact solution.
func Potential(z, y, x float64) float64 {
	return 1/distance(z-0.5, y-0.25, x+0.5) - 1/distance(z-0.5, y-0.75, x-1.5)
}

func distance(z, y, x float64) float64 { return math.Sqrt(z*z + y*y + x*x) }

// Cube is a grid of n × n × n potentials, faces included.
type Cube struct {
	U *hybrid.Array[float64]

	next               *hybrid.Array[float64]
	n                  int
	inner              hybrid.Box3
	start, loop, check *hybrid.For
}

// New returns a cube with its faces set.
func New(ctx context.Context, rt *hybrid.Runtime, n int) (*Cube, error) {
	u, err := hybrid.NewArray[float64](rt, n, n, n)
	if err != nil {
		return nil, err
	}
	next, err := hybrid.NewArray[float64](rt, n, n, n)
	if err != nil {
		return nil, err
	}
	c := &Cube{
		U: u, next: next, n: n,
		inner: hybrid.Range3(1, n-1, 1, n-1, 1, n-1),
		start: hybrid.NewFor(rt, "laplace start"),
		loop:  hybrid.NewFor(rt, "laplace"),
		check: hybrid.NewFor(rt, "laplace residual"),
	}
	return c, c.Reset(ctx)
}

// Reset restores the first guess.
func (c *Cube) Reset(ctx context.Context) error {
	all := hybrid.Range3(0, c.n, 0, c.n, 0, c.n)
	return c.start.Run(ctx, guessOver(all, c.U), guessOver(all, c.next))
}

// Cells returns the number of points that a step updates.
func (c *Cube) Cells() int { return (c.n - 2) * (c.n - 2) * (c.n - 2) }

// Advance runs that many iterations.
func (c *Cube) Advance(ctx context.Context, steps int) error {
	return c.loop.Repeat(ctx, steps, relaxOver(c.inner, c.next, c.U), hybrid.Swap(c.next, c.U))
}

// Residual returns the largest magnitude of the discrete Laplacian.
func (c *Cube) Residual(ctx context.Context) (float64, error) {
	var worst float64
	err := c.check.Run(ctx, residualOver(c.inner, c.U, &worst))
	return worst * float64((c.n-1)*(c.n-1)), err
}

// Finish frees the cube and returns its potentials in row-major order.
func (c *Cube) Finish() ([]float64, error) {
	defer c.U.Close()
	c.next.Close() // first, so that the copy takes its place in memory
	u := make([]float64, c.n*c.n*c.n)
	return u, c.U.Read(u)
}
