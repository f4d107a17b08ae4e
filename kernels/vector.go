package kernels

import (
	"fmt"

	"github.com/troika/troika/hybrid"
)

// Float is the element type of the linear algebra.
type Float interface{ float32 | float64 }

// Dot returns a call that stores the sum of x[i]*y[i] in result. Each product is
// rounded, and they are added in the fixed order of every reduction.
func Dot[T Float](x, y *hybrid.Array[T], result *T) hybrid.Call {
	all, err := vectors("Dot", x, y)
	if err != nil {
		return hybrid.Refuse(err)
	}
	return instance[func(hybrid.Box1, *hybrid.Array[T], *hybrid.Array[T], *T) hybrid.Call](dot32Over, dot64Over)(all, x, y, result)
}

// Axpy returns a call that adds a*x[i] to y[i]. The product is rounded first.
func Axpy[T Float](a T, x, y *hybrid.Array[T]) hybrid.Call {
	all, err := vectors("Axpy", x, y)
	if err != nil {
		return hybrid.Refuse(err)
	}
	return instance[func(hybrid.Box1, T, *hybrid.Array[T], *hybrid.Array[T]) hybrid.Call](axpy32Over, axpy64Over)(all, a, x, y)
}

//troika:kernel reduce=sum
func dot32(i int, x, y []float32) float32 { return x[i] * y[i] }

//troika:kernel reduce=sum
func dot64(i int, x, y []float64) float64 { return x[i] * y[i] }

//troika:kernel
func axpy32(i int, a float32, x, y []float32) { y[i] += a * x[i] }

//troika:kernel
func axpy64(i int, a float64, x, y []float64) { y[i] += a * x[i] }

// instance returns the candidate of type F. A kernel cannot be generic, so each
// element type has its own, and the caller's constraint lists just those types.
func instance[F any](candidates ...any) F {
	for _, c := range candidates {
		if f, ok := c.(F); ok {
			return f
		}
	}
	panic(fmt.Sprintf("kernels: no kernel of type %T", *new(F)))
}

func badArgument(function, format string, args ...any) error {
	return fmt.Errorf("kernels: %s: %w: %s", function, hybrid.ErrInvalid, fmt.Sprintf(format, args...))
}

// shapeOf returns the shape of an array that must have the given rank.
func shapeOf[T any](function string, a *hybrid.Array[T], rank int) ([]int, error) {
	if a == nil || *a == (hybrid.Array[T]{}) {
		return nil, badArgument(function, "an array is nil")
	}
	if shape := a.Shape(); len(shape) == rank {
		return shape, nil
	}
	return nil, badArgument(function, "it takes arrays of rank %d, and one has shape %v", rank, a.Shape())
}

// vectors returns the indices of arrays that must have one axis and one length.
func vectors[T any](function string, arrays ...*hybrid.Array[T]) (all hybrid.Box1, err error) {
	for _, a := range arrays {
		if _, err := shapeOf(function, a, 1); err != nil {
			return all, err
		}
		if a.Len() != arrays[0].Len() {
			return all, badArgument(function, "the lengths %d and %d differ", arrays[0].Len(), a.Len())
		}
	}
	return hybrid.Range1(0, arrays[0].Len()), nil
}
