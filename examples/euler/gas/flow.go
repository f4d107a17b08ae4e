// Package gas solves the Euler equations of an ideal gas in two dimensions. The
// scheme is first-order finite volumes with HLL fluxes, split by dimension:
// each time step is a sweep along x and then one along y.
package gas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/troika/troika/hybrid"
)

// CFL is the fraction of a cell that the fastest wave crosses in a step.
const CFL = 0.8

// maxBatch is the most steps between two looks at the time and the speeds.
const maxBatch = 50

// Flow is a problem being solved.
type Flow struct {
	Problem
	Time  float64
	Steps int
	Q     *hybrid.Array[float64] // laid out as Field.Data

	flux        *hybrid.Array[float64] // through each cell's left or lower face
	setup, loop *hybrid.For
	start, step []hybrid.Call
	speeds      []float64 // of the fastest wave in each Fluid rectangle
	ratio       float64   // dt/H
	nextTime    float64   // after the step under way
	nextSteps   int
	alone       bool // the batch under way has one step
}

// New returns a flow at time 0.
func New(ctx context.Context, rt *hybrid.Runtime, p Problem) (*Flow, error) {
	q, err := hybrid.NewArray[float64](rt, planes, p.NY+2, p.NX+2)
	if err != nil {
		return nil, err
	}
	flux, err := hybrid.NewTemp[float64](rt, planes, p.NY+2, p.NX+2)
	if err != nil {
		return nil, err
	}
	f := &Flow{Problem: p, Q: q, flux: flux, speeds: make([]float64, len(p.Fluid))}
	f.setup, f.loop = hybrid.NewFor(rt, "euler start"), hybrid.NewFor(rt, "euler")

	for _, r := range p.Start {
		f.start = append(f.start, f.set(Edge{Rect: r.Rect, Is: r.Start}))
	}
	var edgesX, fluxX, moveX, edgesY, fluxY, moveY []hybrid.Call
	for _, e := range p.Edges {
		if e.DX != 0 {
			edgesX = append(edgesX, f.set(e))
		} else {
			edgesY = append(edgesY, f.set(e))
		}
	}
	one := hybrid.Range1(0, 1)
	var fastest []hybrid.Call
	for i, r := range p.Fluid {
		if i > 0 {
			fastest = append(fastest, fasterOver(one, &f.speeds[0], &f.speeds[i], &f.speeds[0]))
		}
		f.start = append(f.start, WaveSpeedOver(r.box(), q, &f.speeds[i]))
		fluxX = append(fluxX, FluxXOver(Rect{r.Y0, r.Y1, r.X0, r.X1 + 1}.box(), flux, q))
		moveX = append(moveX, MoveXOver(r.box(), q, flux, &f.ratio))
		fluxY = append(fluxY, FluxYOver(Rect{r.Y0, r.Y1 + 1, r.X0, r.X1}.box(), flux, q))
		moveY = append(moveY, MoveYOver(r.box(), q, flux, &f.ratio, &f.speeds[i]))
	}
	f.step = slices.Concat(
		fastest,
		[]hybrid.Call{chooseStepOver(one, &f.speeds[0], &f.Time, &f.End, &f.Steps, &f.alone, f.H, &f.ratio, &f.nextTime, &f.nextSteps)},
		edgesX, fluxX, moveX,
		edgesY, fluxY, moveY,
		[]hybrid.Call{hybrid.Assign(&f.Time, &f.nextTime), hybrid.Assign(&f.Steps, &f.nextSteps)})
	return f, f.Reset(ctx)
}

// Reset goes back to time 0.
func (f *Flow) Reset(ctx context.Context) error {
	f.Time, f.Steps = 0, 0
	if err := f.setup.Run(ctx, f.start...); err != nil {
		return err
	}
	return f.check()
}

// box makes room for the ghost cells around the domain.
func (r Rect) box() hybrid.Box2 { return hybrid.Range2(r.Y0+1, r.Y1+1, r.X0+1, r.X1+1) }

// set returns the call that applies e's condition.
func (f *Flow) set(e Edge) hybrid.Call {
	switch is := e.Is.(type) {
	case Outflow:
		return MirrorOver(e.box(), f.Q, e.DY, e.DX, 1, 1)
	case Wall:
		return MirrorOver(e.box(), f.Q, e.DY, e.DX, float64(1-2*e.DY*e.DY), float64(1-2*e.DX*e.DX))
	case State:
		return fillOver(e.box(), f.Q, is)
	case Shock:
		return fillShockOver(e.box(), f.Q, is, f.H, &f.Time)
	}
	return hybrid.Do(func() error { return fmt.Errorf("%T is not a Wall, an Outflow, a State or a Shock", e.Is) })
}

// check relies on the maximum being NaN if any cell's speed of sound is.
func (f *Flow) check() error {
	if speed := slices.Max(f.speeds); math.IsNaN(speed) || math.IsInf(speed, 0) {
		return fmt.Errorf("after %d steps, at time %g, a density or pressure is negative or out of float64's range; use less extreme states", f.Steps, f.Time)
	}
	return nil
}

// Cells returns the number of cells that a step updates.
func (f *Flow) Cells() int {
	n := 0
	for _, r := range f.Fluid {
		n += (r.Y1 - r.Y0) * (r.X1 - r.X0)
	}
	return n
}

// Advance runs that many time steps, or fewer if it reaches the end time.
func (f *Flow) Advance(ctx context.Context, steps int) error {
	for first := f.Steps; f.Steps-first != steps && f.Time < f.End; {
		toEnd := (f.End - f.Time) * slices.Max(f.speeds) / (CFL * f.H) // in steps like the next
		n := min(steps-(f.Steps-first), max(int(min(toEnd, maxBatch)), 1))
		f.alone = n == 1
		err := f.loop.Repeat(ctx, n, f.step...)
		if stopped, ok := errors.AsType[*hybrid.StepError](err); ok {
			stopped.Steps, stopped.Of = f.Steps-first, steps
		}
		if err = cmp.Or(err, f.check()); err != nil {
			return err
		}
	}
	return nil
}

// Clock points to all that the flow carries from step to step besides Q.
func (f *Flow) Clock() any {
	return &struct {
		Time   *float64
		Steps  *int
		Speeds []float64
	}{&f.Time, &f.Steps, f.speeds}
}

// Field is a flow's state on the host.
type Field struct {
	Problem
	Data []float64 // density, x and y momentum and energy, each (NY+2) × (NX+2) with its ghost cells
}

// Finish frees the flow and returns its state.
func (f *Flow) Finish() (Field, error) {
	defer f.Q.Close()
	f.flux.Close() // first, so that the copy takes its place in memory
	data := make([]float64, planes*(f.NY+2)*(f.NX+2))
	return Field{f.Problem, data}, f.Q.Read(data)
}

// At returns the state of a cell. In a solid everything is NaN.
func (f Field) At(y, x int) State { return f.Cell(func(i int) float64 { return f.Data[i] }, y, x) }

// Cell is [Field.At] for data that is read through a function.
func (p *Problem) Cell(data func(i int) float64, y, x int) State {
	if !slices.ContainsFunc(p.Fluid, func(r Rect) bool { return r.Y0 <= y && y < r.Y1 && r.X0 <= x && x < r.X1 }) {
		return State{math.NaN(), math.NaN(), math.NaN(), math.NaN()}
	}
	at := func(plane int) float64 { return data((plane*(p.NY+2)+y+1)*(p.NX+2) + x + 1) }
	u, v, pressure, _ := cell{at(density), at(momentumX), at(momentumY), at(energy)}.primitive()
	return State{at(density), u, v, pressure}
}
