package sparse

import "fmt"

// Matrix is in compressed sparse row form: the entries of row i are numbers
// Start[i] up to Start[i+1].
type Matrix struct {
	Start, Column []int32
	Value         []float64
}

// maxSide keeps the number of entries within an int32.
const maxSide = 430

// Poisson returns the 27-point Laplacian of a cube with n points along a side,
// and a right-hand side of ones.
func Poisson(n int) (a Matrix, b []float64, err error) {
	if n > maxSide {
		return a, nil, fmt.Errorf("a cube of side %d is too large; the limit is %d", n, maxSide)
	}
	rows := n * n * n
	a = Matrix{make([]int32, 1, rows+1), make([]int32, 0, 27*rows), make([]float64, 0, 27*rows)}
	b = make([]float64, rows)
	for i := range rows {
		for d := range 27 {
			z, y, x := i/n/n+d/9-1, i/n%n+d/3%3-1, i%n+d%3-1
			if min(z, y, x) < 0 || max(z, y, x) >= n {
				continue
			}
			j, v := (z*n+y)*n+x, -1.0
			if j == i {
				v = 26
			}
			a.Column, a.Value = append(a.Column, int32(j)), append(a.Value, v)
		}
		a.Start, b[i] = append(a.Start, int32(len(a.Value))), 1
	}
	return a, b, nil
}
