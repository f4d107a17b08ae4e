// Package quantum solves Schrödinger's equation in two dimensions by the split-step Fourier
// method. A wave packet circles in a harmonic trap and keeps its shape, which is an exact solution.
package quantum

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/cmplx"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/kmath"
)

//go:generate go tool troikagen

const (
	side   = 20.0 // of the periodic square
	radius = 3.0  // of the packet's orbit, which takes a time of 2π

	// MaxN keeps a line within the scratch that a point may have on an accelerator.
	MaxN = 4096
)

// Factors holds what a step multiplies the wave by, and the order in which a transform takes a line.
type Factors struct {
	Kick  [][]complex128 // half a step of the potential, at each point
	Drift [][]complex128 // a whole step of free motion, for each wave number
	// Element half+k is the twiddle factor of butterfly k, among those that span 2·half elements.
	Forward, Backward []complex128
	Reversed          []int // each index with its bits in reverse order
}

// fft transforms a in place, by the radix-2 method of Cooley and Tukey. Its length is a power of two.
func fft(a, twiddles []complex128, reversed []int) {
	n := len(a)
	for i, j := range reversed {
		if i < j {
			a[i], a[j] = a[j], a[i]
		}
	}
	for half := 1; half < n; half *= 2 {
		for start := 0; start < n; start += 2 * half {
			for k := range half {
				even, odd := a[start+k], twiddles[half+k]*a[start+half+k]
				a[start+k], a[start+half+k] = even+odd, even-odd
			}
		}
	}
}

// forwardRow gives a row its first half kick, and transforms it.
//
//troika:kernel
func forwardRow(y int, psi [][]complex128, f Factors) {
	line := make([]complex128, len(psi))
	for x := range line {
		line[x] = psi[y][x] * f.Kick[y][x]
	}
	fft(line, f.Forward, f.Reversed)
	copy(psi[y], line)
}

// driftColumn completes the transform, moves each wave on, and starts the way back.
//
//troika:kernel
func driftColumn(x int, psi [][]complex128, f Factors) {
	line := make([]complex128, len(psi))
	for y := range line {
		line[y] = psi[y][x]
	}
	fft(line, f.Forward, f.Reversed)
	for y := range line {
		line[y] *= f.Drift[y][x]
	}
	fft(line, f.Backward, f.Reversed)
	for y, z := range line {
		psi[y][x] = z
	}
}

// backwardRow transforms a row back, and gives it its second half kick.
//
//troika:kernel
func backwardRow(y int, psi [][]complex128, f Factors) {
	line := make([]complex128, len(psi))
	copy(line, psi[y])
	fft(line, f.Backward, f.Reversed)
	for x, z := range line {
		psi[y][x] = z * f.Kick[y][x]
	}
}

// turn returns e to the power of i·angle.
func turn(angle float64) complex128 { return complex(kmath.Cos(angle), kmath.Sin(angle)) }

// position returns the coordinate of an index, on a grid of n points along a side.
func position(i, n int) float64 { return side * (float64(i)/float64(n) - 0.5) }

func waveNumber(i, n int) float64 {
	if i >= n/2 {
		i -= n
	}
	return 2 * math.Pi / side * float64(i)
}

// tabulate fills in the factors for steps of dt. Drift also undoes the transforms' scale.
//
//troika:kernel
func tabulate(y, x int, kick, drift [][]complex128, dt float64) {
	n := len(kick)
	py, px, ky, kx := position(y, n), position(x, n), waveNumber(y, n), waveNumber(x, n)
	kick[y][x] = turn(-dt / 4 * (px*px + py*py))
	drift[y][x] = turn(-dt/2*(kx*kx+ky*ky)) / complex(float64(n*n), 0)
}

//troika:kernel
func prepare(i int, forward, backward []complex128, reversed []int) {
	reversed[i] = int(bits.Reverse(uint(i)) >> (bits.LeadingZeros(uint(len(reversed))) + 1))
	half := 1 << max(bits.Len(uint(i))-1, 0)
	forward[i] = turn(-math.Pi * float64(i-half) / float64(half))
	backward[i] = cmplx.Conj(forward[i])
}

