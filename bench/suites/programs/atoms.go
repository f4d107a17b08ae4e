package programs

import (
	"context"
	"math"
	"slices"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/examples/atoms/liquid"
	"github.com/troika/troika/hybrid"
)

// atomsInTeams is the twin with its loops exchanged, so that a vector holds eight atoms of a column.
var atomsInTeams = &harness.Peer{File: "atoms_teams.c", Source: twin("atoms").Source, Flags: []string{"-DTEAM=8"}}

func openAtoms(ctx context.Context, rt *hybrid.Runtime, n int) (*instance, error) {
	s, err := liquid.New(ctx, rt, n)
	if err != nil {
		return nil, err
	}
	atoms, err := values(s.Atoms)
	return &instance{
		solver: s, inputs: []any{atoms, s.Side()}, target: 1.5, rival: atomsInTeams,
		check: func() (uint64, error) {
			xyz, err := s.Positions()
			return fingerprint(xyz...), err
		},
		plain: func(threads int) (func(), func() uint64) { return plainAtoms(threads, slices.Clone(atoms), s.Side()) },
	}, err
}

// layersInWidth is that of the example's cells.
const layersInWidth = 8

// cellList is the atoms of a cube, sorted by cell.
type cellList struct {
	side            float64
	columns, layers int
	sorted          []liquid.Atom
	cells, starts   []int32
}

func (c *cellList) cellOf(at liquid.Vector) (x, y, z int) {
	across, along := float64(c.columns)/c.side, float64(c.layers)/c.side
	return min(int(at.X*across), c.columns-1), min(int(at.Y*across), c.columns-1), min(int(at.Z*along), c.layers-1)
}

func (c *cellList) rebuild(atoms []liquid.Atom) {
	clear(c.starts)
	for i, a := range atoms {
		x, y, z := c.cellOf(a.At)
		c.cells[i] = int32((y*c.columns+x)*c.layers + z)
		c.starts[c.cells[i]+2]++
	}
	for cell := 1; cell < len(c.starts); cell++ {
		c.starts[cell] += c.starts[cell-1]
	}
	for i, cell := range c.cells {
		c.sorted[c.starts[cell+1]] = atoms[i]
		c.starts[cell+1]++
	}
}

func (c *cellList) image(cell, n int) (inside int, shift float64) {
	switch {
	case cell < 0:
		return cell + n, -c.side
	case cell >= n:
		return cell - n, c.side
	}
	return cell, 0
}

func (c *cellList) force(at liquid.Vector) (fx, fy, fz float64) {
	column, row, own := c.cellOf(at)
	for near := range 9 {
		y, shiftY := c.image(row-1+near/3, c.columns)
		x, shiftX := c.image(column-1+near%3, c.columns)
		for layer, top := own-layersInWidth, own+1+layersInWidth; layer < top; {
			z, shiftZ := c.image(layer, c.layers)
			cell, layers := (y*c.columns+x)*c.layers+z, min(top-layer, c.layers-z)
			seenX, seenY, seenZ := at.X-shiftX, at.Y-shiftY, at.Z-shiftZ
			run := c.sorted[c.starts[cell]:c.starts[cell+layers]]
			for j := range run {
				other := &run[j].At
				dx, dy, dz := seenX-other.X, seenY-other.Y, seenZ-other.Z
				if r2 := dx*dx + dy*dy + dz*dz; r2 < liquid.Cutoff*liquid.Cutoff && r2 > 0 {
					over2 := 1 / r2
					over6 := over2 * over2 * over2
					f := over6 * (over6 - 0.5) * over2
					fx, fy, fz = fx+f*dx, fy+f*dy, fz+f*dz
				}
			}
			layer += layers
		}
	}
	return 48 * fx, 48 * fy, 48 * fz
}

func plainAtoms(threads int, atoms []liquid.Atom, side float64) (func(), func() uint64) {
	const dt = liquid.Step
	columns := int(side / liquid.Cutoff)
	c := &cellList{side: side, columns: columns, layers: columns * layersInWidth, sorted: slices.Clone(atoms), cells: make([]int32, len(atoms))}
	c.starts = make([]int32, columns*columns*c.layers+2)
	wrap := func(x float64) float64 { return x - side*math.Floor(x/side) }
	step := func() {
		c.rebuild(atoms)
		rig.Parallel(threads, 0, len(atoms), func(_, lo, hi int) {
			for i := lo; i < hi; i++ {
				at, v := c.sorted[i].At, c.sorted[i].Velocity
				fx, fy, fz := c.force(at)
				v = liquid.Vector{X: v.X + dt*fx, Y: v.Y + dt*fy, Z: v.Z + dt*fz}
				atoms[i] = liquid.Atom{At: liquid.Vector{X: wrap(at.X + dt*v.X), Y: wrap(at.Y + dt*v.Y), Z: wrap(at.Z + dt*v.Z)}, Velocity: v}
			}
		})
	}
	return step, func() uint64 {
		var xyz []float64
		for _, a := range atoms {
			xyz = append(xyz, a.At.X, a.At.Y, a.At.Z)
		}
		return fingerprint(xyz...)
	}
}
