// Package liquid moves Lennard-Jones atoms in a periodic cube by the leapfrog method. Every step
// sorts them by cell, so that an atom finds its neighbours in a few runs of the array.
//
// The units make an atom's mass, its diameter and the depth of the potential all 1.
package liquid

import (
	"cmp"
	"context"
	"fmt"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/kernels"
)

const (
	// Step is the time step.
	Step = 0.005
	// Cutoff is the distance from which atoms ignore each other.
	Cutoff = 2.5
	// Temperature is that of the crystal at the start, at which it melts.
	Temperature = 1.44

	// spacing is the side of a unit cell, which gives a density of 0.84.
	spacing = 1.68
	// A smaller cube would be narrower than Cutoff, and a larger one has too many atoms for an int32.
	minSide, maxSide = 2, 800
)

// System is a cube of atoms.
type System struct {
	// Atoms lie in the cube, and change their order from step to step.
	Atoms *hybrid.Array[Atom]

	n                    int
	grid                 grid
	sorted               *hybrid.Array[Atom]
	cells, order, starts *hybrid.Array[int32]
	loop                 *hybrid.For
}

// New returns a hot crystal of n unit cells along a side, which has 4n³ atoms.
func New(ctx context.Context, rt *hybrid.Runtime, n int) (*System, error) {
	if n < minSide || n > maxSide {
		return nil, fmt.Errorf("%w: a side has %d to %d unit cells, not %d", hybrid.ErrInvalid, minSide, maxSide, n)
	}
	count, side := 4*n*n*n, spacing*float64(n)
	columns := int(side / Cutoff)
	g := grid{side, columns, columns * layersInWidth}

	atoms, e1 := hybrid.NewArray[Atom](rt, count)
	sorted, e2 := hybrid.NewArray[Atom](rt, count)
	cells, e3 := hybrid.NewArray[int32](rt, count)
	order, e4 := hybrid.NewArray[int32](rt, count)
	starts, e5 := hybrid.NewArray[int32](rt, columns*columns*g.layers+1)
	if err := cmp.Or(e1, e2, e3, e4, e5); err != nil {
		return nil, err
	}
	s := &System{atoms, n, g, sorted, cells, order, starts, hybrid.NewFor(rt, "atoms")}
	return s, s.Reset(ctx)
}

// Reset restores the crystal.
func (s *System) Reset(ctx context.Context) error {
	return s.loop.Run(ctx, crystalOver(hybrid.Range1(0, s.Atoms.Len()), s.Atoms, s.n))
}

// Side returns the length of the cube's side.
func (s *System) Side() float64 { return s.grid.side }

// Cells returns the number of atoms that a step moves.
func (s *System) Cells() int { return s.Atoms.Len() }

// Advance runs that many time steps.
func (s *System) Advance(ctx context.Context, steps int) error {
	n := s.Atoms.Len()
	all, teams := hybrid.Range1(0, n), hybrid.Range2(0, (n+team-1)/team, 0, team)
	return s.loop.Repeat(ctx, steps,
		locateOver(all, s.cells, s.Atoms, s.grid),
		kernels.GroupBy(s.order, s.starts, s.cells),
		arrangeOver(all, s.sorted, s.Atoms, s.order),
		moveOver(teams, s.Atoms, s.sorted, s.starts, s.grid))
}

// Positions returns x, y and z of each atom in turn.
func (s *System) Positions() ([]float64, error) {
	atoms := make([]Atom, s.Atoms.Len())
	err := s.Atoms.Read(atoms)
	xyz := make([]float64, 0, 3*len(atoms))
	for _, a := range atoms {
		xyz = append(xyz, a.At.X, a.At.Y, a.At.Z)
	}
	return xyz, err
}
