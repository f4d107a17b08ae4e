package optimize

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParetoOnZDT(t *testing.T) {
	const levels = 1 << 20
	for name, shape := range map[string]func(f, g float64) float64{
		"ZDT1": func(f, g float64) float64 { return 1 - math.Sqrt(f/g) },
		"ZDT2": func(f, g float64) float64 { return 1 - f*f/(g*g) },
		"ZDT3": func(f, g float64) float64 { return 1 - math.Sqrt(f/g) - f/g*math.Sin(10*math.Pi*f) },
	} {
		space := Space{Dims: slices.Repeat([]Dim{{Len: levels + 1, Ordered: true}}, 30)}
		front, err := Pareto(space, func(p Point) [2]float64 {
			f, g := float64(p[0])/levels, 1.0
			for _, level := range p[1:] {
				g += 9.0 / 29 * float64(level) / levels
			}
			return [2]float64{f, g * shape(f, g)}
		}, ParetoOptions{Seed: 1})
		require.NoError(t, err)

		// The mean distance from the true front, where g is 1, to the one found.
		distance, count, lowest := 0.0, 0.0, math.Inf(1)
		for f := 0.0; f <= 1; f += 1.0 / 1024 {
			if y := shape(f, 1); y < lowest {
				nearest := math.Inf(1)
				for _, s := range front {
					nearest = min(nearest, math.Hypot(s.Costs[0]-f, s.Costs[1]-y))
				}
				distance, count, lowest = distance+nearest, count+1, y
			}
		}
		t.Logf("%s: %d points, inverted generational distance %.4f", name, len(front), distance/count)
		assert.Less(t, distance/count, 0.007, name)
		for i := 1; i < len(front); i++ {
			require.True(t, front[i-1].Costs[0] < front[i].Costs[0] && front[i-1].Costs[1] > front[i].Costs[1], name)
		}
	}
}

func TestParetoKeepsToLegalPointsThatRun(t *testing.T) {
	space := Space{Dims: []Dim{{Len: 10, Ordered: true}, {Len: 4}}, Legal: func(p Point) bool { return p[0]%2 == 0 }}
	costs := func(p Point) [2]float64 {
		require.Zero(t, p[0]%2)
		if p[0] == 4 {
			return [2]float64{math.Inf(-1), math.NaN()}
		}
		return [2]float64{float64(p[0]), float64(p[1] - p[0])}
	}
	opts := ParetoOptions{Population: 12, Generations: 30, Seeds: []Point{{1, 0}, {99, 0}, {0}}}
	front, err := Pareto(space, costs, opts)
	require.NoError(t, err)
	var points []Point
	for _, s := range front {
		points = append(points, s.Point)
	}
	assert.Equal(t, []Point{{0, 0}, {2, 0}, {6, 0}, {8, 0}}, points)

	_, err = Pareto(space, func(Point) [2]float64 { return [2]float64{0, math.NaN()} }, opts)
	require.ErrorIs(t, err, ErrAllFailed)
	_, err = Pareto(space, costs, ParetoOptions{Population: 1})
	require.ErrorIs(t, err, ErrInvalid)
}
