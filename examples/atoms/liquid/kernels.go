package liquid

import (
	"math"

	"github.com/troika/troika/kmath"
)

//go:generate go tool troikagen

// Vector is a position, a velocity or a force.
type Vector struct{ X, Y, Z float64 }

func (v Vector) plus(scale float64, w Vector) Vector {
	return Vector{v.X + scale*w.X, v.Y + scale*w.Y, v.Z + scale*w.Z}
}

// Atom has unit mass.
type Atom struct{ At, Velocity Vector }

// layersInWidth is how much thinner a cell is than it is wide. Thin cells keep the atoms that are
// tried close to those in range.
const layersInWidth = 8

// grid cuts the cube into columns along z that are at least Cutoff wide, and those into layers.
// The cells of a column have consecutive numbers.
type grid struct {
	side            float64
	columns, layers int // along a side
}

func (g grid) cellOf(at Vector) (x, y, z int) {
	across, along := float64(g.columns)/g.side, float64(g.layers)/g.side
	return min(int(at.X*across), g.columns-1), min(int(at.Y*across), g.columns-1), min(int(at.Z*along), g.layers-1)
}

func (g grid) number(x, y, z int) int { return (y*g.columns+x)*g.layers + z }

// image brings a coordinate of a cell into the range from 0 up to n, and says how far the atoms
// there must be moved to lie in the cell that was asked for.
func (g grid) image(cell, n int) (inside int, shift float64) {
	switch {
	case cell < 0:
		return cell + n, -g.side
	case cell >= n:
		return cell - n, g.side
	}
	return cell, 0
}

func (g grid) wrap(x float64) float64 { return x - g.side*math.Floor(x/g.side) }

//troika:kernel
func locate(i int, cells []int32, atoms []Atom, g grid) {
	x, y, z := g.cellOf(atoms[i].At)
	cells[i] = int32(g.number(x, y, z))
}

//troika:kernel
func arrange(i int, sorted, atoms []Atom, order []int32) { sorted[i] = atoms[order[i]] }

// team is the number of consecutive atoms that visit their neighbours together. All of a team
// make the same trips and read the same atoms, so the CPU's vectors need not gather.
const team = 8

// move gives one atom the kick of its neighbours, and lets it drift.
//
//troika:kernel
func move(t, member int, atoms, sorted []Atom, starts []int32, g grid) {
	i, end := t*team+member, min((t+1)*team, len(sorted))
	if i >= len(sorted) {
		return
	}
	me := sorted[i]
	var force Vector
	for first := t * team; first < end; { // a team may have atoms of several columns
		x, y, bottom := g.cellOf(sorted[first].At)
		next := min(end, int(starts[g.number(x, y, g.layers)]))
		_, _, top := g.cellOf(sorted[next-1].At)
		f := g.forceNear(me.At, x, y, bottom-layersInWidth, top+1+layersInWidth, sorted, starts)
		if first <= i && i < next {
			force = f
		}
		first = next
	}
	v := me.Velocity.plus(Step, force)
	at := me.At.plus(Step, v)
	atoms[i] = Atom{Vector{g.wrap(at.X), g.wrap(at.Y), g.wrap(at.Z)}, v}
}

// forceNear adds up the forces from some layers of a column and of the eight round it.
func (g grid) forceNear(at Vector, column, row, bottom, top int, sorted []Atom, starts []int32) (force Vector) {
	for nearY := row - 1; nearY <= row+1; nearY++ {
		y, shiftY := g.image(nearY, g.columns)
		for nearX := column - 1; nearX <= column+1; nearX++ {
			x, shiftX := g.image(nearX, g.columns)
			for layer := bottom; layer < top; { // more than once only across a face of the cube
				z, shiftZ := g.image(layer, g.layers)
				cell, layers := g.number(x, y, z), min(top-layer, g.layers-z)
				seen := at.plus(-1, Vector{shiftX, shiftY, shiftZ})
				for j, end := int(starts[cell]), int(starts[cell+layers]); j < end; j++ {
					other := sorted[j].At
					apart := Vector{seen.X - other.X, seen.Y - other.Y, seen.Z - other.Z}
					force = force.plus(push(apart), apart)
				}
				layer += layers
			}
		}
	}
	return Vector{48 * force.X, 48 * force.Y, 48 * force.Z}
}

// push returns the force between two atoms, over 48 times their distance r, for the potential
// 4(r⁻¹² - r⁻⁶). An atom does not push itself.
func push(apart Vector) float64 {
	r2 := apart.X*apart.X + apart.Y*apart.Y + apart.Z*apart.Z
	over2 := 1 / r2
	over6 := over2 * over2 * over2
	f := over6 * (over6 - 0.5) * over2
	if r2 >= Cutoff*Cutoff || r2 == 0 {
		f = 0
	}
	return f
}

// crystal puts the atoms on a face-centred cubic lattice of n³ unit cells, with random velocities.
//
//troika:kernel
func crystal(i int, atoms []Atom, n int) {
	cell, a, b := i/4, i&1, i>>1&1
	halves := Vector{float64(2*(cell%n) + a), float64(2*(cell/n%n) + b), float64(2*(cell/n/n) + (a ^ b))}
	vx, vy := kmath.Normal2(1, 0, uint64(i))
	vz, speed := kmath.Normal(1, 1, uint64(i)), math.Sqrt(Temperature)
	atoms[i] = Atom{Vector{spacing / 4, spacing / 4, spacing / 4}.plus(spacing/2, halves), Vector{speed * vx, speed * vy, speed * vz}}
}
