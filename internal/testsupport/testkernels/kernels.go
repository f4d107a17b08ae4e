// Package testkernels holds kernels with every kind of footprint, for the
// runtime's tests. Products are rounded by hand, so that calling the functions
// themselves gives the reference bits on every processor.
package testkernels

import "math"

//go:generate go tool troikagen

// Heat is a five-point stencil.
//
//troika:kernel
func Heat(y, x int, next, u [][]float64, k float64) {
	next[y][x] = u[y][x] + float64(k*(u[y][x-1]+u[y][x+1]+u[y-1][x]+u[y+1][x]-float64(4*u[y][x])))
}

// Wide reads three rows up and two down, and updates its output in place.
//
//troika:kernel
func Wide(y, x int, out, u [][]float64) {
	out[y][x] = (out[y][x] + u[y-3][x] + u[y+2][x-2] + u[y][x+3]) / 4
}

// Torus is a periodic stencil.
//
//troika:kernel
func Torus(y, x int, next, u [][]float64) {
	ny, nx := len(u), len(u[0])
	next[y][x] = (u[(y+1)%ny][x] + u[(y+ny-1)%ny][x] + u[y][(x+1)%nx] + u[y][(x+nx-1)%nx]) / 4
}

// Clamp is a stencil that stops at the edges, and sums its change.
//
//troika:kernel reduce=sum,max
func Clamp(y, x int, next, u [][]float64) (float64, float64) {
	next[y][x] = (u[max(y-1, 0)][x] + u[min(y+1, len(u)-1)][min(x+1, len(u[0])-1)]) / 2
	return next[y][x] - u[y][x], next[y][x]
}

// Relax is a stencil in place, for a Checker box.
//
//troika:kernel
func Relax(y, x int, u [][]float64) { u[y][x] = (u[y-1][x] + u[y+1][x] + u[y][x-1] + u[y][x+1]) / 4 }

// CopyRow copies one row to another.
//
//troika:kernel
func CopyRow(x int, u [][]float64, to, from int) { u[to][x] = u[from][x] }

// Lids fills the first and last rows.
//
//troika:kernel
func Lids(x int, u [][]float64) {
	u[0][x] = u[1][x]
	u[len(u)-1][x] = -u[len(u)-2][x]
}

// Walls fills the first and last columns.
//
//troika:kernel
func Walls(y int, u [][]float64) {
	u[y][0] = u[y][1]
	u[y][len(u[y])-1] = u[y][len(u[y])-2]
}

// Transpose reads across the cut.
//
//troika:kernel
func Transpose(y, x int, out, in [][]float64) { out[y][x] = in[x][y] }

// Scatter writes across the cut.
//
//troika:kernel
func Scatter(y, x int, out, in [][]float64) { out[x][y] = in[y][x] }

// Restrict averages onto a grid of half the size.
//
//troika:kernel
func Restrict(y, x int, coarse, fine [][]float64) {
	coarse[y][x] = (fine[2*y][2*x] + fine[2*y+1][2*x+1]) / 2
}

// Prolong mixes in a grid of half the size.
//
//troika:kernel
func Prolong(y, x int, fine, coarse [][]float64) { fine[y][x] = (fine[y][x] + coarse[y/2][x/2]) / 2 }

// Flatten copies a grid to a flat array.
//
//troika:kernel
func Flatten(y, x int, flat []float64, u [][]float64, nx int) { flat[y*nx+x] = u[y][x] }

// FlatStencil reads a flat array as a grid.
//
//troika:kernel
func FlatStencil(y, x int, u [][]float64, flat []float64, nx int) {
	u[y][x] = (flat[(y-1)*nx+x] + flat[(y+1)*nx+x+1]) / 2
}

// Total sums a grid.
//
//troika:kernel reduce=sum
func Total(y, x int, u [][]float64) float64 { return u[y][x] }

// Dot is an inner product.
//
//troika:kernel reduce=sum
func Dot(i int, a, b []float64) float64 { return a[i] * b[i] }

// Nudge depends on an earlier result.
//
//troika:kernel
func Nudge(y, x int, u [][]float64, by *float64) { u[y][x] += *by / (1 + float64(*by**by)) }

// Shift copies from an offset.
//
//troika:kernel
func Shift(i int, out, in []float64, by int) { out[i] = in[i+by] + 1 }

// ShiftBy is Shift with an offset loaded when it starts.
//
//troika:kernel
func ShiftBy(i int, out, in []float64, by *int) { out[i] = in[i+*by] }

// Gather reads, and divides by, what its data says.
//
//troika:kernel
func Gather(i int, out, in, at []int) {
	v := in[at[i]]
	out[i] = 100 / v
}

// Fold writes each element from two points.
//
//troika:kernel
func Fold(i int, out []float64) { out[i/2] = float64(i) }

// Bump adds one to each cell.
//
//troika:kernel
func Bump(z, y, x int, u [][][]uint8) { u[z][y][x]++ }

// Count counts points and sums their indices.
//
//troika:kernel reduce=sum,sum
func Count(i int) (int, int) { return 1, i }

// Planes is a stencil on an array that is cut along its second axis.
//
//troika:kernel
func Planes(y, x int, next, f [][][]float32) {
	for q := range 3 {
		next[q][y][x] = (f[q][y+q-1][x] + f[2-q][y][x-1]) / 2
	}
}

// Cube is a stencil in three dimensions that sums what it writes.
//
//troika:kernel reduce=sum
func Cube(z, y, x int, next, u [][][]float32) float32 {
	next[z][y][x] = (u[z-1][y][x] + u[z+1][y][x] + u[z][y-1][x] + u[z][y+1][x+1]) / 4
	return next[z][y][x]
}

// Undeclared is a tally that has not declared its bins.
//
//troika:kernel
func Undeclared(i int, counts []float64) { counts[i%3]++ }

// Tally accumulates at indices that its data chooses.
//
//troika:kernel accumulate=counts,sums
func Tally(i int, counts []int32, sums [][]float64, keys []int, values []float64) {
	counts[keys[i]]++
	sums[keys[i]][i%2] += values[i]
}

// Spin takes as long as it is told to.
//
//troika:kernel
func Spin(i int, state []uint32, turns int) {
	s := state[i]
	for range turns {
		s = s*1664525 + 1013904223 ^ s>>13
	}
	state[i] = s
}

// Delicate has the operations that a careless compiler rounds, flushes or strips of a sign.
//
//troika:kernel
func Delicate(i int, out [][]float64, in []float64) {
	out[i][0], out[i][1], out[i][2] = math.Sqrt(in[i]), in[i]/2, in[i]+0
}

// SpinEach is Spin for as long as each point's data says.
//
//troika:kernel
func SpinEach(i int, state []uint32, turns []int) { Spin(i, state, turns[i]) }

// SpinBy is Spin with a count loaded when it starts.
//
//troika:kernel
func SpinBy(i int, state []uint32, turns *int) { Spin(i, state, *turns) }

// Gain is what Amplify multiplies by.
var Gain = 1.0

// Amplify reads a package variable.
//
//troika:kernel
func Amplify(i int, a []float64) { a[i] *= Gain }

// Switch has padding.
type Switch struct {
	On bool
	By float64
}

// Switched takes padding in every way that a kernel can.
//
//troika:kernel
func Switched(i int, out []float64, each []Switch, base uint8, given Switch, loaded *Switch) {
	out[i] = float64(base) + each[i].By + given.By + loaded.By
}
