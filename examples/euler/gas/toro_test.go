package gas

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demotest"
)

// riemann is a shock tube with the exact state between its outer waves.
type riemann struct {
	left, right             State
	time                    float64
	p, u, rhoLeft, rhoRight float64
}

// Tests 1 to 3 of E. F. Toro, Riemann Solvers and Numerical Methods for Fluid
// Dynamics, tables 4.1 and 4.3, with the solutions to eight digits.
var toro = []riemann{
	{State{1, 0, 0, 1}, State{0.125, 0, 0, 0.1}, 0.25, 0.30313018, 0.92745262, 0.42631943, 0.26557371},
	{State{1, -2, 0, 0.4}, State{1, 2, 0, 0.4}, 0.15, 0.0018938734, 0, 0.021852118, 0.021852118},
	{State{1, 0, 0, 1000}, State{1, 0, 0, 0.01}, 0.012, 460.89379, 19.597451, 0.57506230, 5.9992407},
}

// exact returns the state on the ray x/t = speed.
func (r riemann) exact(speed float64) State {
	if speed <= r.u {
		return leftWave(r.left, State{r.rhoLeft, r.u, 0, r.p}, speed)
	}
	s := leftWave(State{r.right.Rho, -r.right.U, 0, r.right.P}, State{r.rhoRight, -r.u, 0, r.p}, -speed)
	s.U = -s.U
	return s
}

func leftWave(outer, star State, speed float64) State {
	sound := func(s State) float64 { return math.Sqrt(Gamma * s.P / s.Rho) }
	head, tail := outer.U-sound(outer), star.U-sound(star)
	if star.P > outer.P { // a shock, whose speed conserves mass
		head = (star.Rho*star.U - outer.Rho*outer.U) / (star.Rho - outer.Rho)
		tail = head
	}
	switch {
	case speed < head:
		return outer
	case speed >= tail:
		return star
	}
	c := (2*sound(outer) + (Gamma-1)*(outer.U-speed)) / (Gamma + 1)
	rho := math.Pow(c/sound(outer), 2/(Gamma-1))
	return State{outer.Rho * rho, speed + c, 0, outer.P * math.Pow(rho, Gamma)}
}

// A first-order scheme smears a contact over the square root of the cell count,
// so four times the cells should about halve the error.
func TestConvergesToExactSolutions(t *testing.T) {
	rt := demotest.Open(t, "cpu")
	for i, r := range toro {
		t.Run(fmt.Sprint(i+1), func(t *testing.T) {
			misses := func(nx int) (relative [3]float64) {
				tube := Tube(nx, r.left, r.right)
				tube.End = r.time
				field := solve(t, rt, tube, math.MaxInt32)
				var size [3]float64
				for x := range nx {
					got, want := field.At(0, x), r.exact(((float64(x)+0.5)/float64(nx)-0.5)/r.time)
					for k, pair := range [][2]float64{{got.Rho, want.Rho}, {got.U, want.U}, {got.P, want.P}} {
						relative[k] += math.Abs(pair[0] - pair[1])
						size[k] += math.Abs(pair[1])
					}
				}
				for k := range relative {
					relative[k] /= size[k]
				}
				return relative
			}
			coarse, fine := misses(200), misses(800)
			t.Log(coarse, fine)
			for k, name := range []string{"density", "velocity", "pressure"} {
				require.Less(t, fine[k], 0.6*coarse[k], name)
				require.Less(t, fine[k], 0.08, name)
			}
		})
	}
}