// Exact returns the exact solution at a place and a time.
func Exact(y, x, t float64) complex128 {
	cx, cy := radius*kmath.Cos(t), radius*kmath.Sin(t)
	height := kmath.Exp(-((x-cx)*(x-cx)+(y-cy)*(y-cy))/2) / math.SqrtPi
	return complex(height, 0) * turn(cx*y-cy*x-t)
}

//troika:kernel
func start(y, x int, psi [][]complex128) {
	psi[y][x] = Exact(position(y, len(psi)), position(x, len(psi)), 0)
}

// compare returns a point's distance from the exact solution, and its probability.
//
//troika:kernel reduce=max,sum
func compare(y, x int, density [][]float64, psi [][]complex128, t float64) (miss, probability float64) {
	n, z := len(psi), psi[y][x]
	density[y][x] = real(z * cmplx.Conj(z))
	return cmplx.Abs(z - Exact(position(y, n), position(x, n), t)), density[y][x] * side * side / float64(n*n)
}

// Wave is a wave function on a grid of n × n points.
type Wave struct {
	Psi     *hybrid.Array[complex128]
	Density *hybrid.Array[float64] // as of the latest Compare
	Factors FactorsArrays

	n           int
	dt          float64
	setUp, loop *hybrid.For
}

// New returns the packet at time 0, to be moved in steps of dt.
func New(ctx context.Context, rt *hybrid.Runtime, n int, dt float64) (_ *Wave, err error) {
	if n < 4 || n > MaxN || n&(n-1) != 0 {
		return nil, fmt.Errorf("a side has %d points, which is not a power of two from 4 to %d", n, MaxN)
	}
	array := func(shape ...int) *hybrid.Array[complex128] {
		a, failure := hybrid.NewArray[complex128](rt, shape...)
		err = errors.Join(err, failure)
		return a
	}
	w := &Wave{
		Psi:     array(n, n),
		Factors: FactorsArrays{Kick: array(n, n), Drift: array(n, n), Forward: array(n), Backward: array(n)},
		n:       n, dt: dt, setUp: hybrid.NewFor(rt, "spectral set-up"), loop: hybrid.NewFor(rt, "spectral"),
	}
	if err != nil {
		return nil, err
	}
	if w.Density, err = hybrid.NewArray[float64](rt, n, n); err != nil {
		return nil, err
	}
	if w.Factors.Reversed, err = hybrid.NewArray[int](rt, n); err != nil {
		return nil, err
	}
	return w, w.Reset(ctx)
}

func (w *Wave) grid() hybrid.Box2 { return hybrid.Range2(0, w.n, 0, w.n) }

// Reset goes back to time 0.
func (w *Wave) Reset(ctx context.Context) error {
	f := w.Factors
	return w.setUp.Run(ctx,
		tabulateOver(w.grid(), f.Kick, f.Drift, w.dt),
		prepareOver(hybrid.Range1(0, w.n), f.Forward, f.Backward, f.Reversed),
		startOver(w.grid(), w.Psi))
}

// Cells returns the number of points that a step updates.
func (w *Wave) Cells() int { return w.n * w.n }

// Advance runs that many steps.
func (w *Wave) Advance(ctx context.Context, steps int) error {
	lines := hybrid.Range1(0, w.n)
	return w.loop.Repeat(ctx, steps,
		forwardRowOver(lines, w.Psi, w.Factors),
		driftColumnOver(lines, w.Psi, w.Factors),
		backwardRowOver(lines, w.Psi, w.Factors))
}

// Compare fills in Density. It returns the greatest distance from the exact solution after so
// many steps, and the total probability, which should stay 1.
func (w *Wave) Compare(ctx context.Context, steps int) (miss, probability float64, err error) {
	err = w.setUp.Run(ctx, compareOver(w.grid(), w.Density, w.Psi, float64(steps)*w.dt, &miss, &probability))
	return miss, probability, err
}
