package lines

//go:generate go tool troikagen

// Each solve replaces u by the v for which (1+2k)v[i] - k(v[i-1]+v[i+1]) = u[i] along one axis.
// Elimination leaves the upper diagonal in c, and substitution then runs backward.

// pivot returns the reciprocal of a row's diagonal, given the row before's upper diagonal.
func pivot(k, upper float64) float64 { return 1 / (1 + k*(2-upper)) }

//troika:kernel
func solveX(z, y int, u, c, k [][][]float64, n int) {
	for x := 1; x <= n; x++ {
		eliminateX(z, y, x, u, c, k)
	}
	for x := n - 1; x >= 1; x-- {
		substituteX(z, y, x, u, c)
	}
}

//troika:kernel
func solveY(z, x int, u, c, k [][][]float64, n int) {
	for y := 1; y <= n; y++ {
		eliminateY(z, y, x, u, c, k)
	}
	for y := n - 1; y >= 1; y-- {
		substituteY(z, y, x, u, c)
	}
}

//troika:kernel
func solveZ(y, x int, u, c, k [][][]float64, n int) {
	for z := 1; z <= n; z++ {
		eliminateZ(z, y, x, u, c, k)
	}
	for z := n - 1; z >= 1; z-- {
		substituteZ(z, y, x, u, c)
	}
}

//troika:kernel ordered
func eliminateX(z, y, x int, u, c, k [][][]float64) {
	m := pivot(k[z][y][x], c[z][y][x-1])
	c[z][y][x] = k[z][y][x] * m
	u[z][y][x] = (u[z][y][x] + k[z][y][x]*u[z][y][x-1]) * m
}

//troika:kernel ordered
func substituteX(z, y, x int, u, c [][][]float64) { u[z][y][x] += c[z][y][x] * u[z][y][x+1] }

//troika:kernel ordered
func eliminateY(z, y, x int, u, c, k [][][]float64) {
	m := pivot(k[z][y][x], c[z][y-1][x])
	c[z][y][x] = k[z][y][x] * m
	u[z][y][x] = (u[z][y][x] + k[z][y][x]*u[z][y-1][x]) * m
}

//troika:kernel ordered
func substituteY(z, y, x int, u, c [][][]float64) { u[z][y][x] += c[z][y][x] * u[z][y+1][x] }

//troika:kernel ordered
func eliminateZ(z, y, x int, u, c, k [][][]float64) {
	m := pivot(k[z][y][x], c[z-1][y][x])
	c[z][y][x] = k[z][y][x] * m
	u[z][y][x] = (u[z][y][x] + k[z][y][x]*u[z-1][y][x]) * m
}

//troika:kernel ordered
func substituteZ(z, y, x int, u, c [][][]float64) { u[z][y][x] += c[z][y][x] * u[z+1][y][x] }
