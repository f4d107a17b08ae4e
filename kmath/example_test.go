package kmath_test

import (
	"fmt"

	"github.com/troika/troika/kmath"
)

func Example() {
	fmt.Println(kmath.Exp(1), kmath.Sin(1e22), kmath.Pow32(2, 0.5))
	// Output: 2.718281828459045 -0.8522008497671888 1.4142135
}

// Each point draws from its own stream, so the estimate does not depend on which
// device runs which points.
func ExampleUniform2() {
	const seed, points = 42, 100_000
	inside := 0
	for i := range points {
		if x, y := kmath.Uniform2(seed, uint64(i), 0); x*x+y*y < 1 {
			inside++
		}
	}
	fmt.Printf("%.1f\n", 4*float64(inside)/points)
	// Output: 3.1
}
