package gas

import "math"

// State is a gas's density, velocity and pressure.
type State struct{ Rho, U, V, P float64 }

// Shock is a straight front at x = X + Slope*y + Speed*t.
type Shock struct {
	X, Slope, Speed float64
	Behind, Ahead   State
}

// Rect is the cells with Y0 <= y < Y1 and X0 <= x < X1.
type Rect struct{ Y0, Y1, X0, X1 int }

// Region is a rectangle of fluid and how it starts.
type Region struct {
	Rect
	Start Condition // a State or a Shock
}

// Edge is a line of ghost cells beside the fluid.
type Edge struct {
	Rect
	DY, DX int // from a ghost cell to its fluid neighbour
	Is     Condition
}

// Condition is what cells hold: Wall, Outflow, a State (inflow) or a Shock.
type Condition any

// The conditions that follow the fluid beside them.
type (
	Wall    struct{} // reflects, with no friction
	Outflow struct{} // has zero gradient
)

// Problem is a domain of NY × NX square cells of width H, with y upwards.
type Problem struct {
	NY, NX int
	H      float64
	End    float64 // the time at which to stop
	Fluid  []Rect  // everything else is solid
	Start  []Region
	Edges  []Edge
}

// Box returns a rectangle full of fluid, with no starting state or end time.
func Box(ny, nx int, h float64, left, right, bottom, top Condition) Problem {
	return Problem{
		NY: ny, NX: nx, H: h, End: math.Inf(1),
		Fluid: []Rect{{0, ny, 0, nx}},
		Edges: []Edge{
			{Rect{0, ny, -1, 0}, 0, 1, left},
			{Rect{0, ny, nx, nx + 1}, 0, -1, right},
			{Rect{-1, 0, 0, nx}, 1, 0, bottom},
			{Rect{ny, ny + 1, 0, nx}, -1, 0, top},
		},
	}
}

// Tube is a shock tube of length 1 with its diaphragm in the middle.
func Tube(nx int, left, right State) Problem {
	p := Box(1, nx, 1/float64(nx), Outflow{}, Outflow{}, Outflow{}, Outflow{})
	p.End = 0.25
	p.Start = []Region{{p.Fluid[0], Shock{X: 0.5, Behind: left, Ahead: right}}}
	return p
}

// Riemann is configuration 3 of Lax and Liu (1998): four shocks that meet in
// the middle of the unit square. Here and below, n cells span a unit length.
func Riemann(n int) Problem {
	p := Box(n, n, 1/float64(n), Outflow{}, Outflow{}, Outflow{}, Outflow{})
	p.End = 0.3
	p.Start = []Region{
		{Rect{n / 2, n, 0, n / 2}, State{0.5323, 1.206, 0, 0.3}},
		{Rect{n / 2, n, n / 2, n}, State{1.5, 0, 0, 1.5}},
		{Rect{0, n / 2, 0, n / 2}, State{0.138, 1.206, 1.206, 0.029}},
		{Rect{0, n / 2, n / 2, n}, State{0.5323, 0, 1.206, 0.3}},
	}
	return p
}

// Step is Woodward and Colella's (1984) wind tunnel at Mach 3, with a step
// that faces the flow. The step's corner gets no special treatment.
func Step(n int) Problem {
	wind := State{1.4, 3, 0, 1}
	nx, face, height := 3*n, (6*n+5)/10, (2*n+5)/10
	before, above := Rect{0, height, 0, face}, Rect{height, n, 0, nx}
	return Problem{
		NY: n, NX: nx, H: 1 / float64(n), End: 4,
		Fluid: []Rect{before, above},
		Start: []Region{{before, wind}, {above, wind}},
		Edges: []Edge{
			{Rect{0, n, -1, 0}, 0, 1, wind},
			{Rect{height, n, nx, nx + 1}, 0, -1, Outflow{}},
			{Rect{0, height, face, face + 1}, 0, -1, Wall{}},
			{Rect{-1, 0, 0, face}, 1, 0, Wall{}},
			{Rect{height - 1, height, face, nx}, 1, 0, Wall{}},
			{Rect{n, n + 1, 0, nx}, -1, 0, Wall{}},
		},
	}
}

// DoubleMach is Woodward and Colella's Mach 10 shock that meets a wall at 60°.
func DoubleMach(n int) Problem {
	const root3 = 1.7320508075688772
	shock := Shock{
		X: 1.0 / 6, Slope: 1 / root3, Speed: 20 / root3,
		Behind: State{8, 8.25 * root3 / 2, -4.125, 116.5},
		Ahead:  State{1.4, 0, 0, 1},
	}
	p := Box(n, 4*n, 1/float64(n), shock.Behind, Outflow{}, Wall{}, shock)
	p.End = 0.2
	p.Start = []Region{{p.Fluid[0], shock}}
	// A later edge overrides an earlier one: the wall starts at x = 1/6.
	p.Edges = append(p.Edges, Edge{Rect{-1, 0, 0, (n + 2) / 6}, 1, 0, shock.Behind})
	return p
}
