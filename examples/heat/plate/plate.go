// Package plate solves the heat equation on the unit square, with an explicit
// scheme and edges held at their starting temperature.
package plate

import (
	"context"

	"github.com/troika/troika/hybrid"
)

//go:generate go tool troikagen

// K is the diffusivity times the time step over the squared grid spacing.
// The scheme is stable up to 0.25.
const K = 0.2

//troika:kernel
func heat(y, x int, next, u [][]float64, k float64) {
	next[y][x] = u[y][x] + k*(u[y][x-1]+u[y][x+1]+u[y-1][x]+u[y+1][x]-4*u[y][x])
}

// chessboard sets the starting temperatures: 20 °C at the edges and up to
// 100 °C in the middle, with every other square of a chessboard hotter.
//
//troika:kernel
func chessboard(y, x int, u [][]float64) {
	last := len(u) - 1
	fy, fx := float64(y)/float64(last), float64(x)/float64(last)
	rise := 1280 * fy * (1 - fy) * fx * (1 - fx)
	if (int(8*fy)+int(8*fx))%2 == 1 {
		rise /= 4
	}
	u[y][x] = 20 + rise
}

// Plate is a grid of n × n temperatures, edges included.
type Plate struct {
	U *hybrid.Array[float64]

	next        *hybrid.Array[float64]
	n           int
	start, loop *hybrid.For
}

// New returns a plate at its starting temperatures.
func New(ctx context.Context, rt *hybrid.Runtime, n int) (*Plate, error) {
	u, err := hybrid.NewArray[float64](rt, n, n)
	if err != nil {
		return nil, err
	}
	next, err := hybrid.NewArray[float64](rt, n, n)
	if err != nil {
		return nil, err
	}
	p := &Plate{U: u, next: next, n: n, start: hybrid.NewFor(rt, "heat start"), loop: hybrid.NewFor(rt, "heat")}
	return p, p.Reset(ctx)
}

// Reset restores the starting temperatures.
func (p *Plate) Reset(ctx context.Context) error {
	all := hybrid.Range2(0, p.n, 0, p.n)
	return p.start.Run(ctx, chessboardOver(all, p.U), chessboardOver(all, p.next))
}

// Cells returns the number of points that a step updates.
func (p *Plate) Cells() int { return (p.n - 2) * (p.n - 2) }

// Advance runs that many time steps.
func (p *Plate) Advance(ctx context.Context, steps int) error {
	inner := hybrid.Range2(1, p.n-1, 1, p.n-1)
	return p.loop.Repeat(ctx, steps, heatOver(inner, p.next, p.U, K), hybrid.Swap(p.next, p.U))
}

// Finish frees the plate and returns its temperatures, row by row.
func (p *Plate) Finish() ([]float64, error) {
	defer p.U.Close()
	p.next.Close() // first, so that the copy takes its place in memory
	u := make([]float64, p.n*p.n)
	return u, p.U.Read(u)
}
