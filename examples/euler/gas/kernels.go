package gas

import "math"

//go:generate go tool troikagen

// Gamma is the gas's ratio of specific heats.
const Gamma = 1.4

// The planes of a grid q[plane][y][x]: what each cell holds per unit volume.
const (
	density = iota
	momentumX
	momentumY
	energy
	planes
)

// cell holds the conserved quantities, or their fluxes, as seen along one axis.
type cell struct{ rho, along, across, e float64 }

func alongX(q [][][]float64, y, x int) cell {
	return cell{q[density][y][x], q[momentumX][y][x], q[momentumY][y][x], q[energy][y][x]}
}

func alongY(q [][][]float64, y, x int) cell {
	return cell{q[density][y][x], q[momentumY][y][x], q[momentumX][y][x], q[energy][y][x]}
}

// primitive returns the velocities, the pressure and the speed of sound.
func (c cell) primitive() (u, v, p, sound float64) {
	volume := 1 / c.rho
	u, v = c.along*volume, c.across*volume
	p = (Gamma - 1) * (c.e - 0.5*(c.along*u+c.across*v))
	return u, v, p, math.Sqrt(Gamma * p * volume)
}

// fastest returns the speed of the fastest wave along either axis.
func (c cell) fastest() float64 {
	u, v, _, sound := c.primitive()
	return max(math.Abs(u), math.Abs(v)) + sound
}

// side is what a face needs to know about the cell on one side of it.
type side struct {
	q, flux    cell
	slow, fast float64
}

func (c cell) side() side {
	u, _, p, sound := c.primitive()
	return side{c, cell{c.along, c.along*u + p, c.across * u, (c.e + p) * u}, u - sound, u + sound}
}

// hll returns the flux through a face, by Harten, Lax and van Leer's solver.
func hll(l, r side) cell {
	slow, fast := min(l.slow, r.slow, 0), max(l.fast, r.fast, 0)
	scale := 1 / (fast - slow)
	a, b, c := fast*scale, slow*scale, slow*fast*scale
	return cell{
		a*l.flux.rho - b*r.flux.rho + c*(r.q.rho-l.q.rho),
		a*l.flux.along - b*r.flux.along + c*(r.q.along-l.q.along),
		a*l.flux.across - b*r.flux.across + c*(r.q.across-l.q.across),
		a*l.flux.e - b*r.flux.e + c*(r.q.e-l.q.e),
	}
}

func (c cell) storeX(q [][][]float64, y, x int) {
	q[density][y][x], q[momentumX][y][x], q[momentumY][y][x], q[energy][y][x] = c.rho, c.along, c.across, c.e
}

func (c cell) storeY(q [][][]float64, y, x int) {
	q[density][y][x], q[momentumY][y][x], q[momentumX][y][x], q[energy][y][x] = c.rho, c.along, c.across, c.e
}

// advance returns c after one step along an axis. The ratio is dt/dx.
func (c cell) advance(in, out cell, ratio float64) cell {
	return cell{
		c.rho - ratio*(out.rho-in.rho),
		c.along - ratio*(out.along-in.along),
		c.across - ratio*(out.across-in.across),
		c.e - ratio*(out.e-in.e),
	}
}

// FluxX finds the flux through a cell's left face.
//
//troika:kernel
func FluxX(y, x int, flux, q [][][]float64) {
	hll(alongX(q, y, x-1).side(), alongX(q, y, x).side()).storeX(flux, y, x)
}

// FluxY finds the flux through a cell's lower face.
//
//troika:kernel
func FluxY(y, x int, flux, q [][][]float64) {
	hll(alongY(q, y-1, x).side(), alongY(q, y, x).side()).storeY(flux, y, x)
}

// MoveX moves the gas along x for one time step.
//
//troika:kernel
func MoveX(y, x int, q, flux [][][]float64, ratio *float64) {
	alongX(q, y, x).advance(alongX(flux, y, x), alongX(flux, y, x+1), *ratio).storeX(q, y, x)
}

// MoveY moves the gas along y. That ends a time step, so it also finds the
// speed that limits the next.
//
//troika:kernel reduce=max
func MoveY(y, x int, q, flux [][][]float64, ratio *float64) float64 {
	c := alongY(q, y, x).advance(alongY(flux, y, x), alongY(flux, y+1, x), *ratio)
	c.storeY(q, y, x)
	return c.fastest()
}

// WaveSpeed finds the speed that limits the first time step.
//
//troika:kernel reduce=max
func WaveSpeed(y, x int, q [][][]float64) float64 { return alongX(q, y, x).fastest() }

// faster runs at one point, to join the speeds of two rectangles.
//
//troika:kernel reduce=max
func faster(_ int, a, b *float64) float64 { return max(*a, *b) }

// chooseStep runs at one point. It returns dt/h for the next step, and the time
// and the count of steps after it. As a kernel it runs where the others do, so
// a GPU need not wait for the host.
//
// The step is idle if the gas has broken down, or if it would be the last and
// others are queued behind it.
//
//troika:kernel reduce=max,max,max
func chooseStep(_ int, speed, time, end *float64, steps *int, alone *bool, h float64) (float64, float64, int) {
	left := *end - *time
	dt := min(CFL*h / *speed, left)
	if !(*speed <= math.MaxFloat64) || dt == left && !*alone {
		return 0, *time, *steps
	}
	if dt == left {
		return dt / h, *end, *steps + 1 // whatever the sum would round to
	}
	return dt / h, *time + dt, *steps + 1
}

// Mirror copies the fluid cell at (dy, dx) from a ghost cell into it. A sign
// of -1 reverses that momentum, which makes the edge a wall.
//
//troika:kernel
func Mirror(y, x int, q [][][]float64, dy, dx int, signY, signX float64) {
	c := alongX(q, y+dy, x+dx)
	cell{c.rho, signX * c.along, signY * c.across, c.e}.storeX(q, y, x)
}

//troika:kernel
func fill(y, x int, q [][][]float64, s State) {
	cell{s.Rho, s.Rho * s.U, s.Rho * s.V, s.P/(Gamma-1) + 0.5*s.Rho*(s.U*s.U+s.V*s.V)}.storeX(q, y, x)
}

// fillShock sets cells to the state on their side of a shock at time t.
// Cells have width h, and the grid's first row and column are ghosts.
//
//troika:kernel
func fillShock(y, x int, q [][][]float64, s Shock, h float64, t *float64) {
	state := s.Ahead
	if (float64(x)-0.5)*h < s.X+s.Slope*(float64(y)-0.5)*h+s.Speed*(*t) {
		state = s.Behind
	}
	fill(y, x, q, state)
}
