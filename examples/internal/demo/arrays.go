package demo

import "github.com/troika/troika/hybrid"

// Values returns a copy of an array's elements.
func Values[T any](a *hybrid.Array[T]) ([]T, error) {
	values := make([]T, a.Len())
	return values, a.Read(values)
}
