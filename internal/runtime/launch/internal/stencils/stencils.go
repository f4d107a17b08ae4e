// Package stencils holds the boundary calls, periodic kernels and kernels on
// components with which the fusion of package launch is tested.
package stencils

//go:generate go tool troikagen

//troika:kernel
func copyRow(x int, u [][]float64, to, from int) { u[to][x] = u[from][x] }

// lids serves both ends, and the second sees what the first has written.
//
//troika:kernel
func lids(x int, u [][]float64) {
	u[0][x] = u[1][x]
	u[len(u)-1][x] = u[0][x] - u[len(u)-2][x]
}

//troika:kernel
func walls(y int, u [][]float64) {
	u[y][0] = -u[y][1]
	if last := len(u[y]) - 1; u[y][last-1] > 0 {
		u[y][last] = u[y][last-1]
	}
}

//troika:kernel
func mirror(y, x int, u [][]float64, dy, dx int) { u[y][x] = -u[y+dy][x+dx] }

//troika:kernel
func torus(y, x int, next, u [][]float64) {
	ny, nx := len(u), len(u[0])
	next[y][x] = 0.5*u[y][x] + 0.25*u[(y+1)%ny][(x+nx-1)%nx] - 0.125*u[(y+ny-1)%ny][x] + 0.0625*u[y][(x+2)%nx]
}

// shifted numbers its points from the first that is not a ghost.
//
//troika:kernel
func shifted(y, x int, next, u [][]float64) { next[y+1][x+1] = 0.5*u[y][x] - 0.25*u[y+2][x+2] }

//troika:kernel reduce=max,sum
func peak(y, x int, next, u [][]float64) (float64, int64) {
	next[y][x] = 0.5 * (u[y-1][x] - u[y][x+1])
	return next[y][x], int64(1000*y + x)
}

// flow moves three components round a torus.
//
//troika:kernel
func flow(y, x int, next, f [][][]float32) {
	ny, nx := len(f[0]), len(f[0][0])
	a, b, c := f[0][y][(x+1)%nx], f[1][(y+ny-1)%ny][x], f[2][(y+1)%ny][(x+nx-1)%nx]
	next[0][y][x], next[1][y][x], next[2][y][x] = 0.5*(a+b), 0.5*(b-c), c
}

// push sends its components to three neighbours.
//
//troika:kernel
func push(y, x int, next, f [][][]float32) {
	a, b, c := f[0][y][x], f[1][y][x], f[2][y][x]
	next[0][y][x+1], next[1][y-1][x], next[2][y+1][x-1] = 0.5*(a+b), 0.5*(b-c), c
}

// pushRound is push on a torus, but for the component that stays.
//
//troika:kernel
func pushRound(y, x int, next, f [][][]float32) {
	ny, nx := len(f[0]), len(f[0][0])
	a, b, c := f[0][y][x], f[1][y][x], f[2][y][x]
	next[0][y][x], next[1][(y+ny-1)%ny][x] = 0.5*(a+b), 0.5*(b-c)
	if c > a {
		next[2][(y+1)%ny][(x+nx-1)%nx] = c
	}
}

// spread finds its components only as it runs.
//
//troika:kernel
func spread(y, x int, next, f [][][]float32) {
	for q := range len(f) {
		next[q][y][x] = 0.5 * (f[q][y-1][x] - f[0][y][x+1])
	}
}

// stagger writes one component from its neighbours in the others.
//
//troika:kernel
func stagger(y, x int, f [][][]float32) { f[1][y][x] += 0.25 * (f[0][y+1][x] - f[2][y][x-1]) }

//troika:kernel
func bounce(y, x int, f [][][]float32, dy, dx int) {
	f[0][y][x], f[2][y][x] = f[2][y+dy][x+dx], f[0][y+dy][x+dx]
}

//troika:kernel
func face(y, x int, u [][][]float64, to, from int) { u[to][y][x] = u[from][y][x] }

//troika:kernel
func side(z, x int, u [][][]float64, to, from int) { u[z][to][x] = u[z][from][x] }

//troika:kernel
func torus3(z, y, x int, next, u [][][]float64) {
	nz, ny, nx := len(u), len(u[0]), len(u[0][0])
	next[z][y][x] = 0.5*u[(z+1)%nz][y][x] - 0.25*u[z][(y+ny-1)%ny][x] + 0.125*u[z][(y+1)%ny][(x+1)%nx]
}

//troika:kernel reduce=min
func least3(z, y, x int, u [][][]float64) float64 { return u[z][y][x] }

// Pair has two fields.
type Pair struct{ A, B int32 }

//troika:kernel
func swirl(y, x int, next, u [][]Pair) { next[y][x] = Pair{u[y-1][x].B, u[y+1][x].A + 1} }

// clamp writes part of an element.
//
//troika:kernel
func clamp(x int, u [][]Pair, to, from int) { u[to][x].B = u[from][x].A }
