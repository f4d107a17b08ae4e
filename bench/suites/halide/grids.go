package halide

import (
	"errors"
	"math"
	"slices"

	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

type (
	element interface {
		float32 | float64 | uint8 | uint16
	}
	calls = []hybrid.Call
)

// grids makes the arrays of a case, which are all one square or cube.
type grids[T element] struct {
	rt         *hybrid.Runtime
	side, rank int
	inputs     map[*hybrid.Array[T]][]T
	result     *hybrid.Array[T]
	err        error
}

func (g *grids[T]) square(edge int) hybrid.Box2 { return g.oblong(edge, edge) }

func (g *grids[T]) oblong(top, left int) hybrid.Box2 {
	return hybrid.Range2(top, g.side-top, left, g.side-left)
}

func (g *grids[T]) cube(edge int) hybrid.Box3 {
	return hybrid.Range3(edge, g.side-edge, edge, g.side-edge, edge, g.side-edge)
}

func (g *grids[T]) points() int { return int(math.Pow(float64(g.side), float64(g.rank))) }

func (g *grids[T]) array(allocate func(*hybrid.Runtime, ...int) (*hybrid.Array[T], error)) *hybrid.Array[T] {
	a, err := allocate(g.rt, slices.Repeat([]int{g.side}, g.rank)...)
	g.err = errors.Join(g.err, err)
	return a
}

func (g *grids[T]) temp() *hybrid.Array[T] { return g.array(hybrid.NewTemp[T]) }

func (g *grids[T]) output() *hybrid.Array[T] {
	g.result = g.array(hybrid.NewArray[T])
	return g.result
}

// input returns an array that each reset fills with noise from 0 up to scale.
func (g *grids[T]) input(seed int, scale float64) *hybrid.Array[T] {
	a, data := g.array(hybrid.NewArray[T]), make([]T, g.points())
	for i := range data {
		data[i] = T((rig.Noise(seed, i) - 1) * scale)
	}
	g.inputs[a] = data
	return a
}

func (g *grids[T]) reset() error {
	for a, data := range g.inputs {
		if err := a.Write(data); err != nil {
			return err
		}
	}
	return nil
}

// fingerprint is a sum of a result's elements with random weights, and the size that such a sum has.
// Two sums differ by about that size times the elements' relative difference.
type fingerprint struct{ sum, size float64 }

func fingerprintOf[T element](result []T) (f fingerprint) {
	for i, v := range result {
		term := float64(v) * (rig.Noise(99, i) - 1.5)
		f.sum, f.size = f.sum+term, f.size+term*term
	}
	f.size = math.Sqrt(f.size)
	return f
}
