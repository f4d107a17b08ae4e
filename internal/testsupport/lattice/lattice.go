// Package lattice holds test kernels of four loop indices.
package lattice

//go:generate go tool troikagen

// Grid is an array of four axes.
type Grid = [][][][]float64

// Diffuse is a stencil that is periodic on its first axis.
//
//troika:kernel
func Diffuse(t, z, y, x int, next, u Grid) {
	n := len(u)
	next[t][z][y][x] = (u[(t+1)%n][z][y][x] + u[(t+n-1)%n][z][y][x] + u[t][z-1][y][x] + u[t][z][y+1][x] + u[t][z][y][x-1] + u[t][z][y][x+1]) / 4
}

// Add treats its last two axes alike, so that short rows may run as one.
//
//troika:kernel
func Add(t, z, y, x int, u, v Grid) { u[t][z][y][x] += v[t][z][y][x] + float64(t-z) }

// Peak finds the greatest element.
//
//troika:kernel reduce=argmax
func Peak(t, z, y, x int, u Grid) float64 { return u[t][z][y][x] }

// Offset is a step along each axis.
type Offset struct{ T, Z, Y, X int }

// Pull takes in two neighbours, in place.
//
//troika:kernel ordered
func Pull(t, z, y, x int, u Grid, a, b Offset) {
	u[t][z][y][x] += (u[t+a.T][z+a.Z][y+a.Y][x+a.X] - u[t+b.T][z+b.Z][y+b.Y][x+b.X]) / 4
}

// PullAndCount is Pull with two sums, which are exact in any order.
//
//troika:kernel ordered reduce=sum,sum
func PullAndCount(t, z, y, x int, u Grid, a, b Offset) (float64, int) {
	Pull(t, z, y, x, u, a, b)
	if u[t][z][y][x] < 0 {
		return 0, 1
	}
	return float64(t + 3*z + 5*y + 7*x), 0
}

// Trace adds up the planes of each volume.
//
//troika:kernel ordered
func Trace(t, z, y, x int, out [][][]float64, u Grid) { out[t][y][x] += u[t][z][y][x] }

// Watch adds a plane to every plane of u, so that its last two axes are another call's first two.
//
//troika:kernel
func Watch(t, z, y, x int, u Grid, plane [][]float64) { u[t][z][y][x] += plane[y][x] }

// Look reads a table where its data says.
//
//troika:kernel
func Look(t, z, y, x int, u, at Grid, table []float64) { u[t][z][y][x] = table[int(at[t][z][y][x])] }
