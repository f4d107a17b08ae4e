package fixture

// solveLine has a recurrence along the arrays' last axis.
//
//troika:kernel
func solveLine(x int, step int, u, c [][]float64) {
	for i := 1; i < 3+step; i++ {
		c[x][i] = 1 / (2 - c[x][i-1])
		u[x][i] = (u[x][i] + u[x][i-1]) * c[x][i]
	}
}

// solveAcross has one from plane to plane, and a variable that outlives its loop.
//
//troika:kernel
func solveAcross(y, x int, step int, planes [][][]float32, out [][]float32) {
	sum := out[y][x]
	for i := min(step, 1); i >= 0; i-- {
		planes[i][y][x] -= sum * planes[i+1][y][x]
		sum += planes[i][y][x]
	}
	out[y][x] = sum
}

// butterfly's points are distinct, though the rows that they write interleave.
//
//troika:kernel
func butterfly(x int, step int, wide, shared []int32) {
	h := max(step+1, 1)
	i := x/h*2*h + x%h
	wide[i], wide[i+h] = wide[i]+shared[x]*wide[i+h], wide[i]-shared[x]*wide[i+h]
}
